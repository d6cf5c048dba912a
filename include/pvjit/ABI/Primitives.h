// The compiler's view of Primitives.td. PrimitiveClasses.td says what the fields mean.
#pragma once

#include "pvjit/ABI/ValueType.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace pvjit {

enum class Primitive : uint8_t {
#include "pvjit/ABI/PrimitiveNames.inc"
};

enum class Storage : uint8_t { Sequences, Tables, Attributes, Cells, Frames, Headers, Anything };

struct PrimitiveInfo {
  enum class Parameter : uint8_t { Int, Float, Object, Taken, Callee, Objects, TakenObjects };
  enum class Result : uint8_t { Nothing, Bool, Int, Borrowed, New, NewOrUnbound };
  /// A primitive fails by giving null or a negative number.
  enum class Failure : uint8_t {
    Never,
    /// It has done nothing, for lack of memory, and CPython runs the instruction.
    Declines,
    /// With an exception, or else as one that declines.
    Raises,
  };

  Primitive primitive;
  llvm::StringRef name;
  /// The C function that generated code calls.
  llvm::StringRef symbol;
  std::vector<Parameter> parameters;
  Result result;
  IntBound bound;
  llvm::StringRef resultClass;
  std::vector<Storage> reads, writes;
  bool isObservable, isSlow, mayFree;
  Failure failure;
  llvm::StringRef slowName;
  std::vector<llvm::StringRef> builtins;
  unsigned optionalCount;

  bool isVariadic() const { return !parameters.empty() && parameters.back() >= Parameter::Objects; }
  Parameter parameterAt(size_t operand) const {
    return parameters[std::min(operand, parameters.size() - 1)];
  }
  bool takesObjectAt(size_t operand) const { return parameterAt(operand) >= Parameter::Object; }
  bool mayRaise() const { return failure == Failure::Raises; }
};

llvm::ArrayRef<PrimitiveInfo> allPrimitives();
inline const PrimitiveInfo &infoOf(Primitive primitive) {
  return allPrimitives()[size_t(primitive)];
}
/// Null if there is none of that name.
const PrimitiveInfo *findPrimitive(llvm::StringRef name);

} // namespace pvjit
