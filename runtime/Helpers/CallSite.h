// What the primitives that are written in C++ share. Each gives a new reference or a status, and
// fails with null or -1. A failure with no exception means that nothing was done, and that CPython
// should run the instruction, so that the error's message is its own.
#pragma once

#include "Operations.h"

#include "pvjit/Runtime/Frames/Activation.h"
#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit {

/// The place in native code from which a primitive was called.
struct CallSite {
  CallSite(void *frame, uint32_t site)
      : native(static_cast<NativeFrame *>(frame)), activation(Activation::of(native->context)),
        site(site) {}

  const FrameLayout &frame() const { return activation.tables.sites[site].frames.back(); }
  PyFunctionObject *function() const {
    return reinterpret_cast<PyFunctionObject *>(activation.functionOf(frame()));
  }
  PythonCode &code() const { return *activation.tables.siteCodes[site].back(); }
  const bytecode::Instruction &instruction() const {
    return code().code.instructions[frame().instruction];
  }

  NativeFrame *native;
  Activation &activation;
  uint32_t site;
};

/// Whether no operation on it runs Python code.
inline bool isInert(PyObject *object) {
  PyTypeObject *type = Py_TYPE(object);
  return type == &PyUnicode_Type || type == &PyLong_Type || type == &PyFloat_Type ||
         type == &PyBool_Type || object == Py_None;
}
/// The same, or a short list or tuple of such objects.
bool isInertOrRowOfThem(PyObject *object);

/// Shows the frames, unless each operand passes the test.
inline void enterPythonUnless(SITE, Operands operands, bool (*isHarmless)(PyObject *)) {
  if (llvm::all_of(operands, isHarmless))
    pvjitAskForCollection();
  else
    pvjitEnterPython(native, site);
}

inline int64_t statusOf(const Ref &result) { return result ? 0 : -1; }

/// Calls an object, which may compile it. `names` are those of the last arguments.
PyObject *call(const CallSite &from, PyObject *callee, Operands arguments,
               PyObject *names = nullptr);

} // namespace pvjit
