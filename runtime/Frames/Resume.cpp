#include "pvjit/Runtime/Frames/Resume.h"
#include "pvjit/Runtime/Frames/GeneratorFrames.h"

#include "pvjit/Runtime/CPython/CPython.h"

#include "llvm/ADT/STLExtras.h"

namespace pvjit {
namespace {

using cpython::InterpreterFrame;

/// What resume code returns at a stop, in a capsule.
struct Stop {
  unsigned instruction;
  std::vector<Ref> slots;
  OwnedFrame held;
};
constexpr char stopName[] = "pvjit.Stop";

/// The hook of one stop.
struct StopHook {
  PyObject base;
  unsigned instruction;
};

void freeStop(PyObject *capsule) {
  delete static_cast<Stop *>(PyCapsule_GetPointer(capsule, stopName));
}

PyObject *stop(PyObject *hook) {
  PyThreadState *thread = PyThreadState_Get();
  // A tracer would see the frame return.
  if (cpython::whyNotNative(thread))
    return Py_NewRef(hook);
  auto made = std::make_unique<Stop>(reinterpret_cast<StopHook *>(hook)->instruction);
  PyObject *capsule = PyCapsule_New(made.get(), stopName, freeStop);
  if (!capsule)
    return nullptr;
  Stop &state = *made.release();
  InterpreterFrame frame = InterpreterFrame::running(thread);
  state.slots = frame.takeSlotsBelow(hook);
  if (frame.isHeld()) {
    state.held = OwnedFrame::allocate(frame.function(), frame.code());
    frame.handOverTo(state.held.get());
  }
  return capsule;
}

Ref newStopHook(unsigned instruction) {
  static PyNumberMethods negation = {.nb_negative = stop};
  static PyTypeObject type = {.ob_base = PyVarObject_HEAD_INIT(nullptr, 0).tp_name =
                                  "pvjit.StopHook",
                              .tp_basicsize = sizeof(StopHook),
                              .tp_as_number = &negation};
  StopHook *hook = PyType_Ready(&type) == 0 ? PyObject_New(StopHook, &type) : nullptr;
  if (hook)
    hook->instruction = instruction;
  return Ref::steal(hook);
}

/// Null if it cannot be made.
const PythonCode::ResumeCode *resumeCodeOf(PythonCode &code) {
  if (code.resumeCode.object && code.resumeCode.stopCount == code.stops.size())
    return &code.resumeCode;
  cpython::Headroom headroom;
  std::optional<bytecode::Rewritten> written = llvm::expectedToOptional(bytecode::writeResumeCode(
      code.code, code.stops, PyTuple_GET_SIZE(code.codeObject()->co_consts)));
  std::vector<Ref> hooks;
  llvm::transform(code.stops, std::back_inserter(hooks), newStopHook);
  Ref object = written ? cpython::replaceCode(code.object, *written, hooks) : Ref();
  PyErr_Clear();
  if (!object)
    return nullptr;
  return &(code.resumeCode = {std::move(object), std::move(written->offsets), hooks.size()});
}

} // namespace

Resumption resumeInCPython(SuspendedFrame &frame, bool mayStop) {
  unsigned offset = frame.next().offset;
  if (frame.generator) {
    putSlotsBack(frame);
    return {
        Ref::steal(cpython::evaluateGenerator(frame.generator.get(), offset, frame.slots.size()))};
  }
  frame.restoreIterator();

  PythonCode &source = *frame.code;
  Ref code = Ref::borrow(frame.held ? frame.held.get().code() : source.object);
  // Tracebacks may have offsets into the resume code that a held frame has, so it keeps that. The
  // code of a generator that is about to be made has to be its own.
  if (const PythonCode::ResumeCode *resume =
          mayStop && !source.stops.empty() && !source.info.isGenerator ? resumeCodeOf(source)
                                                                       : nullptr;
      resume && (code.get() == source.object || code.get() == resume->object.get())) {
    code = resume->object;
    offset = resume->offsets[frame.instruction];
  }
  Ref result = Ref::steal(
      cpython::evaluate(frame.function.get(), code.get(), offset, frame.slots, frame.held.get()));
  frame.held = {};
  if (!result || !PyCapsule_CheckExact(result.get()) ||
      PyCapsule_GetDestructor(result.get()) != freeStop)
    return {std::move(result)};
  auto &state = *static_cast<Stop *>(PyCapsule_GetPointer(result.get(), stopName));
  frame.instruction = state.instruction;
  frame.slots = std::move(state.slots);
  frame.held = std::move(state.held);
  return {.stopped = true};
}

Ref stepInCPython(PyObject *function, PythonCode &code, unsigned instruction,
                  llvm::ArrayRef<PyObject *> operands) {
  cpython::Headroom headroom;
  Ref step = code.steps[instruction];
  if (!step)
    step = code.steps[instruction] = cpython::replaceCode(
        code.object, llvm::cantFail(bytecode::writeStep(code.code, instruction)), {});
  llvm::SmallVector<Ref, 16> slots(code.code.raw.localCount);
  for (PyObject *operand : operands)
    slots.push_back(Ref::borrow(operand));
  return Ref::steal(step ? cpython::evaluate(function, step.get(), 0, slots) : nullptr);
}

} // namespace pvjit
