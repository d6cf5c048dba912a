// The frontend interprets bytecode over SSA values, so that every op is typed when it is made and a
// callee is inlined by interpreting it. Types that meet at a loop header are guessed; a wrong guess
// widens them in `Decisions`, and the module is built again.
#pragma once

#include "Identity.h"
#include "pvjit/Dialect/TypeRules.h"
#include "pvjit/Frontend/Host.h"
#include "pvjit/Frontend/Translation.h"

#include <map>

namespace pvjit::frontend {

using llvm::ArrayRef;
using llvm::cast;
using llvm::dyn_cast;
using llvm::isa;
using llvm::SmallVector;
using mlir::Type;
using mlir::Value;

using SiteKey = std::pair<ObjectId, unsigned>;

/// A recursive function that is called directly instead of being inlined.
struct DirectFunction {
  SmallVector<Type> parameters;
  /// Null until some path is seen to return.
  Type result;
  /// For each number among the parameters and in the result, the carrier of its origin, or null.
  SmallVector<Type> parameterOrigins, resultOrigins;

  /// The parameters, and then those carriers.
  SmallVector<Type> allParameters() const;
  /// The result, in a lazy `Identified` if it has carriers.
  Type wholeResult(mlir::MLIRContext *context) const;
  bool takesArguments(const FunctionInfo &info) const;
};

/// What changes in a loop.
struct LoopTypes {
  /// Null for a slot that does not.
  SmallVector<Type> slots;
  /// By slot and by number within that, the carrier of its origin.
  std::map<std::pair<size_t, size_t>, Type> origins;
};

/// What one round leaves for the next.
struct Decisions {
  /// By inlining context.
  std::map<std::vector<unsigned>, LoopTypes> loopTypes;
  /// Integer operators whose exact result is masked or reduced afterwards.
  std::set<SiteKey> wideSites;
  std::map<ObjectId, DirectFunction> directFunctions;
  /// Directly called functions that may run Python code, which then has to see their callers'
  /// frames.
  std::set<ObjectId> framedFunctions;
  /// Functions whose frames a callee may have kept by the time that they return or yield.
  std::set<ObjectId> holdableFunctions;
  /// Where a number has to be boxed before it is passed on, and the direct functions whose callers
  /// have to do so.
  std::set<SiteKey> identifyingSites;
  std::set<ObjectId> boxingFunctions;
  /// A token does there instead of an object, unless some address has to become a reference.
  bool hasTokens = false, ownsAddresses = false, boxesToShare = false;
  /// Variables that cannot be remembered, by their function and number.
  std::set<SiteKey> carriedLocals;
  /// What has turned out to escape, and is therefore allocated where it is made: functions by their
  /// prototype, cells by their function and variable, and generators by the call that makes them.
  std::set<ObjectId> escapingFunctions;
  std::set<SiteKey> escapingCells, escapingGenerators;
  /// An array may have reached Python code, which can tell when it dies.
  bool arraysEscape = false;
  /// This round relied on something that has since been revised.
  bool outdated = false;

  size_t escapeCount() const {
    return escapingFunctions.size() + escapingCells.size() + escapingGenerators.size() +
           carriedLocals.size();
  }
};

struct Frame {
  ObjectId function;
  const FunctionInfo *info;
  unsigned instruction = 0;
  /// Locals, then the stack.
  SmallVector<Value, 16> slots;
  /// The marks of the variables whose cells are not allocated. Their slots hold the contents.
  SmallVector<std::pair<unsigned, Value>, 1> bareCells;
  /// If it is an inlined generator's, its mark and the call that made it.
  Value generator;
  SiteKey origin;

  const bytecode::Code &code() const { return *info->code; }
  unsigned localCount() const { return code().raw.localCount; }
};

/// What is known of an object.
struct Fact {
  ObjectId type = 0;
  /// Python code could give it another class.
  bool isMutable = false;
  /// Its native form, if it is a number.
  Value unboxed;

