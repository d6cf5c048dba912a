// NumPy's own inner loops, which generated code and the element runner call without the GIL.
#include "Api.h"

#define NO_IMPORT_UFUNC
#include <numpy/ufuncobject.h>

#include "llvm/ADT/STLExtras.h"

namespace pvjit::numpy {
namespace {

struct InnerLoop {
  PyUFuncGenericFunction function = nullptr;
  void *data = nullptr;

  bool operator==(const InnerLoop &) const = default;
};

/// Of a fixed size, since other threads may be reading it.
std::array<InnerLoop, 128> loops;

} // namespace

std::optional<unsigned> findUfuncLoop(llvm::StringRef name, DType dtype) {
  Ref object = importModule("numpy._core._multiarray_umath").attribute(name.str().c_str());
  PyErr_Clear();
  if (!object || llvm::StringRef(Py_TYPE(object.get())->tp_name) != "numpy.ufunc")
    return std::nullopt;
  const auto &ufunc = *reinterpret_cast<PyUFuncObject *>(object.get());
  for (ptrdiff_t index = 0; index < ufunc.ntypes; ++index) {
    llvm::ArrayRef types(ufunc.types + (index * ufunc.nargs), ufunc.nargs);
    if (!llvm::all_of(types, [&](char type) { return type == typeNumbers[unsigned(dtype)]; }))
      continue;
    InnerLoop loop{ufunc.functions[index], ufunc.data ? ufunc.data[index] : nullptr};
    auto *slot =
        llvm::find_if(loops, [&](const InnerLoop &each) { return each == loop || !each.function; });
    if (!loop.function || slot == loops.end())
      break;
    if (!slot->function)
      *slot = loop;
    return slot - loops.begin();
  }
  return std::nullopt;
}

void runUfuncLoop(unsigned loop, char **operands, int64_t count, const int64_t *steps) {
  loops[loop].function(operands, &count, steps, loops[loop].data);
}

} // namespace pvjit::numpy
