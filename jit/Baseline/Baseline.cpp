// The frame evaluator (PEP 523) through which CPython hands over the frames that it would begin.
#include "Frames.h"

#include "Baseline.h"
#include "Constants.h"
#include "Emit/Stubs.h"
#include "Intrinsics.h"
#include "Tools.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/CPython/LiveFrames.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/Values/MemoryReserve.h"

namespace pvjit::baseline {
namespace {

/// Where the caller ends the frame, the baseline runs a copy, since it ends all that it runs.
PyObject *runCopy(PyThreadState *thread, Frame *frame, Routine &routine) {
  return withRoom(thread, routine.frameBytes, [&] {
    auto *copy = reinterpret_cast<Frame *>(thread->datastack_top);
    thread->datastack_top += routine.frameBytes / sizeof(Slot);
    std::memcpy(copy, frame, cpython::at::frameSlots + (routine.localCount * sizeof(Slot)));
    retain(functionOf(copy));
    retain(asObject(routine.code));
    frame->f_locals = nullptr;
    setSlotCount(frame, 0);
    return runPushed(thread, copy, routine);
  });
}

PyObject *run(PyThreadState *thread, Frame *frame, int throws) {
  PyCodeObject *code = codeOf(frame);
  Routine *routine = routineOf(code);
  if (!routine && throws == 0)
    routine = addRoutine(code, frame->f_globals);
  if (!routine || throws != 0 || mustInterpret(thread))
    return interpret(thread, frame, throws);
  if (frame->owner == FRAME_OWNED_BY_GENERATOR)
    return runGenerator(thread, frame, *routine);
  bool isFunction = (code->co_flags & CO_OPTIMIZED) != 0;
  if (auto *function = as<PyFunctionObject>(functionOf(frame));
      isFunction && function->vectorcall == plainVectorcall) {
    function->vectorcall = vectorcall;
    takeArguments(thread, frame);
  }
  if (routine->isRefused || frame->f_locals != (isFunction ? nullptr : frame->f_globals))
    return interpret(thread, frame, throws);
  if (!cpython::runnerEndsFrame)
    return runCopy(thread, frame, *routine);
  PyObject *result = runPushed(thread, frame, *routine);
  if (thread->datastack_top == thread->datastack_chunk->data)
    popChunk(thread);
  return result;
}

vectorcallfunc findPlainVectorcall() {
  Ref code = Ref::steal(PyCode_NewEmpty("<pvjit>", "plain", 1)), globals = Ref::steal(PyDict_New());
  Ref function = Ref::steal(code && globals ? PyFunction_New(code.get(), globals.get()) : nullptr);
  return function ? as<PyFunctionObject>(function.get())->vectorcall : nullptr;
}

} // namespace

PyObject *evaluateFrame(PyThreadState *thread, Frame *frame, int throws) {
  if (!cpython::hasRoomInC(thread))
    return _PyEval_EvalFrameDefault(thread, frame, throws);
  bool hasRun = false;
  cpython::allowReentry(thread, -1);
  PyObject *result = withRoom(thread, 0, [&] {
    hasRun = true;
    return run(thread, frame, throws);
  });
  cpython::allowReentry(thread, 1);
  // The frame has to be ended all the same.
  return hasRun ? result : _PyEval_EvalFrameDefault(thread, frame, /*throws=*/1);
}

bool start() {
  PyThreadState *thread = PyThreadState_Get();
  if (cpython::selfTestFailure() || cpython::hasOtherEvaluator(thread))
    return false;
  static const bool isReady = (plainVectorcall = findPlainVectorcall()) && startRegistry() &&
                              constants::start() && findIntrinsics() && writeStubs(thread) &&
                              (pvjitMemoryReserve || pvjitRenewMemoryReserve() != 0);
  PyErr_Clear();
  if (isReady)
    _PyInterpreterState_SetEvalFrameFunc(thread->interp, evaluateFrame);
  return isReady;
}

void stop() {
  PyInterpreterState *interpreter = PyInterpreterState_Get();
  if (_PyInterpreterState_GetEvalFrameFunc(interpreter) != evaluateFrame)
    return;
  _PyInterpreterState_SetEvalFrameFunc(interpreter, _PyEval_EvalFrameDefault);
  makeWayForTools();
}

void destroy(PyObject *object) {
  if (PyLong_CheckExact(object) || PyFloat_CheckExact(object))
    pvjitDestroy(object);
  else
    _Py_Dealloc(object);
}

} // namespace pvjit::baseline
