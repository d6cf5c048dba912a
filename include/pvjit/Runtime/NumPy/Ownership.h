// Who else can get at an array's elements.
#pragma once

#include "pvjit/ABI/ValueType.h"
#include "pvjit/Runtime/Values/Ref.h"

#include "llvm/ADT/ArrayRef.h"

namespace pvjit::numpy {

/// False only if they are in an ndarray's own allocation, or that of a `bytes` or a `bytearray`.
bool isOnForeignMemory(PyObject *array);

/// Whether native code has allocated it, and has the only reference. It needs the GIL.
bool isPrivate(const ValueType &type, PyObject *array);
/// The same for each of some arrays, in the form of views, that native code may have allocated.
bool freshArraysArePrivate(llvm::ArrayRef<ValueType> types, const Word *words);

} // namespace pvjit::numpy