  bool operator==(const Fact &) const = default;
};

/// What unwinding needs of the code that is walking a frame.
class FrameWalker {
public:
  virtual ~FrameWalker() = default;
  virtual void leaveLoops() = 0;
  virtual void jump(unsigned instruction) = 0;
};

/// The abstract state at one point of one path.
struct Path {
  SmallVector<Frame, 2> frames;
  /// Those of inlined generators that are not running, in the order in which they were made.
  SmallVector<Frame, 0> waiting;
  /// Python code may have run since the assumptions were last checked.
  bool dirty = false;
  bool checkedRecursion = false;
  /// A probe has been passed since the last loop header.
  bool isObserving = false;
  /// A state since which nothing has happened that Python could see. Guesses exit to it, so that
  /// many share one exit.
  Value checkpoint;
  /// Objects read from others since the last effect, which therefore still hold them.
  SmallVector<Value, 4> held;
  llvm::SmallDenseMap<Value, Fact> facts;
  /// What the current instruction has allocated, for operands that it read before doing so.
  llvm::SmallDenseMap<Value, Value> materialized;
  /// The origins that numbers have got since they were made, and those that loops keep alive.
  llvm::SmallDenseMap<Value, Value> origins;
  SmallVector<Value, 2> pins;
  /// For each loop around this point, a number that differs on each of its turns.
  SmallVector<Value, 2> turns;
  /// Something has been released whose finaliser may be waiting.
  bool mayHaveFinalisers = false;

  auto allFrames() { return llvm::concat<Frame>(waiting, frames); }
};

/// A path that is waiting for its branch. `block` has no terminator yet.
struct Edge {
  mlir::Block *block;
  Path path;
};

class Emitter {
public:
  Emitter(mlir::func::FuncOp function, Host &host, Decisions &decisions, Findings &findings);

  Host &host;
  Decisions &decisions;
  Findings &findings;
  mlir::ImplicitLocOpBuilder builder;
  Path path;
  Identity identity{*this};
  /// Set while building a DirectFunction.
  std::optional<ObjectId> directFunction;
  std::set<ObjectId> directCallees;
  unsigned inlinedInstructions = 0;
  std::set<ObjectId> inlinedFunctions;
  /// One for each frame.
  SmallVector<FrameWalker *> walkers;
  /// A generator's blocks are walked once from each place where it resumes. This is that block.
  unsigned pass = 0;
  /// The current instruction has seldom run, as far as is known.
  bool isCold = false;
  unsigned allocationSites = 0, rememberedVariables = 0, tokenSites = 0;
  /// How many operations have been left to code that may be Python's.
  unsigned callsOut = 0;
  /// Those, and the direct calls of functions that have some.
  unsigned fallibleCalls = 0;
  /// Where each integer operator that can grow came from.
  llvm::DenseMap<mlir::Operation *, SiteKey> intSites;

  template <typename Op, typename... Arguments>
  Op create(Arguments &&...arguments) {
    if constexpr (Op::template hasTrait<py::Observable>() || std::is_same_v<Op, py::PollOp>)
      noteEffect();
    return Op::create(builder, std::forward<Arguments>(arguments)...);
  }
  template <typename T, typename... Arguments>
  T type(Arguments &&...arguments) {
    return T::get(builder.getContext(), std::forward<Arguments>(arguments)...);
  }

  // The current frame.
  Frame &frame() { return path.frames.back(); }
  void moveTo(unsigned instruction);
  const bytecode::Instruction &instruction();
  SiteKey site() { return {frame().function, frame().instruction}; }
  Feedback::Generality generality();
  bool isGeneric() { return generality() == Feedback::Generic; }
  /// Whether a form that exits on a bad index or a missing attribute would be wrong for this site.
  bool expectsFailure();
  bool inLoop();
  /// Whether NumPy's warnings must be given here.
  bool isPrecise();
  void remark(Remark::Kind kind, std::string text);
  /// Adds `key` to one of the decisions, and if it is new asks for another round.
  template <typename Set>
  void learn(Set &set, const typename Set::value_type &key) {
    decisions.outdated |= set.insert(key).second;
  }

  // The stack. An instruction's operands stay on it until nothing more can exit.
  Value peek(unsigned depth = 0) { return frame().slots.end()[-1 - int(depth)]; }
  SmallVector<Value> top(unsigned count);
  void push(Value value);
  Value pop();
  void replaceTop(unsigned count, Value result);
  void replaceSlot(size_t slot, Value value) { replaceSlot(frame(), slot, value); }
  void replaceSlot(Frame &owner, size_t slot, Value value) {
    owner.slots[slot] = value;
    forgetState();
  }
  /// Marks where CPython would drop its reference to a value that has left its slot.
  void drop(Value value);
  /// The same, leaving any finaliser to the next call of `finalise`.
  void release(Value value);
  /// Follows a change to an object that may have dropped another.
  void noteReplaced();
  void finalise();

