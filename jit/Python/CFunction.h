// A C function that calls a jitted one.
#pragma once

#include "Dispatch/TypedFunction.h"

namespace Xbyak { // NOLINT(readability-identifier-naming)
class CodeGenerator;
} // namespace Xbyak

namespace pvjit {

class CFunction {
public:
  /// The types are real numbers, and no result is `void`.
  CFunction(PyObject *jitted, llvm::ArrayRef<DType> parameters, std::optional<DType> result);
  ~CFunction();

  /// Null if there was no memory for its code.
  const void *address() const;
  std::string whyGil() { return function.refresh(); }

private:
  static void call(CFunction *self, Word *words);

  TypedFunction function;
  std::optional<DType> result;
  PyObject *jitted;
  /// Turns the C arguments into words, and back.
  std::unique_ptr<Xbyak::CodeGenerator> thunk;
};

} // namespace pvjit
