// Runs resume code. Its extra constants are objects whose negation reaches back here, so that the
// frame has no variable that the original lacks.
#include "pvjit/Runtime/Resume.h"

#include "pvjit/Runtime/CPython.h"

namespace pvjit {
namespace {

struct Handover {
  SuspendedFrame &frame;
  Ref values;
  Ref exception;
  bool stopped = false;
  /// The object of the resume code's frame, if anything has to be done with it afterwards.
  Ref own;
};
thread_local Handover *handover = nullptr;

struct Hook {
  PyObject base;
  /// The instruction of a stop, or one of these.
  int64_t role;
  static constexpr int64_t feeds = -1, raises = -2;
};

int64_t roleOf(PyObject *hook) { return reinterpret_cast<Hook *>(hook)->role; }

PyObject *feed() {
  const SuspendedFrame &frame = handover->frame;
  if (frame.held || frame.code->info.isGenerator)
    handover->own = Ref::borrow(reinterpret_cast<PyObject *>(PyEval_GetFrame()));
  if (frame.held)
    cpython::setSuccessor(frame.held.get(), handover->own.get());
  return handover->values.release();
}

PyObject *negateHook(PyObject *hook) {
  if (handover && roleOf(hook) >= 0) {
    handover->stopped = true;
    handover->frame.instruction = roleOf(hook);
    handover->frame.slots = cpython::runningSlots(hook);
    if (handover->frame.held)
      cpython::setSuccessor(handover->frame.held.get(), nullptr);
    if (!handover->own)
      handover->own = cpython::runningFrameIfHeld();
    Py_RETURN_NONE;
  }
  bool feeds = roleOf(hook) == Hook::feeds;
  if (!handover || !(feeds ? handover->values : handover->exception))
    return PyErr_Format(PyExc_RuntimeError, "pvjit's resume code cannot be run on its own");
  if (feeds)
    return feed();
  cpython::raise(std::move(handover->exception));
  return nullptr;
}

Ref newHook(int64_t role) {
  static PyType_Slot slots[] = {{Py_nb_negative, reinterpret_cast<void *>(negateHook)},
                                {0, nullptr}};
  static PyType_Spec spec = {"pvjit.ResumeHook", sizeof(Hook), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  static auto *type = reinterpret_cast<PyTypeObject *>(PyType_FromSpec(&spec));
  Hook *hook = type ? PyObject_New(Hook, type) : nullptr;
  if (hook)
    hook->role = role;
  return Ref::steal(hook);
}

Ref makeResumeCode(PythonCode &code, const bytecode::ResumeRequest &request) {
  cpython::Headroom headroom;
  llvm::Expected<bytecode::ResumeCode> written = bytecode::writeResumeCode(code.code, request);
  if (!written)
    return Ref::steal(
        PyErr_Format(PyExc_SystemError, "%s", llvm::toString(written.takeError()).c_str()));
  std::vector<int64_t> roles = {Hook::feeds, Hook::raises};
  llvm::append_range(roles, request.stops);
  Ref constants = Ref::steal(PySequence_List(code.codeObject()->co_consts));
  for (int64_t role : roles)
    if (Ref hook = newHook(role);
        !constants || !hook || PyList_Append(constants.get(), hook.get()) < 0)
      return {};
  Ref tuple = Ref::steal(PyList_AsTuple(constants.get()));
  return tuple ? cpython::replaceCode(code.object, *written, tuple.get()) : Ref();
}

PyObject *resumeCodeFor(const SuspendedFrame &frame, bool raising, bool mayStop, bool isStep) {
  PythonCode &code = *frame.code;
  // The generator that it is about to make will run on its own.
  bool canStop = !isStep && !code.code.precedesGenerator(frame.instruction);
  bytecode::ResumeRequest request{.instruction = frame.instruction,
                                  .raising = raising,
                                  .stops = !canStop  ? std::vector<unsigned>()
                                           : mayStop ? code.stops
                                                     : code.yields,
                                  .constantCount =
                                      unsigned(PyTuple_GET_SIZE(code.codeObject()->co_consts)),
                                  .isStep = isStep};
  for (const Ref &slot : frame.slots)
    request.present.push_back(bool(slot));
  PyObject *&cached = code.resumeCodes[request];
  if (!cached)
    cached = code.keeper.keep(makeResumeCode(code, request));
  return cached;
}

/// In the order that bytecode::ResumeRequest describes.
Ref takeValues(SuspendedFrame &frame) {
  Ref values = Ref::steal(
      PyTuple_New(llvm::count_if(frame.slots, [](const Ref &slot) { return bool(slot); })));
  llvm::MutableArrayRef<Ref> slots = frame.slots;
  unsigned localCount = frame.code->code.raw.localCount;
  Py_ssize_t next = 0;
  for (llvm::MutableArrayRef<Ref> part :
       {slots.take_front(localCount), slots.drop_front(localCount)})
    for (Ref &slot : llvm::reverse(part))
      if (values && slot)
        PyTuple_SET_ITEM(values.get(), next++, slot.release());
  frame.slots.clear();
  return values;
}

/// A frame of resume code that is held has to keep its call's shadow frame.
void succeed(PyObject *left, const PythonCode &code, Ref &shadow) {
  if (!shadow)
    shadow = cpython::newShadowFrame(code.object, code.globals);
  cpython::setSuccessor(left, shadow.get());
}

Resumption run(SuspendedFrame &frame, Ref exception, bool mayStop, bool isStep) {
  PyObject *code = resumeCodeFor(frame, bool(exception), mayStop, isStep);
  Ref function = code ? cpython::functionLike(frame.function.get(), code) : Ref();
  Handover current{frame, function ? takeValues(frame) : Ref(), std::move(exception)};
  if (!current.values)
    return {};

  // The frame was entered long ago, so entering it again must not hit the limit.
  int &framesLeft = cpython::framesLeft(PyThreadState_Get());
  int lent = std::max(1 - framesLeft, 0);
  framesLeft += lent;
  Handover *outer = std::exchange(handover, &current);
  PyObject *placeholder = Py_None;
  Ref result = Ref::steal(PyObject_Vectorcall(
      function.get(), &placeholder, reinterpret_cast<PyCodeObject *>(code)->co_argcount, nullptr));
  handover = outer;
  framesLeft -= lent;
  if (Ref own = std::move(current.own); own && Py_REFCNT(own.get()) > 1) {
    // A generator's resume code is a plain function, whose frame has kept its caller.
    bool hasEnded = !current.stopped && !isStep;
    if (frame.code->info.isGenerator && !(hasEnded && cpython::endedGeneratorKeepsResumer()))
      cpython::forgetCaller(own.get());
    if (current.stopped) {
      // Its variables are only a copy now.
      Py_TYPE(own.get())->tp_clear(own.get());
      succeed(own.get(), *frame.code, frame.held);
    }
  }
  if (!current.stopped || (frame.held && Py_REFCNT(frame.held.get()) == 1))
    frame.held = {};
  return current.stopped ? Resumption{{}, true} : Resumption{std::move(result)};
}

} // namespace

Resumption resumeInCPython(SuspendedFrame &frame, Ref exception, bool mayStop) {
  restoreIterator(frame);
  return run(frame, std::move(exception), mayStop, /*isStep=*/false);
}

Ref stepInCPython(PyObject *function, PythonCode &code, unsigned instruction,
                  llvm::ArrayRef<PyObject *> operands, Ref &shadow) {
  SuspendedFrame frame{Ref::borrow(function), &code, instruction,
                       std::vector<Ref>(code.code.raw.localCount)};
  for (PyObject *operand : operands)
    frame.slots.push_back(Ref::borrow(operand));
  addClosure(frame);
  Ref results = run(frame, {}, /*mayStop=*/false, /*isStep=*/true).result;
  if (results)
    return results;
  Ref exception = cpython::takeException();
  if (Ref traceback = Ref::steal(PyException_GetTraceback(exception.get())))
    succeed(reinterpret_cast<PyObject *>(
                reinterpret_cast<PyTracebackObject *>(traceback.get())->tb_frame),
            code, shadow);
  cpython::raise(std::move(exception));
  return {};
}

void restoreIterator(SuspendedFrame &frame) {
  const FunctionInfo &info = frame.code->info;
  // Any other kind has its result beneath it.
  size_t stacked = frame.code->code.raw.localCount + (info.isGenerator ? 0 : 1);
  if (info.isComprehension() && !frame.slots[0] && stacked < frame.slots.size())
    frame.slots[0] = frame.slots[stacked];
}

void addClosure(SuspendedFrame &frame) {
  unsigned first = frame.code->info.firstFreeVariable,
           count = frame.code->code.raw.localCount - first;
  if (PyObject *closure = PyFunction_GET_CLOSURE(frame.function.get())) {
    for (unsigned index = 0; index < count; ++index)
      frame.slots[first + index] = Ref::borrow(PyTuple_GET_ITEM(closure, index));
  } else if (count > 0) {
    Ref cells = Ref::steal(PyTuple_New(count));
    frame.function = cpython::functionLike(frame.function.get(), frame.code->object);
    if (!cells || !frame.function)
      Py_FatalError("pvjit: no memory to rebuild a frame");
    for (unsigned index = 0; index < count; ++index) {
      Ref &cell = frame.slots[first + index];
      cell = cell ? cell : Ref::steal(PyCell_New(nullptr));
      PyTuple_SET_ITEM(cells.get(), index, Ref(cell).release());
    }
    PyFunction_SetClosure(frame.function.get(), cells.get());
  }
}

} // namespace pvjit
