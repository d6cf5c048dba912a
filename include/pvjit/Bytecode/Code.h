// A function's bytecode in a form that is the same for every CPython version.
#pragma once

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"
#include <optional>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace pvjit::bytecode {

/// A source range, with -1 for what is not known.
struct Position {
  int line = -1;
  int endLine = -1;
  int column = -1;
  int endColumn = -1;
};

/// The parts of a code object that describe its instructions.
struct RawCode {
  /// The minor version of CPython 3.
  int version = 0;
  std::string bytes;
  std::string exceptionTable;
  /// One for each two-byte unit.
  std::vector<Position> positions;
  int firstLine = 0;
  /// Locals, cells and free variables.
  unsigned localCount = 0;
  /// CPython's own PyCompile_OpcodeStackEffectWithJump.
  int (*stackEffect)(int opcode, int argument, int jump) = nullptr;
  /// For a generator's trampoline, the constant that it calls wherever it resumes.
  std::optional<unsigned> shim;
};

enum class Op : uint8_t {
  Unsupported,
  Nop,
  // Stack and variables.
  Pop,
  Copy,
  Swap,
  PushNull,
  LoadConst,
  LoadLocal,
  TakeLocal,
  StoreLocal,
  DeleteLocal,
  LoadGlobal,
  StoreGlobal,
  DeleteGlobal,
  MakeCell,
  LoadCell,
  LoadDeref,
  StoreDeref,
  DeleteDeref,
  // Operators.
  Unary,
  Not,
  ToBool,
  Binary,
  InPlace,
  Compare,
  Is,
  Contains,
  GetItem,
  SetItem,
  DelItem,
  GetSlice,
  SetSlice,
  GetAttr,
  SetAttr,
  DelAttr,
  GetSuperAttr,
  // Displays.
  BuildTuple,
  BuildList,
  BuildSet,
  BuildDict,
  BuildKeyedDict,
  BuildSlice,
  BuildString,
  ListAppend,
  ListExtend,
  ListToTuple,
  SetAdd,
  SetUpdate,
  DictAdd,
  DictUpdate,
  DictMerge,
  Format,
  Convert,
  Unpack,
  UnpackStar,
  // Functions.
  Call,
  CallUnpacked,
  MakeFunction,
  SetFunctionAttribute,
  // Control.
  GetIter,
  ForIter,
  Jump,
  JumpIfTrue,
  JumpIfFalse,
  JumpIfNone,
  JumpIfNotNone,
  JumpIfTrueOrPop,
  JumpIfFalseOrPop,
  Return,
  ReturnConst,
  // Exceptions.
  Raise,
  Reraise,
  PushException,
  PopException,
  MatchException,
  EnterWith,
  GetSpecial,
  // Generators.
  ReturnGenerator,
  Yield,
  Send,
  EndSend,
  // Patterns.
  GetLength,
  MatchFlag,
  MatchClass,
  /// Rare enough for CPython to run on its own, while the frame stays native.
  Step,
  /// The same, for one that leaves its inputs where they are.
  StepAbove,
};

/// Where a load of something to call puts the NULL that goes with it.
enum class NullSlot : uint8_t { None, Below, Above };

/// The bits of Op::Format's argument.
constexpr int formatConversionMask = 3;
constexpr int formatHasSpec = 4;
/// Op::LoadConst's arguments for what is not among the code's own constants.
constexpr int firstSmallInt = 1 << 24, firstCommonConstant = 1 << 25;
/// Op::MatchFlag's arguments, which are bits of tp_flags.
constexpr int sequenceFlag = 1 << 5, mappingFlag = 1 << 6;

/// For a step, the usual case that the runtime can do without a frame of CPython's.
enum class Shortcut : uint8_t { None, MatchKeys, Delegate, Awaitable, AsyncNext, AsyncItem };

