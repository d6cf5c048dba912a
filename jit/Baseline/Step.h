// One instruction as the baseline tier runs it, with what it has met so far.
#pragma once

#include "CPython/Layout.h"

#include "pvjit/Bytecode/Code.h"
#include "pvjit/Runtime/Values/Ref.h"

#include "llvm/ADT/SmallVector.h"

namespace pvjit::baseline {

using bytecode::NullSlot;
using bytecode::Op;
using cpython::Frame;

struct Step;
struct Access;

/// Runs an instruction on objects of any class. Its inputs end at `top`. It takes their references,
/// stores all outputs but the last, and returns that one. It returns anything but null if the step
/// has no result. Null with no exception *declines*: nothing was done, and CPython has to do it.
using Handler = PyObject *(*)(PyObject * *top, Step &step, PyThreadState *thread);

/// The kinds of operand that a step has met, as bits.
enum Seen : uint16_t {
  /// An int of one digit, and one of two.
  SmallInt = 1 << 0,
  MediumInt = 1 << 1,
  BigInt = 1 << 2,
  Float = 1 << 3,
  Str = 1 << 4,
  Bytes = 1 << 5,
  List = 1 << 6,
  Tuple = 1 << 7,
  Dict = 1 << 8,
  Set = 1 << 9,
  Bool = 1 << 10,
  NoneSeen = 1 << 11,
  Range = 1 << 12,
  /// One that is always true, and is hashed and compared by its identity.
  Other = 1 << 13,
  /// Beside SmallInt or MediumInt.
  Negative = 1 << 14,
  Special = 1 << 15,
  Ints = SmallInt | MediumInt | Negative,
};

/// What an attribute has turned out to be, as bits.
enum Found : uint16_t {
  /// An object that is there to be read, or a place to store one.
  Plain = 1 << 0,
  /// Something to be called with the instance, or with its class.
  Method = 1 << 1,
  Property = 1 << 2,
  Computed = 1 << 3,
};

/// Whether a call came with self, as bits.
enum Receiver : uint16_t { WithSelf = 1 << 0, WithoutSelf = 1 << 1 };

struct Step {
  /// Null for one that only moves values or jumps.
  Handler handler = nullptr;
  /// Its constant, its name or its keywords' names, which the code object owns.
  PyObject *object = nullptr;
  /// Where native code can be entered before it, or null.
  const void *native = nullptr;
  int argument = 0;
  /// Indices of steps. `catcher` is -1 if an exception leaves the frame.
  int target = -1, catcher = -1;
  /// In two-byte units: where CPython would resume it, and where it does its work.
  uint32_t firstUnit = 0, unit = 0;
  /// Slots in use before it, locals included, and those that its catcher keeps.
  uint16_t height = 0, catcherHeight = 0;
  uint16_t inputs = 0, outputs = 0;
  Op op = Op::Unsupported;
  uint8_t opcode = 0;
  NullSlot nullSlot = NullSlot::None;
  bytecode::Shortcut shortcut = bytecode::Shortcut::None;
  /// As bytecode::Instruction::extra is 1.
  bool isVariant : 1 = false;
  bool hasResult : 1 = false;
  /// Its native code depends on what it has met.
  bool guesses : 1 = false;
  bool catcherTakesOffset : 1 = false;
  /// It is reached other than from the step before it.
  bool isLabel : 1 = false;
  /// It lets signals and other threads run first.
  bool polls : 1 = false;
  /// It is the second half of one of CPython's instructions.
  bool isSecondHalf : 1 = false;

  bool hasRun : 1 = false;
  /// Native code guesses nothing here.
  bool isGeneric : 1 = false;
  /// It has met something new since it was compiled.
  bool hasLearnt : 1 = false;
  /// It has met too many classes or builtins to list.
  bool hasMany : 1 = false;
  /// By the instruction, bits of `Seen` for two operands, of `Found`, or of CalleeKind and
  /// `Receiver`.
  uint16_t seen[2] = {};
  /// For a call the row of its substitute, or 0.
  uint8_t substitute = 0;
  /// For a call the row of its intrinsic, and for an attribute its calls of a property.
  uint32_t hint = 0;
  /// The index of the ways in which it has found its attribute, among its routine's, or -1.
  int32_t cases = -1;

  bool hasOnly(unsigned operand, unsigned kinds) const { return (seen[operand] & ~kinds) == 0; }
};

inline PyObject *retain(PyObject *object) {
  cpython::changeCount(object, 1);
  return object;
}

/// For an object whose count has reached 0.
void destroy(PyObject *object);

inline void release(PyObject *object) {
  if (cpython::changeCount(object, -1) == 0)
    destroy(object);
}

inline void releaseOptional(PyObject *object) {
  if (object)
    release(object);
}

template <typename Object>
PyObject *asObject(Object *object) {
  return reinterpret_cast<PyObject *>(object);
}

template <typename Object>
Object *as(PyObject *object) {
  return reinterpret_cast<Object *>(object);
}

/// Unlike its locals, the stack of a frame that the baseline is running holds plain pointers.
inline PyObject **stackAt(Frame *frame, unsigned height) {
  return reinterpret_cast<PyObject **>(slotsOf(frame) + height);
}

/// Takes the reference, which may be null.
inline void storeLocal(Frame *frame, unsigned local, PyObject *value) {
  PyObject *old = takeSlot(frame, local);
  slotsOf(frame)[local] = slotFor(value);
  releaseOptional(old);
}

} // namespace pvjit::baseline
