// Finds NumPy's ufuncs and their inner loops.
#pragma once

#include "Api.h"

#define NO_IMPORT_UFUNC
#include <numpy/ufuncobject.h>

namespace pvjit::numpy {

constexpr const char *coreModule = "numpy._core._multiarray_umath";

/// Null unless the module has been imported, and has a ufunc of that name.
const PyUFuncObject *findUfunc(const char *module, llvm::StringRef name);
/// The function for these inputs and outputs, and its last argument.
std::optional<std::pair<PyUFuncGenericFunction, void *>> loopOf(const PyUFuncObject &ufunc,
                                                                llvm::ArrayRef<DType> dtypes);

} // namespace pvjit::numpy
