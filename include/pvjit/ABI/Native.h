// What generated code and the runtime agree on.
#pragma once

#include "pvjit/ABI/ValueType.h"

namespace pvjit {

struct NativeContext;

/// What a native function keeps on the machine stack, so that its Python frames can be *shown*
/// while other code runs. Its words follow: the values that those frames have.
struct NativeFrame {
  NativeContext *context;
  /// These two are set while it is in a direct call.
  NativeFrame *caller;
  uint32_t site;
  uint32_t isShown;

  Word *words() { return reinterpret_cast<Word *>(this + 1); }
};

/// The first argument of all generated code, and of every helper that needs one.
struct NativeContext {
  void *const *objects;
  /// Not zero while a signal or another thread is waiting.
  const uint8_t *interruptFlag;
  /// The words of the globals and closure variables that were read at entry.
  const Word *captured;
  uintptr_t stackLimit;
  /// Frames that may still be entered before CPython would raise RecursionError.
  int64_t depthLeft;
  /// The thread's state while it runs without the GIL, else null.
  void *detached;
  /// The innermost function that is waiting for a direct call.
  NativeFrame *callers;
  /// How many of the frames are *held*: a traceback, a callee or a variable has their object.
  uint64_t heldCount;
  /// Not zero if Python code has written to the frames' variables, so that an exit is due.
  uint64_t hasFrameWrites;
  /// The objects of the numbers among the arguments and captured values, in order.
  void *const *numbers;
  /// Where a kernel on a thread leaves its copy of the NativeFrame's remembered variables.
  Word *remembered;
  /// The function that was entered, and the generator that is being resumed, if any.
  void *running;
  void *generator;
  /// Set only for standalone code, which calls it as it exits. It gives the context in which to
  /// take the exit, with the GIL, or null if the run is to be abandoned.
  NativeContext *(*awaken)(NativeContext *);
};

/// Returns a new reference, or null after an exit. Standalone code writes its result over its
/// arguments, and returns anything but null.
using NativeEntry = void *(*)(NativeContext * context, const Word *arguments);
constexpr llvm::StringLiteral entryName = "entry";
/// Generated code reaches a helper or a libm function by one of these and its name. LLVM knows
/// nothing of such names, so it cannot fold a call with another libm's rounding.
constexpr llvm::StringLiteral helperPrefix = "pvjit.";
constexpr llvm::StringLiteral libmPrefix = "libm.";

/// What is observed at an instruction.
enum class Channel : uint8_t { Operands, LoopEntry, Branch };
constexpr unsigned channelCount = 3;
constexpr unsigned probeOf(unsigned instruction, Channel channel) {
  return (instruction * channelCount) + unsigned(channel);
}
/// The rounding error of a fused `sum` stays below this, so that an exit can hand it to CPython.
constexpr double largestSumError = 0x1p900;

/// Stands for None among the bounds of a slice.
constexpr int64_t noBound = INT64_MIN;

/// What native code knows of the machine and of object layouts, in bytes.
struct Target {

  unsigned floatValueOffset = 16;
  unsigned tupleItemsOffset = 24;
  unsigned arrayDataOffset = 16;
  unsigned arrayShapeOffset = 32;
  unsigned arrayStridesOffset = 40;
  /// There is a fused multiply-add, and libm's pow is accurate enough for x**2 and x**0.5 to be
  /// guarded.
  bool guardedPowers = true;
  unsigned vectorBytes = 32;