struct Instruction {
  Op op = Op::Unsupported;
  int argument = 0;
  NullSlot nullSlot = NullSlot::None;
  /// Call: the constant that holds the keywords' names. Compare: 1 to convert the result to bool.
  /// Send: 1 if its end leaves the receiver on the stack.
  int extra = -1;
  /// Instruction indices, or -1.
  int target = -1;
  int handler = -1;
  /// What the handler keeps of the stack, and whether it is also given this instruction's offset.
  unsigned handlerDepth = 0;
  bool handlerTakesOffset = false;
  bool fallsThrough = true;
  /// For one that CPython can run on its own: how many values it takes, and how many it leaves.
  uint8_t inputs = 0;
  uint8_t outputs = 0;
  Shortcut shortcut = Shortcut::None;
  /// The byte offset at which CPython resumes it, and that of the unit that does its work.
  unsigned offset = 0;
  unsigned workOffset = 0;
  int line = 0;
  /// The construct, for people, if it is not compiled.
  llvm::StringRef construct;
};

struct Block {
  unsigned begin = 0;
  unsigned end = 0;
  std::vector<unsigned> successors;
  std::vector<unsigned> handlers;
  /// If this is a loop header, the blocks of its loop.
  llvm::BitVector loop;
  unsigned loopDepth = 0;

  bool isLoopHeader() const { return loop.any(); }
  bool inLoop() const { return loopDepth > 0; }
};

/// Which items `sum` adds to a float with a correction for rounding.
enum class Compensation : uint8_t { None, Floats, FloatsAndInts };

/// Where the same instructions do something else in another version.
struct Behaviour {
  /// An instruction lets go of its operands, and a frame of its locals, from the last to the first.
  bool dropsInReverse = false;
  /// Except for the two operands of an operator or a subscript that is read.
  bool operatorsDropInReverse = false;
  /// A generator that is dropped in mid-run lets go of its stack before its locals.
  bool unwindsOnClose = false;
  Compensation compensation = Compensation::None;
  /// A real operand is not made complex first, and an infinity is recovered from a pair of NaNs.
  bool hasC99Complex = false;
  /// The offset that a handler is given is no object, so NULL stands for it.
  bool tagsHandlerOffsets = false;
  /// A second slot is for the index into a sequence. Here it is NULL, above a real iterator.
  unsigned iteratorSlots = 1;
};

struct Code {
  RawCode raw;
  std::vector<Instruction> instructions;
  std::vector<Block> blocks;
  std::vector<unsigned> blockOf;
  /// Reachable blocks, each after all its predecessors except those that loop back to it.
  std::vector<unsigned> order;
  /// For each instruction, the locals that may be read before they are next written.
  std::vector<llvm::BitVector> liveLocals;

  /// The instructions before this one set the frame up.
  unsigned firstResumable = 0;

  /// For a generator, the depth of the stack at each instruction where it may be resumed.
  std::map<unsigned, unsigned> resumePoints;

  /// For a generator's trampoline, the offset of a pad that leads to each instruction. Two more
  /// follow, which return and raise the top of the stack.
  std::vector<unsigned> landingPads;
  /// The variables that have one cell from the prologue on.
  llvm::BitVector lastingCells;
  Behaviour behaviour;

  bool hasLoop() const;
  /// Whether any instruction stores to the local, or empties it.
  bool rebinds(unsigned local) const;
  /// Whether it keeps its first value to the end of the call.
  bool isBoundOnce(unsigned local, bool isParameter) const;
  /// The instruction that has this byte.
  unsigned instructionAt(unsigned offset) const;
  /// Whether it comes before the generator has been made.
  bool precedesGenerator(unsigned instruction) const {
    return !resumePoints.empty() && instruction < resumePoints.begin()->first;
  }
  /// Whether the loop that this instruction starts has a `yield`.
  bool yieldsInLoopAfter(unsigned getIter) const;
  bool startsLoopAfter(unsigned getIter) const;
};

/// A construct that CPython has to run.
struct UnsupportedFeature {
  int line;
  std::string reason;

  bool operator==(const UnsupportedFeature &) const = default;
};

llvm::Expected<Code> decode(RawCode raw);
std::vector<UnsupportedFeature> unsupportedFeatures(const Code &code);
/// Whether the rest of this instruction's line and block only builds an exception and raises it.
bool leadsToRaise(const Code &code, unsigned instruction);

} // namespace pvjit::bytecode
