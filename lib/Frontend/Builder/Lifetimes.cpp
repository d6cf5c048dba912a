#include "Lifetimes.h"

#include "Exits.h"
#include "Frontend/Calls/InlinedGenerators.h"
#include "Merging.h"

namespace pvjit::frontend {
namespace {

void orderAsDropped(llvm::MutableArrayRef<Value> operands, bytecode::Op op,
                    const bytecode::Behaviour &behaviour) {
  using bytecode::Op;
  bool isOperator = llvm::is_contained({Op::Binary, Op::InPlace, Op::GetItem}, op);
  if (!(isOperator ? behaviour.operatorsDropInReverse : behaviour.dropsInReverse))
    return;
  std::ranges::reverse(operands);
  // These instructions build a slice first, so both bounds die with it, in the slice's order.
  if (op == Op::SetSlice || (op == Op::GetSlice && !behaviour.operatorsDropInReverse))
    std::swap(operands[0], operands[1]);
}

/// A method is a pack of its receiver.
bool isOnlyRead(Value array) {
  return llvm::all_of(array.getUsers(), [](mlir::Operation *user) {
    return isa<py::ElementOp, py::StateOp>(user) ||
           (isa<py::PackOp>(user) && py::isLazy(user->getResult(0).getType(), LazyKind::Method) &&
            isOnlyRead(user->getResult(0)));
  });
}

/// Whether Python code could tell when an array in it dies. A temporary that has only been read,
/// and that no other variable has, cannot have been seen.
bool mayBeWatched(Emitter &emitter, Value value) {
  if (!emitter.decisions().arraysEscape || !py::holdsArray(value.getType()))
    return false;

  return !value.getDefiningOp<py::CollectOp>() || emitter.frames().count(value) > 1 ||
         value.getParentBlock() != emitter.ir().block() || !isOnlyRead(value);
}

bool mayFinalise(Emitter &emitter, Value value) {

  if (!py::holdsObject(value.getType()) || emitter.effects().isHeld(value) ||
      py::isBorrowedBox(value.getDefiningOp()) || emitter.frames().count(value) > 0)
    return false;
  if (auto pack = value.getDefiningOp<py::PackOp>())
    return llvm::any_of(pack.getFields(), [&](Value field) { return mayFinalise(emitter, field); });
  std::optional<Fact> fact = emitter.facts().about(value);
  return !fact || !(fact->unboxed || fact->type == emitter.host().builtinClass("str"));
}

bool endMayBeSeen(Emitter &emitter, Value value) {
  return py::holdsObject(value.getType()) || mayBeWatched(emitter, value);
}

} // namespace

void replaceTop(Emitter &emitter, unsigned count, Value result) {
  if (!emitter.ir().isReachable())
    return;
  SmallVector<Value> operands = emitter.frames().top(count);
  emitter.frames().edit().slots.pop_back_n(count);
  // Equal constants share one SSA value, but each result of an instruction is a distinct object.
  if (result)
    emitter.frames().push(result = emitter.ir().unshared(result));
  if (operands.size() > 1)
    orderAsDropped(operands, emitter.instruction().op, emitter.frame().code().behaviour);
  for (Value operand : operands)
    if (mayFinalise(emitter, operand) || isInlinedGenerator(operand))
      // What goes into a tuple lives on in it.
      if (auto pack = result ? result.getDefiningOp<py::PackOp>() : nullptr;
          !pack || !llvm::is_contained(pack.getFields(), operand))
        release(emitter, operand);
  finalise(emitter);
}

void release(Emitter &emitter, Value value) {
  if (isInlinedGenerator(value))
    closeGenerator(emitter, value);
  if (endMayBeSeen(emitter, value))
    emitter.create<py::KeepAliveOp>(value);
  auto array = dyn_cast<py::ArrayType>(value.getType());
  if (mayFinalise(emitter, value) ||
      (array && !array.getMayBeView() && mayBeWatched(emitter, value) &&
       !llvm::is_contained(flatten(emitter), value)))
    noteReplaced(emitter);
}

void noteReplaced(Emitter &emitter) {
  notePythonCode(emitter);
  emitter.effects().owe(Due::Finalisers);
}

void finalise(Emitter &emitter) {
  if (!emitter.effects().take(Due::Finalisers))
    return;
  if (emitter.progress().directFunction())
    emitter.decisions().add(emitter.decisions().framedFunctions,
                            *emitter.progress().directFunction());
  // The frames that a finaliser sees leave out unboxed values, so that those need not be kept in
  // memory.
  emitter.create<py::FinaliseOp>(stateWith(emitter, [&](Value value) {
    auto array = dyn_cast<py::ArrayType>(value.getType());
    bool isThere = array ? !array.getMayBeView()
                         : isa<py::KnownType, py::NoneType>(value.getType()) ||
                               llvm::any_of(py::alternativesOf(value.getType()),
                                            llvm::IsaPred<py::ObjectType>) ||
                               py::isLazy(value.getType(), LazyKind::Cell);
    return isThere ? value : emitter.ir().unbound();
  }));
}

void drop(Emitter &emitter, Value value) {
  release(emitter, value);
  finalise(emitter);
}

} // namespace pvjit::frontend
