// Reads code objects and makes new ones.
#include "Internals.h"

#include "pvjit/Runtime/CPython.h"

#include <opcode.h>

namespace pvjit::cpython {
namespace {

std::string bytesOf(PyObject *bytes) {
  return {PyBytes_AS_STRING(bytes), size_t(PyBytes_GET_SIZE(bytes))};
}

} // namespace

bytecode::RawCode readCode(PyObject *code) {
  auto *source = reinterpret_cast<PyCodeObject *>(code);
  bytecode::RawCode raw{.version = PY_MINOR_VERSION,
                        .exceptionTable = bytesOf(source->co_exceptiontable),
                        .firstLine = source->co_firstlineno,
                        .localCount = unsigned(source->co_nlocalsplus),
                        .stackEffect = PyCompile_OpcodeStackEffectWithJump};
  Ref bytes = Ref::steal(PyCode_GetCode(source));
  Ref iterator = Ref::borrow(code).attribute("co_positions")();
  if (!bytes || !iterator) {
    PyErr_Clear();
    return raw;
  }
  raw.bytes = bytesOf(bytes.get());
  while (Ref position = Ref::steal(PyIter_Next(iterator.get()))) {
    auto item = [&](int index) {
      PyObject *number = PyTuple_GET_ITEM(position.get(), index);
      return number == Py_None ? -1 : int(PyLong_AsLong(number));
    };
    raw.positions.push_back({item(0), item(1), item(2), item(3)});
  }
  return raw;
}

PyObject *commonConstant([[maybe_unused]] int index) {
#if PY_VERSION_HEX >= 0x030E0000
  // The interpreter's table of them moves between patch releases, so the instruction itself is
  // asked. With no RESUME, no tracer, signal handler or other thread gets a turn.
  static std::array<PyObject *, UINT8_MAX + 1> known;
  if (known[index])
    return known[index];
  Headroom headroom;
  const char bytes[] = {char(LOAD_COMMON_CONSTANT), char(index), char(RETURN_VALUE), 0};
  Ref changes = Ref::steal(Py_BuildValue("{sy#}", "co_code", bytes, Py_ssize_t(sizeof bytes)));
  Ref replace = Ref::steal(PyCode_NewEmpty("<pvjit>", "constant", 1)).attribute("replace");
  Ref code = Ref::steal(changes && replace
                            ? PyObject_VectorcallDict(replace.get(), nullptr, 0, changes.get())
                            : nullptr);
  Ref globals = Ref::steal(code ? PyDict_New() : nullptr);
  return known[index] =
             globals ? PyEval_EvalCode(code.get(), globals.get(), globals.get()) : nullptr;
#else
  return nullptr;
#endif
}

std::vector<std::string> localNames(PyObject *code) {
  PyObject *tuple = reinterpret_cast<PyCodeObject *>(code)->co_localsplusnames;
  std::vector<std::string> names(PyTuple_GET_SIZE(tuple));
  for (size_t index = 0; index < names.size(); ++index)
    names[index] = textOf(PyTuple_GET_ITEM(tuple, index));
  return names;
}

Ref replaceCode(PyObject *code, const bytecode::ResumeCode &resume, PyObject *constants) {
  auto *source = reinterpret_cast<PyCodeObject *>(code);
  // One parameter stays, because super() insists that there is one.
  Ref changes = Ref::steal(Py_BuildValue(
      "{sy#sy#sy#sOsisisisisi}", "co_code", resume.bytes.data(), Py_ssize_t(resume.bytes.size()),
      "co_exceptiontable", resume.exceptionTable.data(), Py_ssize_t(resume.exceptionTable.size()),
      "co_linetable", resume.lineTable.data(), Py_ssize_t(resume.lineTable.size()), "co_consts",
      constants, "co_stacksize", source->co_stacksize + int(resume.extraStack), "co_argcount",
      std::min(source->co_argcount, 1), "co_posonlyargcount", 0, "co_kwonlyargcount", 0, "co_flags",
      source->co_flags & ~(CO_VARARGS | CO_VARKEYWORDS)));
  Ref replace = Ref::borrow(code).attribute("replace");
  return Ref::steal(changes && replace
                        ? PyObject_VectorcallDict(replace.get(), nullptr, 0, changes.get())
                        : nullptr);
}

Ref functionLike(PyObject *function, PyObject *code) {
  auto *model = reinterpret_cast<PyFunctionObject *>(function);
  Ref result = Ref::steal(PyFunction_New(code, model->func_globals));
  if (result)
    Py_SETREF(reinterpret_cast<PyFunctionObject *>(result.get())->func_builtins,
              Py_NewRef(model->func_builtins));
  return result;
}

} // namespace pvjit::cpython
