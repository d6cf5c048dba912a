// What py.invoke asks for. Each returns a new reference, or null with an exception. Null without
// one means that nothing was done, and CPython should run the instruction: its messages are then
// its own.
#pragma once

#include "pvjit/Runtime/Frames/Activation.h"

namespace pvjit {

struct Invocation {
  Activation &activation;
  NativeFrame *native;
  uint32_t site;
  int detail;
  llvm::ArrayRef<PyObject *> inputs;

  PyObject *operator[](size_t index) const { return inputs[index]; }
  PyFunctionObject *function() const {
    return reinterpret_cast<PyFunctionObject *>(activation.functionOf(frame()));
  }
  const FrameLayout &frame() const { return activation.tables.sites[site].frames.back(); }
  PythonCode &code() const { return *activation.tables.siteCodes[site].back(); }
};

inline PyObject *noneUnlessFailed(int status) { return status < 0 ? nullptr : Py_NewRef(Py_None); }

inline bool isIterable(PyObject *object) {
  return Py_TYPE(object)->tp_iter || PySequence_Check(object) != 0;
}

// Displays.cpp
PyObject *buildTuple(const Invocation &in);

PyObject *buildSet(const Invocation &in);
PyObject *buildDict(const Invocation &in);
PyObject *joinStrings(const Invocation &in);
PyObject *convertValue(const Invocation &in);
PyObject *formatValue(const Invocation &in);
PyObject *extendList(const Invocation &in);
PyObject *updateSet(const Invocation &in);
PyObject *updateDict(const Invocation &in);
PyObject *mergeKeywords(const Invocation &in);
PyObject *unpack(const Invocation &in);
PyObject *unpackStar(const Invocation &in);

// Statements.cpp
PyObject *raiseException(const Invocation &in);
PyObject *reraise(const Invocation &in);
PyObject *matchException(const Invocation &in);
PyObject *enterWith(const Invocation &in);
PyObject *getSpecial(const Invocation &in);
PyObject *delegate(const Invocation &in);

PyObject *superAttribute(const Invocation &in);
PyObject *send(const Invocation &in);
PyObject *step(const Invocation &in);

// Patterns.cpp
PyObject *matchClass(const Invocation &in);
/// What MATCH_KEYS leaves on the stack, or null if finding out might run Python code.
PyObject *matchPlainKeys(PyObject *subject, PyObject *keys);

// Calls.cpp
PyObject *callPositional(const Invocation &in);
PyObject *callWithKeywords(const Invocation &in);
/// It is given a reference to each input. The last are the keywords' names if the detail is 1.
PyObject *callTaking(const Invocation &in);
PyObject *call(const Invocation &in, PyObject *callee, llvm::ArrayRef<PyObject *> arguments,
               PyObject *names = nullptr);
PyObject *callUnpacked(const Invocation &in);
PyObject *makeFunction(const Invocation &in);
PyObject *setFunctionAttribute(const Invocation &in);

} // namespace pvjit
