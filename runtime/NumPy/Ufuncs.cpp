// NumPy's own inner loops, which generated code and the element runner call without the GIL.
#include "Ufuncs.h"
#include "Elements/Sines.h"

#include "llvm/ADT/STLExtras.h"

namespace pvjit::numpy {
namespace {

constexpr const char *specialModule = "scipy.special._ufuncs";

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
std::array<InnerLoop, 2048> loops;

std::optional<unsigned> numberOf(const PyUFuncObject &ufunc, llvm::ArrayRef<DType> dtypes,
                                 bool mayGuard) {
  std::optional<std::pair<PyUFuncGenericFunction, void *>> found = loopOf(ufunc, dtypes);
  if (!found)
    return std::nullopt;
  InnerLoop loop{found->first, found->second};
  auto *slot =
      llvm::find_if(loops, [&](const InnerLoop &each) { return each == loop || !each.function; });
  if (slot == loops.end())
    return std::nullopt;
  if (!slot->function) {
    loop.guarded = mayGuard ? guardedFormOf(ufunc.name, dtypes.front(), loop) : std::nullopt;
    *slot = loop;
  }
  return slot - loops.begin();
}

/// What `resolve_dtypes` takes for an operand. Beside NumPy's own, a Python number is weak.
Ref describeOperand(const ValueType &type, bool mayBeWeak) {
  if (type.kind == ValueType::Scalar)
    return dtypeObject(type.dtype);
  auto [weak, strong] = type.kind == ValueType::Int ? std::pair(&PyLong_Type, DType::Int64)
                        : type.kind == ValueType::Float
                            ? std::pair(&PyFloat_Type, DType::Float64)
                            : std::pair(&PyComplex_Type, DType::Complex128);
  return mayBeWeak ? Ref::borrow(weak) : dtypeObject(strong);
}

} // namespace

const PyUFuncObject *findUfunc(const char *module, llvm::StringRef name) {
  PyObject *home = importedModule(module),
           *object = home && PyModule_Check(home)
                         ? PyDict_GetItemString(PyModule_GetDict(home), name.str().c_str())
                         : nullptr;
  return object && llvm::StringRef(Py_TYPE(object)->tp_name) == "numpy.ufunc"
             ? reinterpret_cast<PyUFuncObject *>(object)
             : nullptr;
}

std::optional<std::pair<PyUFuncGenericFunction, void *>> loopOf(const PyUFuncObject &ufunc,
                                                                llvm::ArrayRef<DType> dtypes) {
  for (ptrdiff_t index = 0; ufunc.functions && index < ufunc.ntypes; ++index)
    if (ufunc.functions[index] &&
        llvm::equal(llvm::ArrayRef(ufunc.types + (index * ufunc.nargs), ufunc.nargs), dtypes,
                    [](char type, DType dtype) { return type == typeNumbers[unsigned(dtype)]; }))
      return std::pair(ufunc.functions[index], ufunc.data ? ufunc.data[index] : nullptr);
  return std::nullopt;
}

std::optional<unsigned> findUfuncLoop(llvm::StringRef name, DType dtype, bool mayGuard) {
  const PyUFuncObject *ufunc = findUfunc(coreModule, name);
  return ufunc ? numberOf(*ufunc, std::vector(ufunc->nargs, dtype), mayGuard) : std::nullopt;
}

std::optional<UfuncLoop> resolveUfunc(llvm::StringRef name, llvm::ArrayRef<ValueType> inputs) {
  const char *home = name.consume_front("numpy.")           ? coreModule
                     : name.consume_front("scipy.special.") ? specialModule
                                                            : nullptr;
  const PyUFuncObject *ufunc = home ? findUfunc(home, name) : nullptr;
  if (!ufunc || ufunc->core_enabled != 0 || ufunc->nout != 1 || size_t(ufunc->nin) != inputs.size())
    return std::nullopt;
  bool mayBeWeak =
      llvm::any_of(inputs, [](const ValueType &type) { return type.kind == ValueType::Scalar; });
  Ref operands = Ref::steal(PyTuple_New(ufunc->nargs));
  for (size_t index = 0; operands && index <= inputs.size(); ++index)
    PyTuple_SET_ITEM(operands.get(), index,
                     index < inputs.size() ? describeOperand(inputs[index], mayBeWeak).release()
                                           : Py_NewRef(Py_None));
  Ref resolved =
      Ref::borrow(const_cast<PyUFuncObject *>(ufunc)).attribute("resolve_dtypes")(operands);
  PyErr_Clear();
  UfuncLoop loop;
  for (int index = 0; resolved && index < ufunc->nargs; ++index)
    if (std::optional<DType> dtype = dtypeNamedBy(PyTuple_GET_ITEM(resolved.get(), index)))
      loop.dtypes.push_back(*dtype);
  std::optional<unsigned> number = numberOf(*ufunc, loop.dtypes, /*mayGuard=*/false);
  // The integer loops of `power` raise for a negative exponent.
  if (!number || (name == "power" && infoOf(loop.dtypes.back()).isInteger()))
    return std::nullopt;
  loop.number = *number;
  return loop;
}

bool specialFunctionsAreQuiet() {
  Ref actions = Ref::borrow(importedModule(specialModule)).attribute("geterr")();
  PyErr_Clear();
  PyObject *error = nullptr, *action = nullptr;
  for (Py_ssize_t at = 0; actions && PyDict_Next(actions.get(), &at, &error, &action) != 0;)
    // Newer versions raise for lack of memory, which only some functions of large orders need.
    if (PyUnicode_CompareWithASCIIString(action, "ignore") != 0 &&
        PyUnicode_CompareWithASCIIString(error, "memory") != 0)
      return false;
  return bool(actions);
}

void runUfuncLoop(unsigned loop, char **operands, int64_t count, const int64_t *steps) {
  const InnerLoop &own = loops[loop];
  if (own.guarded && count > 1 && steps[0] == sizeof(double) && steps[1] == sizeof(double))
    guardedWave(*own.guarded, reinterpret_cast<double *>(operands[0]),
                reinterpret_cast<double *>(operands[1]), count, own);
  else
    own.function(operands, &count, steps, own.data);
}

} // namespace pvjit::numpy
