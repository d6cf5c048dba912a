#include "Kernel.h"

#include "pvjit/Analysis/Loop.h"
#include "pvjit/Transforms/Passes.h"

using namespace mlir;

namespace pvjit {

namespace {

bool isConstant(Value value) {
  auto convert = value.getDefiningOp<py::ConvertOp>();
  return convert ? !convert.getState() && isConstant(convert.getInput())
                 : bool(value.getDefiningOp<py::ConstantOp>());
}

} // namespace

void forEachOriginalFunction(ModuleOp module, function_ref<void(func::FuncOp)> visit) {
  for (func::FuncOp function : llvm::to_vector(module.getOps<func::FuncOp>()))
    if (!function->hasAttr(py::stageAttribute))
      visit(function);
}

Kernel::Kernel(Operation *origin, StringRef attribute, Attribute value, TypeRange leading)
    : builder(origin->getLoc(), origin->getContext()) {
  Block *module = origin->getParentOfType<ModuleOp>().getBody();
  builder.setInsertionPointToEnd(module);
  std::string name =
      (attribute.drop_front(strlen("py.")) + "." + Twine(module->getOperations().size())).str();
  function = func::FuncOp::create(builder, name, builder.getFunctionType(leading, {}));
  function.setPrivate();
  function->setAttr(attribute, value);
  builder.setInsertionPointToEnd(function.addEntryBlock());
  abandon = py::AbandonOp::create(builder);
}

Value Kernel::valueOf(Value value) {
  if (isa<py::StateType>(value.getType()))
    return abandon;
  if (Value done = copies.lookupOrNull(value))
    return done;
  // The lowering chooses its form by some constants.
  if (isConstant(value)) {
    OpBuilder::InsertionGuard restore(builder);
    builder.setInsertionPoint(abandon.getDefiningOp());
    return copy(value.getDefiningOp())->getResult(0);
  }
  captured.push_back(value);
  copies.map(value, function.front().addArgument(value.getType(), value.getLoc()));
  return copies.lookup(value);
}

SmallVector<Value> Kernel::valuesOf(ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) { return valueOf(value); });
}

Operation *Kernel::copy(Operation *op) {
  if (auto made = dyn_cast<py::NewArrayOp>(op)) {
    auto scratch = py::ScratchOp::create(
        builder, made.getType(), made.getInit(), valuesOf(made.getShape()),
        made.getElements().empty() ? nullptr : valueOf(made.getElements().front()), abandon, lanes);
    copies.map(made.getResult(), scratch.getResult());
    return scratch;
  }
  SmallVector<Value> operands = valuesOf(op->getOperands());
  Operation *result = builder.clone(*op, copies);
  result->setOperands(operands);
  if (auto scratch = dyn_cast<py::ScratchOp>(result))
    scratch.setLanes(lanes);
  return result;
}

void Kernel::copyBranch(Operation *branch, function_ref<Block *(unsigned)> targetOf) {
  auto targets = llvm::map_to_vector(llvm::seq(branch->getNumSuccessors()), [&](unsigned side) {
    return isa<cf::CondBranchOp>(branch) && leadsToExit(branch->getSuccessor(side))
               ? nullptr
               : targetOf(side);
  });
  auto edge = [&](unsigned side) {
    Block *target = targets[side];
    OperandRange operands =
        cast<BranchOpInterface>(branch).getSuccessorOperands(side).getForwardedOperands();
    // The target has an argument for each of the original's that has a copy there.
    SmallVector<Value> passed;
    for (auto [argument, operand] : llvm::zip(branch->getSuccessor(side)->getArguments(), operands))
      if (Value copied = copies.lookupOrNull(argument);
          copied && copied.getParentBlock() == target && isa<BlockArgument>(copied))
        passed.push_back(valueOf(operand));
    return std::pair(target, passed);
  };
  builder.setLoc(branch->getLoc());
  unsigned side = 0;
  if (auto fork = dyn_cast<cf::CondBranchOp>(branch)) {
    Value condition = valueOf(fork.getCondition());
    side = targets[0] ? 0 : 1;
    if (targets[0] && targets[1]) {
      auto [ifTrue, trueOperands] = edge(0);
      auto [ifFalse, falseOperands] = edge(1);
      cf::CondBranchOp::create(builder, condition, ifTrue, trueOperands, ifFalse, falseOperands);
      return;
    }
    expect(condition, side == 0);
  }
  auto [target, operands] = edge(side);
  cf::BranchOp::create(builder, target, operands);
}

void Kernel::expect(Value condition, bool wanted) {
  Value constant =
      py::ConstantOp::create(builder, builder.getI1Type(), builder.getBoolAttr(wanted));
  py::GuardOp::create(builder, py::CompareOp::create(builder, Comparison::Eq, condition, constant),
                      abandon, ExitReason::Error);
}

void Kernel::returnNone() {
  py::ReturnOp::create(builder,
                       py::ConstantOp::create(builder, builder.getType<py::NoneType>(), nullptr));
}

SmallVector<Value> Kernel::finish() {
  removeDeadCode(function);
  Block &entry = function.front();
  size_t leading = entry.getNumArguments() - captured.size();
  for (size_t index = captured.size(); index-- > 0;)
    if (entry.getArgument(leading + index).use_empty()) {
      entry.eraseArgument(leading + index);
      captured.erase(captured.begin() + index);
    }
  auto returns = function.getOps<py::ReturnOp>();
  function.setType(builder.getFunctionType(
      entry.getArgumentTypes(),
      returns.empty() ? builder.getType<py::NoneType>() : (*returns.begin()).getInput().getType()));
  return captured;
}

} // namespace pvjit
