#include "Internals.h"

#include "RuntimeTuning.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/CPython/InterpreterFrame.h"
#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit::cpython {
namespace {

constexpr unsigned unitBytes = sizeof(_Py_CODEUNIT);
constexpr size_t headerBytes = offsetof(_PyInterpreterFrame, localsplus);

/// Frames that are not in use, by their room for locals, linked through `previous`.
struct {
  _PyInterpreterFrame *first = nullptr;
  unsigned count = 0;
} spares[tuning::frameSizes];

unsigned sizeOf(PyCodeObject *code) { return code->co_nlocalsplus / tuning::localsPerFrameSize; }

/// From 3.15 a generator expression takes its iterator in a frame that is still invisible.
bool isInvisibleAt(PyCodeObject *code, unsigned offset) {
  constexpr int unitsToMakeGenerator = 2;
  return PY_VERSION_HEX >= 0x030F0000 && (code->co_flags & CO_GENERATOR) != 0 && offset > 0 &&
         int(offset / unitBytes) + unitsToMakeGenerator < code->_co_firsttraceable;
}

bool hasOwnDict(_PyInterpreterFrame *frame) {
  return frame->f_locals && frame->f_locals != frame->f_globals;
}

/// Moves the frame into its object, which is held, as CPython does when a call ends.
void moveIntoObject(_PyInterpreterFrame *frame) {
  PyFrameObject *object = frame->frame_obj;
  PyCodeObject *code = codeOf(frame);
  bool isGenerator = (code->co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)) != 0;
  // Neither allocation may start the cycle collector, which would find the frame in two places.
  PyFrameObject *back = nullptr;
  Ref function;
  {
    NoCollection noCollection;
    SavedException saved;
    back = !isGenerator || endedGeneratorKeepsResumer() ? PyFrame_GetBack(object) : nullptr;
    function = lastingFunction(functionOf(frame));
  }
  if (!function)
    Py_FatalError("pvjit: no memory for a frame");

  auto *own = reinterpret_cast<_PyInterpreterFrame *>(object->_f_frame_data);
  std::memcpy(own, frame, headerBytes);
  for (int local = 0; local < code->co_nlocalsplus; ++local)
    slotsOf(own)[local] = slotFor(takeSlot(frame, local));
  setSlotCount(own, std::min(slotCountOf(frame), code->co_nlocalsplus));
  *codeSlotOf(own) = slotFor(Py_NewRef(code));
  *functionSlotOf(own) = slotFor(function.release());
  own->owner = FRAME_OWNED_BY_FRAME_OBJECT;
  own->previous = nullptr;
  own->frame_obj = nullptr;
  frame->f_locals = nullptr;
  object->f_frame = own;
  object->f_back = back;
  if (PyObject_GC_IsTracked(reinterpret_cast<PyObject *>(object)) == 0)
    PyObject_GC_Track(object);
}

void moveIfHeld(_PyInterpreterFrame *frame) {
  if (frame->frame_obj && Py_REFCNT(frame->frame_obj) > 1)
    moveIntoObject(frame);
  Py_CLEAR(frame->frame_obj);
}

void dropLocals(_PyInterpreterFrame *frame) {
  int count = slotCountOf(frame);
  setSlotCount(frame, 0);
  for (int done = 0; done < count; ++done)
    Py_XDECREF(takeSlot(frame, PY_VERSION_HEX >= 0x030E0000 ? count - 1 - done : done));
  Py_CLEAR(frame->f_locals);
}

} // namespace

InterpreterFrame InterpreterFrame::allocate(PyObject *function, PyObject *code) {
  unsigned size = sizeOf(reinterpret_cast<PyCodeObject *>(code));
  _PyInterpreterFrame *frame = size < tuning::frameSizes ? spares[size].first : nullptr;
  if (frame) {
    spares[size].first = frame->previous;
    --spares[size].count;
  } else {
    frame = static_cast<_PyInterpreterFrame *>(
        std::malloc(headerBytes + ((size + 1) * tuning::localsPerFrameSize * sizeof(Slot))));
  }
  if (!frame)
    Py_FatalError("pvjit: no memory for a frame");
  initialise(frame, function, code);
  return InterpreterFrame(frame);
}

InterpreterFrame InterpreterFrame::of(PyObject *generator) {
  return InterpreterFrame(frameOf(generator));
}

InterpreterFrame InterpreterFrame::running(PyThreadState *thread) {
  return InterpreterFrame(currentFrame(thread));
}

PyObject *InterpreterFrame::free() const {
  PyObject *itsFunction = stealFrom(*functionSlotOf(frame));
  unsigned size = sizeOf(codeOf(frame));
  Py_XDECREF(frame->f_locals);
  Py_DECREF(stealFrom(*codeSlotOf(frame)));
  if (size >= tuning::frameSizes || spares[size].count == tuning::spareFramesPerSize) {
    std::free(frame);
  } else {
    frame->previous = std::exchange(spares[size].first, frame);
    ++spares[size].count;
  }
  return itsFunction;
}

PyObject *InterpreterFrame::code() const { return reinterpret_cast<PyObject *>(codeOf(frame)); }
PyObject *InterpreterFrame::function() const { return functionOf(frame); }

PyObject *InterpreterFrame::generator() const {
  return frame->owner != FRAME_OWNED_BY_GENERATOR
             ? nullptr
             : reinterpret_cast<PyObject *>(reinterpret_cast<char *>(frame) -
                                            offsetof(PyGenObject, gi_iframe));
}

