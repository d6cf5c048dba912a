#include "IRBuilder.h"

namespace pvjit::frontend {

IRBuilder::IRBuilder(mlir::func::FuncOp function)
    : function(function), builder(function.getLoc(), function.getContext()) {
  // The entry block holds only constants, so that they dominate every use.
  enter(function.addEntryBlock());
  mlir::Block *body = newBlock();
  create<mlir::cf::BranchOp>(body);
  enter(body);
}

Value IRBuilder::constant(Type type, mlir::Attribute value) {
  Value &cached = constants[{type, value}];
  if (!cached) {
    auto atEntry = mlir::OpBuilder::atBlockTerminator(&function.front());
    cached = py::ConstantOp::create(atEntry, function.getLoc(), type, value);
  }
  return cached;
}

Value IRBuilder::integer(const llvm::APInt &value) {
  return constant(type<py::IntType>(py::boundOf(value)), py::intAttribute(builder, value));
}

Value IRBuilder::real(double value) {
  return constant(type<py::FloatType>(), builder.getF64FloatAttr(value));
}

Value IRBuilder::unshared(Value value) {
  auto shared = value.getDefiningOp<py::ConstantOp>();
  if (!shared || py::numberCountOf(value.getType()) == 0 ||
      constants.lookup({value.getType(), shared.getValueAttr()}) != value)
    return value;
  return mlir::OpBuilder(shared).clone(*shared)->getResult(0);
}

Value IRBuilder::folded(mlir::Operation *op) {
  SmallVector<mlir::OpFoldResult, 1> results;
  Value result = op->getResult(0);
  if (mlir::failed(op->fold(results)) || results.empty())
    return result;
  auto same = dyn_cast<Value>(results.front());
  result = same ? same : constant(result.getType(), cast<mlir::Attribute>(results.front()));
  op->erase();
  return result;
}

std::pair<Value, bool> IRBuilder::captured(Type type, unsigned word) {
  auto [entry, isNew] = capturedValues.try_emplace(word);
  if (isNew) {
    auto atEntry = mlir::OpBuilder::atBlockTerminator(&function.front());
    entry->second = py::CapturedOp::create(atEntry, function.getLoc(), type, word);
  }
  return {entry->second, isNew};
}

Value IRBuilder::tuple(ArrayRef<Value> fields) {
  auto types = llvm::to_vector(mlir::ValueRange(fields).getTypes());
  return create<py::PackOp>(type<py::TupleType>(types), fields, nullptr);
}

Value IRBuilder::lazy(LazyKind kind, int64_t detail, ArrayRef<Value> fields) {
  auto types = llvm::to_vector(mlir::ValueRange(fields).getTypes());
  return create<py::PackOp>(type<py::LazyType>(kind, detail, types), fields, nullptr);
}

Value IRBuilder::besideDefinitionOf(Value value, llvm::function_ref<Value()> make) {
  mlir::OpBuilder::InsertionGuard restore(builder);
  builder.setInsertionPointAfterValue(value);
  return make();
}

void IRBuilder::finish() {
  auto arrays = llvm::filter_to_vector(llvm::make_second_range(capturedValues),
                                       [](Value value) { return py::holdsArray(value.getType()); });
  function.walk([&](py::AssumeOp op) { op.getArraysMutable().append(arrays); });
  function.walk([&](py::PollOp op) { op.getArraysMutable().append(arrays); });
}

} // namespace pvjit::frontend