  bool hasMaskRegisters() const { return vectorBytes == 64; }
};

/// The first entries of every table of objects.
enum WellKnownObject : ObjectId {
  /// Stands for the function being called, which may be any closure of the compiled code.
  RootFunctionId,
  NoneId,
  TrueId,
  FalseId,
  /// What an iterator gives at its end. On a frame's stack, it says that the frame is waiting for a
  /// special method, whose result is not yet that of the instruction.
  ExhaustedId,
  NotImplementedId,
  WellKnownCount,
};

struct FrameLayout {
  ObjectId function;
  unsigned instruction;
  unsigned localCount;
  unsigned stackCount;
};

/// How the runtime runs a whole-array operation: a block at a time, through a few stages that pass
/// values in registers. A register holds a block of elements or one scalar.
struct ElementPlan {
  struct Stage {
    /// A ufunc's loop, or nothing for the next generated function.
    std::optional<unsigned> loop;
    std::vector<unsigned> inputs;
  };

  /// The inputs, which are arrays and scalars, and then the output of each stage. The last is the
  /// value.
  std::vector<ValueType> registers;
  unsigned inputCount = 0;
  std::vector<Stage> stages;

  unsigned rank = 0;
  /// The order in which the axes are walked.
  Layout layout = Layout::C;
  Reduction reduction = Reduction::None;
  /// Nothing for all axes.
  std::optional<unsigned> axis;
  /// 0 if the result is a scalar.
  unsigned destinationRank = 0;
  /// Whether the stages do anything of which NumPy could warn.
  bool mayWarn = false;
  /// Whether the destination was made for this, so that nothing else can see it yet.
  bool isNew = false;
  /// Whether only the inputs could read the destination when CPython goes on from an exit.
  bool isUnread = false;
};

/// A generated stage. It is given its inputs and then its output.
using StageFunction = void (*)(char *const *registers, int64_t count);
/// Returns 0 if it gave up.
using ParallelKernel = int32_t (*)(NativeContext *context, const Word *inputs, int64_t begin,
                                   int64_t end);

/// A place where native code calls the runtime, and how to read the words that it passes.
struct Site {
  ExitReason reason = ExitReason::Error;
  /// Whether it is in the function that was entered, and not in one that was called directly.
  bool isInEntry = false;
  /// When native code can exit, if Python code has written to the variables of these frames.
  enum class Follow : uint8_t {
    Never,
    /// At once, since the innermost frame is waiting for a call's result.
    AfterCall,
    /// At the py.check_frames before the next instruction.
    AfterInstruction,
  };
  Follow follow = Follow::Never;
  bool awaitsCall() const { return follow == Follow::AfterCall; }
  /// Outermost first. All but the last are waiting for a call to return.
  std::vector<FrameLayout> frames;
  /// For each local and stack slot of each frame, an index into `values`, or -1 if it is empty.
  std::vector<int> slots;
  std::vector<ValueType> values;
  /// The frames of inlined generators that are not running. Their slots follow those of `frames`.
  std::vector<FrameLayout> waiting;
  /// Pairs of a mark's index in `values` and what it stands for. For a cell that is the index of
  /// its contents, or -1. For a generator it is the number of its frame, counting on into
  /// `waiting`.
  std::vector<int> marks;
  /// References that follow the values, for the runtime to release.
  unsigned ownedCount = 0;
  /// Where an exit finds each of those words. Constants and repeats are not passed.
  struct Source {
    enum Kind : uint8_t { Constant, Passed, InFrame };
    Kind kind = Constant;
    /// Among the site's constants, the words that are passed, or those of the NativeFrame.
    unsigned index = 0;
    Word constant = 0;
    auto operator<=>(const Source &) const = default;
  };
  std::vector<Source> sources;
  /// The function and instruction that failed, if the frames stand at an earlier one.
  std::optional<std::pair<ObjectId, unsigned>> blame;
  /// For py.observe: the function and its probe.
  std::optional<std::pair<ObjectId, unsigned>> probe;
  ElementPlan plan;
  /// The name of a ParallelKernel, which is compiled when it is first wanted.
  std::string kernel;
  /// The first word and the size of each remembered variable, which that kernel may write.
  std::vector<std::pair<unsigned, unsigned>> remembered;
};

/// The first word of a remembered variable that such a kernel has left alone.
constexpr Word notRemembered = ~Word(0);

} // namespace pvjit
