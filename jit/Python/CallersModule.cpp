#include "CallersModule.h"

#include "CFunction.h"
#include "Conversions.h"
#include "Dispatch/Mapping.h"

#include "pvjit/Jit/Python/JitFunction.h"
#include "pvjit/Runtime/NumPy/NumPy.h"

namespace pvjit {
namespace {

constexpr const char *capsuleName = "pvjit.CFunction";

Slots itemsOf(PyObject *tuple) {
  return {PySequence_Fast_ITEMS(tuple), size_t(PyTuple_GET_SIZE(tuple))};
}

// Converters for PyArg_ParseTuple.

int isJitted(PyObject *object, void *jitted) {
  Program *program = programOf(*static_cast<PyObject **>(jitted) = object);
  if (!program || !program->function)
    PyErr_Format(PyExc_TypeError, "a jitted function was expected");
  return int(!PyErr_Occurred());
}

int toDType(PyObject *name, void *dtype) {
  auto &found = *static_cast<std::optional<DType> *>(dtype);
  for (unsigned index = 0; isNumeric(DType(index)); ++index)
    if (infoOf(DType(index)).name == textOf(name))
      found = DType(index);
  if (!found && name != Py_None)
    PyErr_Format(PyExc_TypeError, "%R is not the name of a numeric dtype", name);
  return int(!PyErr_Occurred());
}

int toDTypes(PyObject *names, void *dtypes) {
  constexpr Py_ssize_t most = 32;
  if (!PyTuple_Check(names) || PyTuple_GET_SIZE(names) > most ||
      llvm::is_contained(itemsOf(names), Py_None)) {
    PyErr_Format(PyExc_TypeError, "a tuple of up to %zd dtypes' names was expected", most);
    return 0;
  }
  for (PyObject *name : itemsOf(names))
    if (std::optional<DType> dtype; toDType(name, &dtype) != 0)
      static_cast<std::vector<DType> *>(dtypes)->push_back(*dtype);
  return int(!PyErr_Occurred());
}

PyObject *newUfunc(PyObject * /*module*/, PyObject *arguments) {
  PyObject *name = nullptr, *loops = nullptr;
  std::vector<DType> dtypes;
  int isReorderable = 0;
  if (PyArg_ParseTuple(arguments, "UO&Op", &name, toDTypes, &dtypes, &loops, &isReorderable) == 0)
    return nullptr;
  if (!numpy::isLoaded() || dtypes.size() < 2)
    return PyErr_Format(PyExc_TypeError, "a ufunc needs NumPy 2, and at least one input");
  return numpy::newUfunc(name, dtypes, loops, isReorderable != 0).release();
}

PyObject *resultTypes(PyObject * /*module*/, PyObject *arguments) {
  PyObject *jitted = nullptr, *values = nullptr;
  if (PyArg_ParseTuple(arguments, "O&O!", isJitted, &jitted, &PyTuple_Type, &values) == 0)
    return nullptr;
  Program &program = *programOf(jitted);
  if (itemsOf(values).size() != parameterCountOf(program.source.get()))
    return PyErr_Format(PyExc_TypeError, "a value is needed for each parameter");
  ValueType result = program.resultFor({itemsOf(values).data(), itemsOf(values).size(), nullptr});
  return toList(result.kind == ValueType::Union ? result.fields : std::vector{result},
                [](const ValueType &type) { return toStr(type.str()); });
}

PyObject *mapOverNumbers(PyObject * /*module*/, PyObject *arguments) {
  PyObject *jitted = nullptr, *operands = nullptr;
  if (PyArg_ParseTuple(arguments, "O&O!", isJitted, &jitted, &PyTuple_Type, &operands) == 0)
    return nullptr;
  Program &program = *programOf(jitted);
  Ref result = program.isTiered ? mapNumbers(program, jitted, itemsOf(operands)) : Ref();
  if (result) {
    ++program.stats.nativeCalls;
    ++program.stats.completedCalls;
  }
  return result || PyErr_Occurred() ? result.release() : Py_NewRef(Py_None);
}

CFunction *cFunctionIn(PyObject *capsule) {
  return static_cast<CFunction *>(PyCapsule_GetPointer(capsule, capsuleName));
}

PyObject *newCFunction(PyObject * /*module*/, PyObject *arguments) {
  PyObject *jitted = nullptr;
  std::vector<DType> parameters;
  std::optional<DType> result;
  if (PyArg_ParseTuple(arguments, "O&O&O&", isJitted, &jitted, toDTypes, &parameters, toDType,
                       &result) == 0)
    return nullptr;
  auto isComplex = [](DType dtype) { return formOf(dtype) == Form::Complex; };
  if (llvm::any_of(parameters, isComplex) || (result && isComplex(*result)))
    return PyErr_Format(PyExc_TypeError, "a C function takes and gives only real numbers");
  auto made = std::make_unique<CFunction>(jitted, parameters, result);
  Ref capsule =
      Ref::steal(made->address() ? PyCapsule_New(made.get(), capsuleName,
                                                 [](PyObject *own) { delete cFunctionIn(own); })
                                 : PyErr_NoMemory());
  if (!capsule)
    return nullptr;
  CFunction *function = made.release();
  function->whyGil();
  return Py_BuildValue("ON", capsule.get(),
                       PyLong_FromVoidPtr(const_cast<void *>(function->address())));
}

PyObject *whyGil(PyObject * /*module*/, PyObject *capsule) {
  CFunction *function = cFunctionIn(capsule);
  return function ? toStr(function->whyGil()).release() : nullptr;
}

PyMethodDef functions[] = {{"new_ufunc", newUfunc, METH_VARARGS, nullptr},
                           {"result_types", resultTypes, METH_VARARGS, nullptr},
                           {"map_numbers", mapOverNumbers, METH_VARARGS, nullptr},
                           {"new_c_function", newCFunction, METH_VARARGS, nullptr},
                           {"why_gil", whyGil, METH_O, nullptr},
                           {}};

} // namespace

bool addCallerFunctions(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }

} // namespace pvjit
