// Reads code objects and makes new ones.
#include "Internals.h"

#include "pvjit/Runtime/CPython/CPython.h"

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

Ref replaceCode(PyObject *code, const bytecode::Rewritten &rewritten, llvm::ArrayRef<Ref> added) {
  auto *source = reinterpret_cast<PyCodeObject *>(code);
  Ref constants = Ref::steal(PySequence_List(source->co_consts));
  for (const Ref &constant : added)
    if (!constants || !constant || PyList_Append(constants.get(), constant.get()) < 0)
      return {};
  Ref changes = Ref::steal(Py_BuildValue(
      "{sy#sy#sy#sNsi}", "co_code", rewritten.bytes.data(), Py_ssize_t(rewritten.bytes.size()),
      "co_exceptiontable", rewritten.exceptionTable.data(),
      Py_ssize_t(rewritten.exceptionTable.size()), "co_linetable", rewritten.lineTable.data(),
      Py_ssize_t(rewritten.lineTable.size()), "co_consts",
      added.empty() ? Py_NewRef(source->co_consts)
      : constants   ? PyList_AsTuple(constants.get())
                    : nullptr,
      "co_stacksize", source->co_stacksize + int(bytecode::extraStack)));
  Ref replace = Ref::borrow(code).attribute("replace");
  return Ref::steal(changes && replace
                        ? PyObject_VectorcallDict(replace.get(), nullptr, 0, changes.get())
                        : nullptr);
}

PyObject *lastConstant(PyObject *code) {
  PyObject *constants = reinterpret_cast<PyCodeObject *>(code)->co_consts;
  Py_ssize_t count = PyTuple_GET_SIZE(constants);
  return count > 0 ? PyTuple_GET_ITEM(constants, count - 1) : nullptr;
}

bool hasHook(PyObject *code) {
  PyObject *last = lastConstant(code);
  return last && llvm::StringRef(Py_TYPE(last)->tp_name).starts_with("pvjit.");
}

Ref lastingFunction(PyObject *function) {
  return PyObject_GC_IsTracked(function) != 0
             ? Ref::borrow(function)
             : functionLike(function, PyFunction_GET_CODE(function));
}

Ref functionLike(PyObject *function, PyObject *code) {
  auto *model = reinterpret_cast<PyFunctionObject *>(function);
  Ref result = Ref::steal(PyFunction_New(code, model->func_globals));
  if (result)
    Py_SETREF(reinterpret_cast<PyFunctionObject *>(result.get())->func_builtins,
              Py_NewRef(model->func_builtins));
  return result;
}

void setAnnotate(PyObject *function, PyObject *annotate) {
  PyObject_SetAttrString(function, "__annotate__", annotate);
  // From 3.14.5 the instruction also names it. In 3.15 the compiler has done so.
  if (Py_Version < 0x030E0500 || Py_Version >= 0x030F0000)
    return;
  PyObject *owner = reinterpret_cast<PyFunctionObject *>(function)->func_qualname;
  if (Ref name = Ref::steal(PyUnicode_FromFormat("%U.__annotate__", owner)))
    PyObject_SetAttrString(annotate, "__qualname__", name.get());
}

} // namespace pvjit::cpython
