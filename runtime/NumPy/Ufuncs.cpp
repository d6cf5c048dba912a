// NumPy's own inner loops, which generated code and the element runner call without the GIL.
#include "Api.h"
#include "Elements/Sines.h"

#define NO_IMPORT_UFUNC
#include <numpy/ufuncobject.h>

#include "llvm/ADT/STLExtras.h"

namespace pvjit::numpy {
namespace {

struct InnerLoop {
  PyUFuncGenericFunction function = nullptr;
  void *data = nullptr;
  std::optional<Wave> guarded;

  bool operator==(const InnerLoop &other) const {
    return function == other.function && data == other.data;
  }
  /// For a float64 loop with one input.
  void operator()(const double *from, double *to, int64_t count) const {
    char *operands[] = {reinterpret_cast<char *>(const_cast<double *>(from)),
                        reinterpret_cast<char *>(to)};
    const int64_t steps[] = {sizeof(double), sizeof(double)};
    function(operands, &count, steps, data);
  }
};

std::optional<Wave> guardedFormOf(llvm::StringRef name, DType dtype, const InnerLoop &loop) {
  if (dtype != DType::Float64 || (name != "sin" && name != "cos"))
    return std::nullopt;
  Wave wave = name == "sin" ? Wave::Sine : Wave::Cosine;
  return isLibms(wave, loop) ? std::optional(wave) : std::nullopt;
}

/// Of a fixed size, since other threads may be reading it.
std::array<InnerLoop, 128> loops;

} // namespace

std::optional<unsigned> findUfuncLoop(llvm::StringRef name, DType dtype, bool mayGuard) {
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
    if (!slot->function) {
      loop.guarded = mayGuard ? guardedFormOf(name, dtype, loop) : std::nullopt;
      *slot = loop;
    }
    return slot - loops.begin();
  }
  return std::nullopt;
}

void runUfuncLoop(unsigned loop, char **operands, int64_t count, const int64_t *steps) {
  const InnerLoop &own = loops[loop];
  if (own.guarded && steps[0] == sizeof(double) && steps[1] == sizeof(double))
    guardedWave(*own.guarded, reinterpret_cast<double *>(operands[0]),
                reinterpret_cast<double *>(operands[1]), count, own);
  else
    own.function(operands, &count, steps, own.data);
}

} // namespace pvjit::numpy
