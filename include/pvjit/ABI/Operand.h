// How generated code calls a *routine*: a function of the runtime that does one of NumPy's
// operations on raw memory.
//
// A routine is given the NativeContext and then its inputs. A Python int or bool is an int64_t, a
// float a double, an object a pointer, and an array or a NumPy scalar an Operand. If there is a
// scalar result, the address for it comes last. It returns false to decline.
#pragma once

#include "pvjit/ABI/ValueType.h"

namespace pvjit {

/// Its lengths follow it in memory, and then its strides.
struct Operand {
  char *data;
  DType dtype;
  uint32_t rank;

  const int64_t *lengths() const { return reinterpret_cast<const int64_t *>(this + 1); }
  int64_t length(unsigned axis = 0) const { return lengths()[axis]; }
  int64_t stride(unsigned axis = 0) const { return lengths()[rank + axis]; }
  int64_t elementSize() const { return infoOf(dtype).bytes(); }
  int64_t size() const {
    int64_t product = 1;
    for (unsigned axis = 0; axis < rank; ++axis)
      product *= length(axis);
    return product;
  }
  /// In C order.
  bool isContiguous() const {
    int64_t expected = elementSize();
    for (unsigned axis = rank; axis-- > 0; expected *= length(axis))
      if (length(axis) != 1 && stride(axis) != expected)
        return false;
    return true;
  }
  template <typename Element>
  Element *elements() const {
    return reinterpret_cast<Element *>(data);
  }
};

/// The inputs of a ufunc's loop that is called directly.
constexpr unsigned mostUfuncInputs = 4;

} // namespace pvjit