  // Constants.
  Value singleton(Type type) { return constant(type, nullptr); }
  Value unbound() { return singleton(type<py::UnboundType>()); }
  Value none() { return singleton(type<py::NoneType>()); }
  Value boolean(bool value) { return constant(builder.getI1Type(), builder.getBoolAttr(value)); }
  Value integer(int64_t value) { return integer(llvm::APInt(64, value, /*isSigned=*/true)); }
  Value integer(const llvm::APInt &value);
  Value real(double value);
  Value known(ObjectId object) { return singleton(type<py::KnownType>(object)); }
  /// The native form of an object that does not change.
  Value valueOf(ObjectId object);
  Value captured(const Binding &binding);
  /// Tells a value that is given at entry where its numbers begin among the context's.
  void noteArgument(Value value, unsigned firstNumber);

  // Composites.
  Value tuple(ArrayRef<Value> fields);
  Value lazy(LazyKind kind, int64_t detail, ArrayRef<Value> fields);
  /// A new stand-in for a cell or a generator.
  Value mark(LazyKind kind) {
    return singleton(type<py::LazyType>(kind, ++marks, ArrayRef<Type>()));
  }
  Value field(Value composite, unsigned index);
  SmallVector<Value> fields(Value composite);
  Value select(Value condition, Value ifTrue, Value ifFalse);
  /// The same where Python chooses between objects, so that numbers keep their identity.
  Value pick(Value condition, Value ifTrue, Value ifFalse);
  Value logicalNot(Value condition);

  // Exits.
  Value state();
  /// Must follow any change to the frames that does not go through this class.
  void forgetState();
  void guard(Value condition, ExitReason reason);
  void exit(ExitReason reason);
  bool isReachable() { return builder.getInsertionBlock() != nullptr; }
  /// Must precede whatever relies on a global, a callee or an array's header.
  void recheckAssumptions();

  /// Python code may have run.
  void disturb();
  void forgetWhatMayChange();
  Value checkpoint();
  /// Exits unless a guess holds, and has the site's probe note `inputs`.
  void expect(Value condition, ArrayRef<Value> inputs = {}, Channel channel = Channel::Operands);
  void observe(ArrayRef<Value> inputs, Channel channel = Channel::Operands);
  /// Follows a call that gave `result`: if a frame has a handler, a failure goes there.
  void catchFailure(Value result, bool always = false);

  // Objects.
  Value box(Value value);
  /// Allocates a tuple or view, and makes every slot that held it hold the allocated one.
  Value materialize(Value value);
  /// Boxes an iterator, which cannot stay lazy once two places may advance it.
  Value shareable(Value value);
  /// The same for a value that may outlive the frame, whose cells a function may have.
  Value outliving(Value value);
  Value coerce(Value value, Type type);
  Value invoke(Helper helper, ArrayRef<Value> inputs, int detail = 0);
  /// Calls the first input with the others, which replace the top `operandCount` slots.
  Value invokeTaking(ArrayRef<Value> inputs, bool hasNames, unsigned operandCount);
  Value invokePure(Helper helper, ArrayRef<Value> inputs, int detail = 0);
  /// Primitives. A null `result` means none, and one that may be unbound a pointer that may be
  /// null. Inputs are objects and numbers of at most 64 bits.
  Value read(llvm::StringRef symbol, Type result, ArrayRef<Value> inputs);
  Value make(llvm::StringRef symbol, Type result, ArrayRef<Value> inputs, bool takes = false);
  Value act(llvm::StringRef symbol, Type result, ArrayRef<Value> inputs, bool takes = false);
  /// One that may run Python code or raise. It boxes its inputs.
  Value actOrRaise(llvm::StringRef symbol, Type result, ArrayRef<Value> inputs);
  Value test(llvm::StringRef symbol, ArrayRef<Value> inputs) {
    return read(symbol, builder.getI1Type(), inputs);
  }
  Value isSame(Value object, ObjectId other) {
    return create<py::SameOp>(box(object), box(known(other)));
  }
  Type objectType() { return type<py::ObjectType>(); }
  Type sizeType() { return type<py::IntType>(IntBound{60, false}); }
  /// The value's class, if that is certain.
  std::optional<ObjectId> classOf(Value value);
  bool hasClass(Value value, llvm::StringRef builtin) {
    return classOf(value) == host.builtinClass(builtin);
  }
  Value withClass(Value object, ObjectId type);
  Value withClass(Value object, llvm::StringRef builtin) {
    return withClass(object, host.builtinClass(builtin));
  }
  /// Makes every slot that holds one value hold another.
  void replaceEverywhere(Value from, Value to);
  /// Unboxes an object whose type is certain.
  Value unbox(Value object, Type type);

