#pragma once

#include "pvjit/ABI/Native.h"

#include "llvm/ADT/STLExtras.h"

#include <bit>

namespace pvjit {

/// Reads the words of a py.stages: a scalar result, the shape, a function for each generated stage,
/// the inputs and the destination. It copies nothing, so the shortest operations can afford it.
class StageWords {
public:
  struct Array {
    char *data;
    const int64_t *lengths, *strides;
  };

  StageWords(const ElementPlan &plan, Word *words)
      : shape(reinterpret_cast<const int64_t *>(words + 1)), functions(words + 1 + plan.rank),
        next(words + 1 + plan.rank +
             llvm::count_if(plan.stages, [](const auto &stage) { return !stage.loop; })) {}

  /// Returns the address of the scalar's own word.
  char *takeScalar(const ValueType &type) {
    return reinterpret_cast<char *>(std::exchange(next, next + type.wordCount()));
  }
  Array takeArray(unsigned rank) {
    const auto *lengths = reinterpret_cast<const int64_t *>(next + 1);
    Array array{nextData(), lengths, lengths + rank};
    next += 1 + (size_t(2) * rank);
    return array;
  }
  /// The elements of the array that comes next.
  char *nextData() const { return std::bit_cast<char *>(*next); }

  const int64_t *const shape;
  const Word *const functions;

private:
  Word *next;
};

} // namespace pvjit
