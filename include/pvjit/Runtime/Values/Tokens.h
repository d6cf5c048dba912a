// The objects that tokens stand for, in one run of native code. See py.token.
#pragma once

#include "pvjit/ABI/ValueType.h"
#include "pvjit/Runtime/Values/Ref.h"

#include <unordered_map>

namespace pvjit {

constexpr bool isToken(Word address) { return (address & 1) != 0; }

class Tokens {
public:
  /// The object that the token already has, or else from now on this one.
  Ref identify(Word token, Ref number);

private:
  std::unordered_map<Word, Ref> objects;
  size_t countAfterPruning = 0;
};

} // namespace pvjit