InterpreterFrame InterpreterFrame::inlinedInto() const {
#if PY_VERSION_HEX >= 0x030C0000
  bool isInlined = frame->previous->owner <= FRAME_OWNED_BY_GENERATOR;
#else
  bool isInlined = !frame->is_entry;
#endif
  return InterpreterFrame(isInlined ? frame->previous : nullptr);
}

unsigned InterpreterFrame::offset() const {
  return (*positionOf(frame) - _PyCode_CODE(codeOf(frame))) * unitBytes;
}

PyObject *InterpreterFrame::slot(unsigned index) const { return objectIn(slotsOf(frame)[index]); }

void InterpreterFrame::setSlot(unsigned index, PyObject *object) const {
  slotsOf(frame)[index] = slotFor(object);
}

Ref InterpreterFrame::take(unsigned index) const { return Ref::steal(takeSlot(frame, index)); }

void InterpreterFrame::forgetLocals(unsigned count) const {
  std::fill_n(slotsOf(frame), count, slotFor(nullptr));
  // Marks it as cleared, or before 3.13 f_locals would look into cells that are not there.
  if (PY_VERSION_HEX < 0x030D0000 && int(count) == codeOf(frame)->co_nlocalsplus &&
      frame->owner != FRAME_OWNED_BY_GENERATOR)
    setSlotCount(frame, 0);
}

void InterpreterFrame::link(PyThreadState *thread, unsigned offset) const {
  PyCodeObject *itsCode = codeOf(frame);
  int first = isInvisibleAt(itsCode, offset) ? 0 : itsCode->_co_firsttraceable;
  *positionOf(frame) = _PyCode_CODE(itsCode) + std::max(int(offset / unitBytes), first);
  setSlotCount(frame, itsCode->co_nlocalsplus);
  frame->previous = std::exchange(currentFrame(thread), frame);
  --framesLeft(thread);
}

void InterpreterFrame::unlink(PyThreadState *thread) const {
  currentFrame(thread) = std::exchange(frame->previous, nullptr);
  ++framesLeft(thread);
}

bool InterpreterFrame::wasSeen() const { return frame->frame_obj || hasOwnDict(frame); }

bool InterpreterFrame::isHeld() const {
  PyFrameObject *object = frame->frame_obj;
  if (!object || hasOwnDict(frame))
    return hasOwnDict(frame);
  if (Py_REFCNT(object) > 1 || object->f_trace || object->f_trace_lines == 0 ||
      object->f_trace_opcodes != 0)
    return true;
#if PY_VERSION_HEX >= 0x030D0000
  if (object->f_extra_locals || object->f_locals_cache)
    return true;
#endif
#if PY_VERSION_HEX >= 0x030E0000
  if (object->f_overwritten_fast_locals)
    return true;
#endif
  Py_CLEAR(frame->frame_obj);
  return false;
}

void InterpreterFrame::handOverTo(InterpreterFrame successor) const {
  if (frame->frame_obj)
    frame->frame_obj->f_frame = successor.frame;
  std::swap(frame->frame_obj, successor.frame->frame_obj);
  std::swap(frame->f_locals, successor.frame->f_locals);
}

void InterpreterFrame::addToTraceback() const {
  if (_PyFrame_IsIncomplete(frame))
    return;
  // On 3.11 the exception is not yet normalised, and doing that might raise another.
  PyObject *type = nullptr, *value = nullptr, *traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  PyFrameObject *object = PyEval_GetFrame();
  PyErr_Restore(type, value, traceback);
  if (object)
    PyTraceBack_Here(object);
}

void InterpreterFrame::end(PyThreadState *thread) const {
  moveIfHeld(frame);
  unlink(thread);
  dropLocals(frame);
}

void InterpreterFrame::clear() const {
  frame->previous = nullptr;
  moveIfHeld(frame);
  dropLocals(frame);
}

unsigned InterpreterFrame::slotCount() const { return slotCountOf(frame); }

unsigned InterpreterFrame::nextOffset() const { return offset() + (UnitsBeforeNext * unitBytes); }

void InterpreterFrame::setAside(PyThreadState *thread, llvm::function_ref<void()> body) const {
  _PyInterpreterFrame *caller = frame->previous,
                      *callee = std::exchange(currentFrame(thread), caller);
  framesLeft(thread) += 2;
  body();
  framesLeft(thread) -= 2;
  frame->previous = caller;
  currentFrame(thread) = callee;
}

void InterpreterFrame::setNext(unsigned offset, unsigned slotCount) const {
  *positionOf(frame) = _PyCode_CODE(codeOf(frame)) + (offset / unitBytes) - UnitsBeforeNext;
  setSlotCount(frame, int(slotCount));
#if PY_VERSION_HEX >= 0x030C0000
  frame->return_offset = 0;
#endif
}

std::vector<Ref> InterpreterFrame::takeSlotsBelow(PyObject *marker) const {
  // Older versions keep the stack's height in a register.
  int locals = codeOf(frame)->co_nlocalsplus, count = locals;
  while (slot(count) != marker)
    ++count;
  pvjitSettleStack(frame, count - locals);
  std::vector<Ref> slots(count);
  for (int index = 0; index < count; ++index)
    slots[index] = take(index);
  return slots;
}

} // namespace pvjit::cpython
