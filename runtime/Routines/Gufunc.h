// The inner loop of one of NumPy's generalised ufuncs, found when it is first wanted.
#pragma once

#include "NumPy/Ufuncs.h"
#include "Routines.h"

namespace pvjit::routines {

class Gufunc {
public:
  constexpr Gufunc(const char *module, const char *name) : module(module), name(name) {}

  /// Whether it has a loop for this dtype throughout. It needs the GIL.
  bool has(DType dtype) {
    auto &loop = loops[unsigned(dtype)];
    if (const PyUFuncObject *ufunc = loop.first ? nullptr : numpy::findUfunc(module, name))
      loop = numpy::loopOf(*ufunc, std::vector(ufunc->nargs, dtype)).value_or(loop);
    return loop.first != nullptr;
  }

  /// `lengths` begins with a 1 for the outer loop, and `strides` with one for each operand.
  void run(DType dtype, std::array<char *, 3> operands, const int64_t *lengths,
           const int64_t *strides) const {
    auto [function, data] = loops[unsigned(dtype)];
    function(operands.data(), lengths, strides, data);
  }

private:
  const char *module, *name;
  std::array<std::pair<PyUFuncGenericFunction, void *>, numpy::typeNumbers.size()> loops{};
};

/// NumPy gives a loop no stride for an axis of length 1.
inline int64_t coreStride(Array array, unsigned axis) {
  return array.length(axis) == 1 ? 0 : array.stride(axis);
}

/// A loop reports a lack of memory by raising.
inline bool hasNotRaised() {
  if (!PyErr_Occurred())
    return true;
  PyErr_Clear();
  return false;
}

} // namespace pvjit::routines
