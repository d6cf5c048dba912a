// A hook is a function's vectorcall pointer, so the function stays the object that it was. CPython
// 3.11 bypasses that pointer unless there is a frame evaluator, which slows every call. So there
// the evaluator counts the calls that it has slowed, and removes itself when they are not paid for.
#include "Internals.h"

#include "RuntimeTuning.h"

#include "pvjit/Runtime/CPython/LiveFrames.h"
#include "pvjit/Runtime/Frames/MachineStack.h"

#include <algorithm>

namespace pvjit::cpython {
namespace {

PyFunctionObject *asFunction(PyObject *object) {
  return reinterpret_cast<PyFunctionObject *>(object);
}

/// What a new function has. CPython 3.13 does not export it.
vectorcallfunc plainCall() {
  static const vectorcallfunc call = [] {
    Ref code = Ref::steal(PyCode_NewEmpty("<pvjit>", "plain", 1));
    Ref function = Ref::steal(PyFunction_New(code.get(), Ref::steal(PyDict_New()).get()));
    return asFunction(function.get())->vectorcall;
  }();
  return call;
}

#if PY_VERSION_HEX < 0x030C0000
std::chrono::nanoseconds credit;

PyObject *evaluate(PyThreadState *thread, _PyInterpreterFrame *frame, int throws) {
  // Calls now nest in C too, which deep recursion could not afford.
  bool isDeep = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) <= stackLimit();
  credit = isDeep ? std::chrono::nanoseconds() : credit - tuning::costOfEvaluatorCall;
  if (credit.count() <= 0)
    restHooks();
  return _PyEval_EvalFrameDefault(thread, frame, throws);
}

/// Someone else's evaluator stays, and serves as well.
void swapEvaluator(_PyFrameEvalFunction from, _PyFrameEvalFunction to) {
  if (PyInterpreterState *state = PyInterpreterState_Main();
      _PyInterpreterState_GetEvalFrameFunc(state) == from)
    _PyInterpreterState_SetEvalFrameFunc(state, to);
}
#endif

} // namespace

void hookCalls(PyObject *function, vectorcallfunc hook) {
#if PY_VERSION_HEX >= 0x030C0000
  PyFunction_SetVectorcall(asFunction(function), hook);
#else
  asFunction(function)->vectorcall = hook;
#endif
}

void unhookCalls(PyObject *function) {
  asFunction(function)->vectorcall = plainCall();
#if PY_VERSION_HEX >= 0x030D0000
  // With no version its calls would never be specialised again. It was made with this one.
  asFunction(function)->func_version =
      reinterpret_cast<PyCodeObject *>(PyFunction_GET_CODE(function))->co_version;
#endif
}

bool isHooked(PyObject *function) { return asFunction(function)->vectorcall != plainCall(); }

bool hasOtherEvaluator(PyThreadState *thread) {
  return _PyInterpreterState_GetEvalFrameFunc(thread->interp) != _PyEval_EvalFrameDefault;
}

void payForHooks([[maybe_unused]] std::chrono::nanoseconds time) {
#if PY_VERSION_HEX < 0x030C0000
  credit = std::min(credit + time, tuning::mostHookCredit);
  if (credit.count() > 0)
    swapEvaluator(_PyEval_EvalFrameDefault, evaluate);
#endif
}

void restHooks() {
#if PY_VERSION_HEX < 0x030C0000
  swapEvaluator(evaluate, _PyEval_EvalFrameDefault);
#endif
}

} // namespace pvjit::cpython
