#include "Elements.h"

using namespace mlir;

namespace pvjit {

ElementExpression::ElementExpression(Value value) {
  if (!visit(value))
    scalars.insert(value);
}

bool ElementExpression::visit(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || !seen.insert(value).second)
    return operations.contains(op);
  if (auto element = dyn_cast<py::ElementOp>(op)) {
    arrays.insert(element.getArray());
    return operations.insert(op);
  }
  if (!op->hasTrait<py::PerElement>() || py::stateOperand(op))
    return false;
  auto same =
      llvm::filter_to_vector(op->getOperands(), [&](Value operand) { return !visit(operand); });
  if (same.size() == op->getNumOperands() && !isa<py::UfuncOp>(op))
    return false;
  scalars.insert_range(same);
  return operations.insert(op);
}

bool ElementExpression::mayWarn() const { return llvm::any_of(operations, py::raisesFlags); }

bool isEffect(Operation *op) {
  if (auto keep = dyn_cast<py::KeepAliveOp>(op))
    return py::holdsObject(keep.getInput().getType());
  auto unbox = dyn_cast<py::UnboxOp>(op);
  return py::isObservable(op) || isa<py::AssumeOp, py::PollOp>(op) || (unbox && unbox.getState());
}

void restartFrom(Operation *op, py::StateOp earlier) {
  OpOperand *operand = py::stateOperand(op);
  auto own = operand->get().getDefiningOp<py::StateOp>();
  FrameLayout place = own.getFrameLayouts().back();
  auto state = cast<py::StateOp>(OpBuilder(op).clone(*earlier));
  state.setBlameAttr(own.getBlame()
                         ? own.getBlameAttr()
                         : DenseI32ArrayAttr::get(op->getContext(),
                                                  {int(place.function), int(place.instruction)}));
  operand->set(state);
}

} // namespace pvjit
