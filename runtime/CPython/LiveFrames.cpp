// Around a trace event the interpreter saves its stack pointer, and afterwards it reloads that and
// its instruction pointer, so that a debugger can jump. That is enough to lend a frame out.
#include "Internals.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/CPython/InterpreterFrame.h"
#include "pvjit/Runtime/CPython/LiveFrames.h"

#include <opcode.h>

namespace pvjit::cpython {
namespace {

constexpr unsigned unitBytes = sizeof(_Py_CODEUNIT);
/// Where the code from `endingFor` returns and raises, in two-byte units.
constexpr unsigned returnsAt = 2, raisesAt = 3;

_PyInterpreterFrame *asFrame(void *frame) { return static_cast<_PyInterpreterFrame *>(frame); }

PyCodeObject *asCode(void *code) { return static_cast<PyCodeObject *>(code); }

} // namespace

LiveFrame::LiveFrame(void *start) {
  _PyInterpreterFrame *found = asFrame(start);
#if PY_VERSION_HEX >= 0x030C0000
  // The later owners are for frames that run no function.
  while (found && found->owner > FRAME_OWNED_BY_FRAME_OBJECT)
    found = found->previous;
#endif
  frame = found && _PyFrame_IsIncomplete(found) ? LiveFrame(found->previous).frame : found;
}

LiveFrame LiveFrame::innermost(PyThreadState *thread) { return LiveFrame(currentFrame(thread)); }

LiveFrame LiveFrame::caller() const { return LiveFrame(asFrame(frame)->previous); }

PyObject *LiveFrame::code() const { return reinterpret_cast<PyObject *>(codeOf(asFrame(frame))); }

PyObject *LiveFrame::function() const { return functionOf(asFrame(frame)); }

unsigned LiveFrame::offset() const {
  return (*positionOf(asFrame(frame)) - _PyCode_CODE(asCode(code()))) * unitBytes;
}

bool LiveFrame::belongsToNativeCall(PyThreadState *thread) const {
  return isAllocated(thread, asFrame(frame)) || hasHook(code());
}

bool LiveFrame::canBeTakenOver() const {
  _PyInterpreterFrame *inside = asFrame(frame);
  if (inside->owner != FRAME_OWNED_BY_THREAD || PyFunction_GET_CODE(function()) != code())
    return false;
  if ((asCode(code())->co_flags & CO_OPTIMIZED) == 0)
    return inside->f_locals == inside->f_globals;
  return !inside->f_locals && (!inside->frame_obj || Py_REFCNT(inside->frame_obj) == 1);
}

std::vector<PyObject *> LiveFrame::slots() const {
  _PyInterpreterFrame *inside = asFrame(frame);
  pvjitSettleStack(inside, slotCountOf(inside) - codeOf(inside)->co_nlocalsplus);
  std::vector<PyObject *> objects(slotCountOf(inside));
  std::transform(slotsOf(inside), slotsOf(inside) + objects.size(), objects.begin(), objectIn);
  return objects;
}

std::vector<Ref> LiveFrame::suspend() const {
  _PyInterpreterFrame *inside = asFrame(frame);
  std::vector<Ref> taken(slots().size());
  for (auto [index, slot] : llvm::enumerate(taken))
    slot = Ref::steal(takeSlot(inside, int64_t(index)));
  setSlotCount(inside, codeOf(inside)->co_nlocalsplus);
  PyThreadState *thread = PyThreadState_Get();
  currentFrame(thread) = inside->previous;
  ++framesLeft(thread);
  // What runs now is the program, not a tracer, so a debugger that it starts has to see it.
  PyThreadState_LeaveTracing(thread);
  return taken;
}

void LiveFrame::resumeAt(unsigned offset, std::vector<Ref> slots) const {
  _PyInterpreterFrame *inside = asFrame(frame);
  Slot *next = slotsOf(inside);
  for (Ref &slot : slots)
    *next++ = slotFor(slot.release());
  setSlotCount(inside, int(slots.size()));
  *positionOf(inside) = _PyCode_CODE(asCode(code())) + offset / unitBytes;
  PyThreadState *thread = PyThreadState_Get();
  currentFrame(thread) = inside;
  --framesLeft(thread);
  PyThreadState_EnterTracing(thread);
}

void LiveFrame::finish(PyObject *ending, Ref result) const {
  unsigned unit = result ? returnsAt : raisesAt;
  std::vector<Ref> slots(asCode(ending)->co_nlocalsplus);
  slots.push_back(result ? std::move(result) : takeException());
  // The frame's own code may have no such instructions, and its handlers have had their turn.
  Ref::steal(stealFrom(std::exchange(*codeSlotOf(asFrame(frame)), slotFor(Py_NewRef(ending)))));
  resumeAt(unit * unitBytes, std::move(slots));
}

Ref endingFor(PyObject *code) {
  // RERAISE adds nothing to the traceback, which has this frame's entry already.
  // The second unit is the cache that RESUME has from 3.15.
  const uint8_t units[] = {RESUME, 0, NOP, 0, RETURN_VALUE, 0, RERAISE, 0};
  // One entry for the four units: the first line, with no columns.
  const uint8_t lines[] = {0x80 | PY_CODE_LOCATION_INFO_NO_COLUMNS << 3 | 3, 0};
  return replaceCode(code,
                     {.bytes = {std::begin(units), std::end(units)},
                      .lineTable = {std::begin(lines), std::end(lines)}},
                     {});
}

void callOnMainThread([[maybe_unused]] PyThreadState *mainThread, int (*function)(void *)) {
  Py_AddPendingCall(function, nullptr);
#if PY_VERSION_HEX < 0x030D0000
  // That raises the flag only if this is the main thread.
  __atomic_store_n(const_cast<uint8_t *>(interruptFlag(mainThread)), 1, __ATOMIC_RELAXED);
#endif
}

bool isFinalising() {
#if PY_VERSION_HEX >= 0x030D0000
  return Py_IsFinalizing() != 0;
#else
  return _Py_IsFinalizing() != 0;
#endif
}

} // namespace pvjit::cpython
