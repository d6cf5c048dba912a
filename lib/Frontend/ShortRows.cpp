#include "ShortRows.h"

#include "pvjit/Analysis/Loop.h"

using namespace mlir;

namespace pvjit::frontend {
namespace {

/// The length of the last axis of an array, or the int that is such a length. 0 if it is not known.
int64_t rowLengthOf(Value value, const EntryPoint &entry) {
  if (auto argument = dyn_cast<BlockArgument>(value))
    return argument.getOwner()->isEntryBlock() && argument.getArgNumber() < entry.shortRows.size()
               ? entry.shortRows[argument.getArgNumber()]
               : 0;
  Operation *op = value.getDefiningOp();
  if (auto made = dyn_cast<py::NewArrayOp>(op))
    return rowLengthOf(made.getShape().back(), entry);
  auto dim = dyn_cast<py::DimOp>(op);
  bool isLast = dim && dim.getAxis() + 1 == dim.getArray().getType().getRank();
  return isLast || isa<py::ViewOp, py::WidenOp>(op) ? rowLengthOf(op->getOperand(0), entry) : 0;
}

} // namespace

void noteShortRows(func::FuncOp function, const EntryPoint &entry) {
  for (py::HasNextOp test : function.getOps<py::HasNextOp>())
    if (int64_t length = rowLengthOf(test.getLength(), entry); length != 0)
      test->setAttr(expectedLengthAttribute, Builder(test).getI64IntegerAttr(length));
  for (py::LoadOp load : function.getOps<py::LoadOp>())
    if (int64_t length = rowLengthOf(load.getArray(), entry);
        length > 1 && load.getIndices().size() > 1)
      load->setAttr(expectedLengthAttribute, Builder(load).getI64IntegerAttr(length));
}

} // namespace pvjit::frontend