  /// Whether the dispatcher has already found that this object has no native form.
  bool isSettledObject(Value value);

  // Control flow.
  mlir::Block *newBlock();
  Edge suspend();
  void resume(Edge edge);
  /// Leaves the builder on the true side, and returns the false side.
  Edge branch(Value condition);
  void merge(llvm::MutableArrayRef<Edge> edges);
  /// Runs `body` for each combination of the alternatives of any unions among `values`, and merges
  /// the results. Returns null if every path exited.
  Value split(ArrayRef<Value> values, llvm::function_ref<Value(ArrayRef<Value>)> body);
  /// Runs `body` with the slot holding each of its alternatives, if it may be unbound.
  void splitUnbound(size_t slot, llvm::function_ref<void()> body);
  /// Runs one of the two, and merges their frames.
  void choose(Value condition, llvm::function_ref<void()> ifTrue,
              llvm::function_ref<void()> ifFalse);
  /// The slots of all frames, with an unboxed iterator as its two fields.
  SmallVector<Value> flatten();
  void unflatten(ArrayRef<Value> values);
  /// For each of those values, whether it is a variable's that nothing reads again.
  llvm::BitVector deadSlots();
  /// Allocates what is held both by a slot that is about to become a block argument and by another.
  void materializeShared(llvm::function_ref<bool(size_t)> isArgument);

  /// Completes the ops that need to know the whole function.
  void finish();

  /// Whether Python code could tell when it dies.
  bool endMayBeSeen(Value value);

  // DeadLocals.cpp
  bool isDead(const Frame &owner, unsigned local);
  /// What is in the other slots.
  SmallVector<Value> liveValues();
  bool mayRemember(const Frame &owner, unsigned local);
  void remember(Frame &owner, unsigned local);
  /// Where it is remembered on another path. If it cannot be, the next round does without.
  void rememberOrCarry(Frame &owner, unsigned local);
  void rememberIfMany();

private:
  Value constant(Type type, mlir::Attribute value);
  bool mayBeWatched(Value value);
  bool outlasts(Value array, const Frame &owner);
  void rememberWhatDiffers(llvm::MutableArrayRef<Edge> edges);
  /// A state of the present frames, with what `shown` gives for each value.
  Value stateWith(llvm::function_ref<Value(Value)> shown);
  /// Gives up on this round, and stands in for an object that the next will allocate.
  Value escape(Value value);

  void noteEffect();
  bool mayFinalise(Value value);
  void beforePythonCode(ArrayRef<Value> inputs);

  mlir::func::FuncOp function;
  llvm::DenseMap<std::pair<Type, mlir::Attribute>, Value> constants;
  std::map<unsigned, Value> capturedValues;
  Value currentState;
  int64_t marks = 0;
  std::map<ObjectId, Value> numbers;
  std::map<std::tuple<ObjectId, int64_t, unsigned>, unsigned> variables;
};

std::optional<ObjectId> knownObject(Value value);
std::optional<bool> constantBool(Value value);
/// Whether Python code could tell two boxings of it apart.
bool hasIdentity(Type type);
inline bool isObject(Value value) { return isa<py::ObjectType>(value.getType()); }
inline bool isRemembered(Value value) { return py::isLazy(value.getType(), LazyKind::Remembered); }
inline bool isBareFunction(Value value) { return py::isLazy(value.getType(), LazyKind::Function); }
inline bool isInlinedGenerator(Value value) {
  return py::isLazy(value.getType(), LazyKind::Generator);
}
inline bool holdsMark(Value value, Value mark) {
  return py::anyPart(value.getType(), [&](Type part) { return part == mark.getType(); });
}
inline int64_t detailOf(Value lazy) { return cast<py::LazyType>(lazy.getType()).getDetail(); }
inline bool isVirtual(Value value) { return py::isLazy(value.getType(), LazyKind::Instance); }

} // namespace pvjit::frontend
