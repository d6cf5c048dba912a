// The frame evaluator (PEP 523) through which CPython hands over the frames that it would begin.
#include "Frames.h"

#include "Constants.h"
#include "Emit/Stubs.h"
#include "Intrinsics.h"
#include "Tools.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/Values/MemoryReserve.h"

namespace pvjit::baseline {
namespace {

unsigned allSessions = 0;
thread_local unsigned ownSessions = 0;

/// Where the caller ends the frame, the baseline runs a copy, since it ends all that it runs.
PyObject *runCopy(PyThreadState *thread, Frame *frame, Routine &routine) {
  return withRoom(thread, routine.frameBytes, [&] {
    auto *copy = reinterpret_cast<Frame *>(thread->datastack_top);
    thread->datastack_top += routine.frameSlots();
    std::memcpy(copy, frame, cpython::at::frameSlots + (routine.localCount * sizeof(Slot)));
    retain(functionOf(copy));
    retain(asObject(routine.code));
    frame->f_locals = nullptr;
    setSlotCount(frame, 0);
    return runPushed(thread, copy, routine);
  });
}

void setEvaluator(_PyFrameEvalFunction from, _PyFrameEvalFunction to) {
  if (PyInterpreterState *state = PyInterpreterState_Main();
      _PyInterpreterState_GetEvalFrameFunc(state) == from)
    _PyInterpreterState_SetEvalFrameFunc(state, to);
}

/// A jitted generator enters its native code by a call that CPython inlines only with no evaluator.
PyObject *runUnseen(PyThreadState *thread, Frame *frame, int throws) {
  showEvaluator(false);
  PyObject *result = interpret(thread, frame, throws);
  showEvaluator(!cpython::isTracing(thread));
  return result;
}

PyObject *run(PyThreadState *thread, Frame *frame, int throws) {
  PyCodeObject *code = codeOf(frame);
  Routine *routine = routineOf(code);
  if (!routine && throws == 0)
    routine = addRoutine(code, frame->f_globals);
  if (routine && routine->isRefused && frame->owner == FRAME_OWNED_BY_GENERATOR)
    return runUnseen(thread, frame, throws);
  bool isFunction = (code->co_flags & CO_OPTIMIZED) != 0;
  if (Frame *caller =
          isFunction && frame->owner == FRAME_OWNED_BY_THREAD ? interpretedCaller(thread) : nullptr)
    takeArguments(caller, frame);
  if (!routine || throws != 0 || mustInterpret(thread))
    return interpret(thread, frame, throws);
  if (frame->owner == FRAME_OWNED_BY_GENERATOR)
    return runGenerator(thread, frame, *routine);
  if (auto *function = as<PyFunctionObject>(functionOf(frame));
      isFunction && function->vectorcall == plainVectorcall)
    function->vectorcall = vectorcall;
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

bool isReady() {
  static std::optional<bool> answer;
  if (!answer) {
    cpython::NoCollection noOtherThreads;
    answer = !cpython::selfTestFailure() && (plainVectorcall = findPlainVectorcall()) &&
             startRegistry() && constants::start() && findIntrinsics() &&
             writeStubs(PyThreadState_Get());
    if (*answer)
      findSigns(PyThreadState_Get());
    PyErr_Clear();
  }
  return *answer;
}

} // namespace

bool isStarted = false;

void showEvaluator(bool isShown) {
  if (!isShown)
    setEvaluator(evaluateFrame, _PyEval_EvalFrameDefault);
  else if (isStarted || allSessions > 0)
    setEvaluator(_PyEval_EvalFrameDefault, evaluateFrame);
}

bool isWanted() { return isStarted || (allSessions > 0 && ownSessions > 0); }

PyObject *evaluateFrame(PyThreadState *thread, Frame *frame, int throws) {
  if (!cpython::hasRoomInC(thread))
    return _PyEval_EvalFrameDefault(thread, frame, throws);
  bool hasRun = hasMachineStack(thread);
  cpython::nestInC(thread, 1);
  PyObject *result = hasRun ? run(thread, frame, throws) : withRoom(thread, 0, [&] {
    hasRun = true;
    return run(thread, frame, throws);
  });
  cpython::nestInC(thread, -1);
  // The frame has to be ended all the same.
  return hasRun ? result : _PyEval_EvalFrameDefault(thread, frame, /*throws=*/1);
}

void start() {
  isStarted = isReady();
  showEvaluator(true);
}

void stop() {
  isStarted = isEager = false;
  showEvaluator(false);
  makeWayForTools();
}

Session::Session() : isOpen(isReady()) {
  if (!isOpen)
    return;
  ++allSessions;
  ++ownSessions;
  sessionThread = PyThreadState_Get();
  showEvaluator(true);
  isUsable = !mustInterpret(sessionThread);
}

Session::~Session() {
  if (!isOpen)
    return;
  if (--ownSessions == 0)
    sessionThread = nullptr;
  if (--allSessions == 0 && !isStarted)
    showEvaluator(false);
}

bool hasCompiled(PyObject *code) {
  Routine *routine = isReady() ? routineOf(as<PyCodeObject>(code)) : nullptr;
  return routine && routine->body && !routine->body->blocks.empty();
}

bool isIntercepted(PyObject *function, PyThreadState *thread) {
  if (!plainVectorcall)
    plainVectorcall = findPlainVectorcall();
  vectorcallfunc own = as<PyFunctionObject>(function)->vectorcall;
  return (own != plainVectorcall && own != vectorcall) || hasOtherEvaluator(thread);
}

void destroy(PyObject *object) {
  constexpr unsigned long quickerHere = Py_TPFLAGS_LONG_SUBCLASS | Py_TPFLAGS_LIST_SUBCLASS |
                                        Py_TPFLAGS_TUPLE_SUBCLASS | Py_TPFLAGS_UNICODE_SUBCLASS;
  unsigned long flags = Py_TYPE(object)->tp_flags;
  if ((flags & quickerHere) == 0 && (flags & Py_TPFLAGS_IMMUTABLETYPE) != 0 &&
      !PyFloat_CheckExact(object))
    return _Py_Dealloc(object);
  pvjitDestroy(object);
  pvjitRunFinalisers();
  pvjitTrimSpareInstances();
}

} // namespace pvjit::baseline
