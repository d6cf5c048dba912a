// Starts and ends the frames of functions and generators.
#pragma once

#include "Routine.h"

#include "Baseline.h"

#include "pvjit/Runtime/Frames/MachineStack.h"

namespace pvjit::baseline {

inline bool hasMachineStack(PyThreadState *thread) {
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) > stackLimitOf(thread->id);
}

/// Makes it the thread's innermost frame.
inline void link(PyThreadState *thread, Frame *frame) {
  frame->previous = std::exchange(cpython::currentFrame(thread), frame);
  --cpython::fieldAt<int>(thread, cpython::at::framesLeft);
}

inline void unlink(PyThreadState *thread, Frame *frame) {
  cpython::currentFrame(thread) = frame->previous;
  ++cpython::fieldAt<int>(thread, cpython::at::framesLeft);
}

/// Sets all but the slots, and takes the function's reference.
inline void initialise(Frame *frame, PyFunctionObject *function, PyCodeObject *code) {
  std::memset(frame, 0, cpython::at::frameSlots);
  *codeSlotOf(frame) = slotFor(retain(asObject(code)));
  *functionSlotOf(frame) = slotFor(asObject(function));
  frame->f_globals = function->func_globals;
  frame->f_builtins = function->func_builtins;
  *positionOf(frame) = _PyCode_CODE(code) - UnitsBeforeNext;
  setSlotCount(frame, code->co_nlocalsplus);
}

/// Takes the slots, which are its locals and then its stack. Locals beyond them are unbound.
void fill(Frame *frame, const Routine &routine, llvm::MutableArrayRef<Ref> slots);

/// Runs a frame that is on top of the frame stack and has not begun, and then ends and pops it.
PyObject *runPushed(PyThreadState *thread, Frame *frame, Routine &routine);
/// Ends and pops the innermost frame, which is a function's. Its routine may die with it.
void endFrame(PyThreadState *thread, Frame *frame);
/// Has CPython run the rest of the innermost frame, from before this step.
PyObject *handOver(PyThreadState *thread, Frame *frame, const Step &step);
/// `_PyEval_EvalFrameDefault`, for a frame that the baseline may have called or be called from.
PyObject *interpret(PyThreadState *thread, Frame *frame, int throws);
/// The same for a function's frame, which it also ends and pops.
PyObject *interpretAndPop(PyThreadState *thread, Frame *frame);
/// Runs `body` where the machine stack and the frame stack have room for a frame of so many bytes.
PyObject *withRoom(PyThreadState *thread, size_t bytes, llvm::function_ref<PyObject *()> body);
/// Gives back the chunk of the frame stack that is on top.
void popChunk(PyThreadState *thread);
/// Counts a run that is about to begin. False if CPython should have it.
bool isWarm(Routine &routine, Frame *frame);

/// Set as a generator's frame stops at a `yield`, for `runGenerator` to take at once.
inline const Step *yielded = nullptr;
/// As an evaluator runs a generator's frame: it has been entered, and has what it was sent.
PyObject *runGenerator(PyThreadState *thread, Frame *frame, Routine &routine);
/// The handler of Op::ReturnGenerator, which also pops the frame.
PyObject *makeGenerator(PyObject **top, Step &step, PyThreadState *thread);

/// What a function that has met the baseline has for its `vectorcall`.
PyObject *vectorcall(PyObject *function, PyObject *const *arguments, size_t count, PyObject *names);
/// What it has otherwise.
extern vectorcallfunc plainVectorcall;
/// For a frame that is not yet linked. If CPython has called it, this takes the arguments off the
/// caller's stack, unless nothing could tell the difference.
void takeArguments(Frame *caller, Frame *frame);

/// The innermost frame if CPython is running it, or else null. Native code keeps its frames' stacks
/// out of their count of slots.
inline Frame *interpretedCaller(PyThreadState *thread) {
  Frame *caller = cpython::currentFrame(thread);
  return caller && caller->owner <= FRAME_OWNED_BY_GENERATOR &&
                 slotCountOf(caller) != codeOf(caller)->co_nlocalsplus
             ? caller
             : nullptr;
}

/// The baseline's frame evaluator.
PyObject *evaluateFrame(PyThreadState *thread, Frame *frame, int throws);

} // namespace pvjit::baseline
