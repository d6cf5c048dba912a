// The frontend interprets bytecode over SSA values, so that every op is typed when it is made and a
// callee is inlined by interpreting it. Types that meet at a loop header are guessed; a wrong guess
// widens them in `Lessons`, and the module is built again.
#pragma once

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
};

/// What one round leaves for the next.
struct Lessons {
  /// By inlining context. Null for a slot that the loop does not change.
  std::map<std::vector<unsigned>, SmallVector<Type>> loopTypes;
  /// Integer operators whose exact result is masked or reduced afterwards.
  std::set<SiteKey> wideSites;
  std::map<ObjectId, DirectFunction> directFunctions;
  /// Recursive functions that run Python code, and so need real frames.
  std::set<ObjectId> dispatchedFunctions;
  /// Functions with a call that may turn out to be `locals()` or its kin.
  std::set<ObjectId> observedFunctions;
  /// An array may have reached Python code, which can tell when it dies.
  bool arraysEscape = false;
  /// This round relied on something that has since been revised.
  bool outdated = false;
};

struct Frame {
  ObjectId function;
  const FunctionInfo *info;
  unsigned instruction = 0;
  /// Locals, then the stack.
  SmallVector<Value, 16> slots;

  const bytecode::Code &code() const { return *info->code; }
  unsigned localCount() const { return code().raw.localCount; }
};

/// The abstract state at one point of one path.
struct Path {
  SmallVector<Frame, 2> frames;
  /// Python code may have run since the assumptions were last checked.
  bool dirty = false;
  bool checkedRecursion = false;
};

/// A path that is waiting for its branch. `block` has no terminator yet.
struct Edge {
  mlir::Block *block;
  Path path;
};

class Emitter {
public:
  Emitter(mlir::func::FuncOp function, Host &host, Lessons &lessons, Findings &findings);

  Host &host;
  Lessons &lessons;
  Findings &findings;
  mlir::ImplicitLocOpBuilder builder;
  Path path;
  /// Set while building a DirectFunction.
  std::optional<ObjectId> directFunction;
  std::set<ObjectId> directCallees;
  unsigned inlinedInstructions = 0;
  unsigned allocationSites = 0;
  /// Where each integer operator that can grow came from.
  llvm::DenseMap<mlir::Operation *, SiteKey> intSites;

  template <typename Op, typename... Arguments>
  Op create(Arguments &&...arguments) {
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
  bool inLoop();
  /// Whether NumPy's warnings must be given here.
  bool isPrecise();
  void remark(Remark::Kind kind, std::string text);
  /// Adds `key` to one of the lessons, and if it is new asks for another round.
  template <typename Set>
  void learn(Set &set, const typename Set::value_type &key) {
    lessons.outdated |= set.insert(key).second;
  }

  // The stack. An instruction's operands stay on it until nothing more can exit.
  Value peek(unsigned depth = 0) { return frame().slots.end()[-1 - int(depth)]; }
  SmallVector<Value> top(unsigned count);
  void push(Value value);
  Value pop();
  void replaceTop(unsigned count, Value result);
  /// Marks where CPython would drop its reference to a value that has left its slot.
  void drop(Value value);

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

  // Composites.
  Value tuple(ArrayRef<Value> fields);
  Value lazy(LazyKind kind, int64_t detail, ArrayRef<Value> fields);
  Value field(Value composite, unsigned index);
  SmallVector<Value> fields(Value composite);
  Value select(Value condition, Value ifTrue, Value ifFalse);
  Value logicalNot(Value condition);

  // Exits.
  Value state();
  void guard(Value condition, ExitReason reason);
  void exit(ExitReason reason);
  bool isReachable() { return builder.getInsertionBlock() != nullptr; }
  /// Must precede whatever relies on a global, a callee or an array's header.
  void recheckAssumptions();
  void forgetDeadLocals();

  // Objects.
  Value box(Value value);
  /// Allocates a tuple or view, and makes every slot that held it hold the allocated one.
  Value materialize(Value value);
  /// Boxes an iterator, which cannot stay lazy once two places may advance it.
  Value shareable(Value value);
  Value coerce(Value value, Type type);
  Value invoke(Helper helper, ArrayRef<Value> inputs, int detail = 0);
  Value invokePure(Helper helper, ArrayRef<Value> inputs, int detail = 0);
  /// Unboxes an object whose type is certain.
  Value unbox(Value object, Type type);
  Value unboxOrExit(Value object, Type type, ExitReason reason = ExitReason::Type);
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
  /// The slots of all frames, with an unboxed iterator as its two fields.
  SmallVector<Value> flatten();
  void unflatten(ArrayRef<Value> values);
  /// Allocates what is held both by a slot that is about to become a block argument and by another.
  void materializeShared(llvm::function_ref<bool(size_t)> isArgument);

  /// Completes the ops that need to know the whole function.
  void finish();

private:
  Value constant(Type type, mlir::Attribute value);
  bool mayBeWatched(Value value);
  bool keepsDeadLocal(const Frame &owner, Value value);
  void forgetState();

  mlir::func::FuncOp function;
  llvm::DenseMap<std::pair<Type, mlir::Attribute>, Value> constants;
  std::map<unsigned, Value> capturedValues;
  Value currentState;
  /// What the current instruction has allocated, for operands that it read before doing so.
  llvm::DenseMap<Value, Value> materialized;
};

std::optional<ObjectId> knownObject(Value value);
std::optional<bool> constantBool(Value value);
/// Whether Python code could tell two boxings of it apart.
bool hasIdentity(Type type);

} // namespace pvjit::frontend
