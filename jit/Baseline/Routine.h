// All that the baseline tier knows of one code object. It lives among the code's extras, so there
// is one for the process, and it goes when the code does.
#pragma once

#include "Access.h"
#include "CodeSpace.h"

#include "pvjit/Jit/Tiering/Policy.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/ilist_node.h"

#include <list>

namespace pvjit::baseline {

/// A value on the stack as native code has it, which is not always a reference in its slot.
struct Operand {
  enum Place : uint8_t { InSlot, InAccumulator, InLocal, Constant, InFlags };
  enum Form : uint8_t { Owned, Borrowed, Null, Int, Float, Bool };
  Place place = InSlot;
  Form form = Owned;
  /// Its slot, for an exit.
  uint16_t height = 0;
  uint16_t local = 0;
  /// It is known not to be null.
  bool isObject = false;
  /// It is borrowed from something that outlives the frame.
  bool isLasting = false;
  /// Its object if that is known, also once it has another place.
  PyObject *constant = nullptr;

  bool isSettled() const { return place == InSlot && (form == Owned || form == Null); }
};

/// A way out of native code, to the evaluator.
struct Exit {
  enum Kind : uint8_t { FailedGuess, Planned, Turn };
  uint32_t step;
  /// The operands that are not settled, among the routine's.
  uint32_t firstOperand;
  uint16_t operandCount;
  uint8_t failures = 0;
  Kind kind;
};

/// One way in which an attribute has been found.
struct Case {
  Access access;
  /// If it was in the instance's dict.
  DictEntry entry;
  /// It was the instance's own, and not its class's.
  bool isOwn = false;

  bool isFor(const Case &other) const {
    return access.version == other.access.version && access.ownVersion == other.access.ownVersion &&
           entry == other.entry && isOwn == other.isOwn;
  }
};

/// The operands of a call: the slot of the first, and how many arguments follow the first two.
struct CallSite {
  uint32_t unit;
  uint16_t height, count;
};

using Cases = llvm::SmallVector<Case, 1>;
/// Where dicts have no watchers, those of the globals and builtins when a constant was last found.
using DictVersions = std::array<uint64_t, 2>;

/// What a routine has once it is warm.
struct Body {
  std::vector<Step> steps;
  /// For each unit, the step that has it.
  std::vector<uint16_t> stepAtUnit;
  /// For the steps on attributes.
  std::vector<Cases> cases;
  std::list<DictVersions> dictVersions;

  /// Retired code stays, with its exits, since a frame may be waiting in it.
  std::vector<CodeBlock> blocks;
  std::vector<Exit> exits;
  std::vector<Operand> operands;
  /// Places that can be overwritten with an exit, and the first that is not yet.
  std::vector<std::pair<uint8_t *, uint32_t>> patchPoints;
  size_t firstUnpatched = 0;
  /// By the unit of a step, the code with which CPython runs it alone.
  llvm::DenseMap<unsigned, Ref> alone;

  unsigned stepsRun = 0, compilations = 0;
  /// What the evaluator has done since the last compilation, in steps.
  uint64_t slowSteps = 0;
  bool hasLearnt = true;
  /// Its last block has not been retired.
  bool isCompiled = false;

  tiering::Spot spot;
  /// Entries to native code, while there is an accountant. Those to loops are by line.
  uint64_t calls = 0;
  std::map<int, uint64_t> loopEntries;
};

struct Routine : llvm::ilist_node<Routine> {
  static constexpr uint32_t noEntry = 1U << 31;

  explicit Routine(PyCodeObject *code);
  Routine(const Routine &) = delete;
  Routine &operator=(const Routine &) = delete;
  ~Routine();

  /// Decodes it, if that has not been done. False if CPython has to run it.
  bool prepare();
  Cases &casesOf(Step &step);
  /// Null unless a plain call does its work at that unit.
  const CallSite *callAt(unsigned unit);
  /// The header of that loop.
  const Step &outermostLoopAround(const Step &step) const;
  unsigned indexOf(const Step &step) const { return &step - body->steps.data(); }
  /// The step at which a frame of its code stands.
  Step &stepOf(Frame *frame) const {
    return body->steps[body->stepAtUnit[*positionOf(frame) - _PyCode_CODE(code)]];
  }
  bool isFor(Frame *frame) const {
    return frame->f_globals == globals && frame->f_builtins == builtins;
  }
  /// Sends all frames that are in its native code to the evaluator, as soon as they go on.
  void retire();

  // Native code reads these.
  /// For a call from native code that has pushed a frame and filled `arity` parameters.
  const void *entry = nullptr;
  uint32_t arity = noEntry;
  /// For a frame that has been pushed and linked, or null.
  const void *start = nullptr;
  /// Those that its native code is for. They are not kept alive.
  PyObject *globals = nullptr, *builtins = nullptr;
  /// Calls and turns of loops that are left before the tiering policy is asked.
  int32_t countdown = 0;
  uint32_t frameBytes, localCount;
  size_t frameSlots() const { return frameBytes / sizeof(PyObject *); }

  /// For a generator, where one was last resumed, and the step there.
  const _Py_CODEUNIT *resumedAt = nullptr;
  Step *resumedStep = nullptr;

  PyCodeObject *const code;
  /// Those of the first 64 locals that it stores to or deletes, as bits.
  uint64_t rebound = 0;
  bool isRefused = false;
  std::unique_ptr<Body> body;
  /// In order, once `callAt` has been asked.
  std::optional<std::vector<CallSite>> calls;
};

extern Py_ssize_t routineIndex;
/// If it is set, entries to native code are counted, and it is shown each routine that dies.
inline void (*accountant)(Routine &) = nullptr;

/// Null if its code has not run since the baseline started.
inline Routine *routineOf(PyCodeObject *code) {
  auto *extras = static_cast<cpython::CodeExtras *>(code->co_extra);
  return extras && extras->count > routineIndex
             ? static_cast<Routine *>(extras->items[routineIndex])
             : nullptr;
}

/// False if code objects have no room for routines.
bool startRegistry();
/// Null if there is no memory.
Routine *addRoutine(PyCodeObject *code, PyObject *globals);
void forEachRoutine(llvm::function_ref<void(Routine &)> visit);

} // namespace pvjit::baseline
