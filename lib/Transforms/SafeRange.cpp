#include "SafeRange.h"

#include "pvjit/Dialect/TypeRules.h"

using namespace mlir;

namespace pvjit {
namespace {

/// Whether it is cheap and harmless to run on any operands, even where the loop would not have.
bool mayRunEarly(Operation *op) {
  if (auto binary = dyn_cast<py::BinaryOp>(op)) {
    using enum BinaryKind;
    return isa<py::IntType>(binary.getType()) &&
           (!binary.getState() || llvm::is_contained({Add, Sub, Mul}, binary.getKind()));
  }
  return isa<py::ConvertOp, py::IndexOp, py::DimOp, py::FieldOp, py::CompareOp, py::SelectOp,
             py::WidenOp, py::RangeLengthOp, py::ConstantOp>(op);
}

} // namespace

SafeRange::SafeRange(CountedLoop &loop)
    : loop(loop), builder(loop.test.getLoc(), loop.preheader->getTerminator()) {
  if (!isInvariant(loop.test.getLength()))
    return;
  trial = py::TrialOp::create(builder);
  begin = toInt64(constant(0));
  end = toInt64(evaluate(loop.test.getLength(), atFirst));
  // If the loop is empty these mean nothing, and nothing depends on them.
  Type type = loop.position().getType();
  atFirst.map(loop.position(), py::ConvertOp::create(builder, type, begin, nullptr));
  atLast.map(loop.position(),
             py::ConvertOp::create(builder, type, subtract(end, constant(1)), nullptr));
}

SafeRange::Slope SafeRange::slopeOf(Value value) {
  if (!loop.defines(value))
    return Slope::Flat;
  if (isa<BlockArgument>(value))
    return value == loop.position() ? Slope::Up : Slope::Unknown;
  if (auto known = slopes.find(value); known != slopes.end())
    return known->second;
  Slope slope = computeSlope(value.getDefiningOp());
  return slopes[value] = slope;
}

SafeRange::Slope SafeRange::computeSlope(Operation *op) {
  using enum Slope;
  if (!mayRunEarly(op))
    return Unknown;
  SmallVector<Slope> inputs;
  for (Value operand : op->getOperands())
    if (!isa<py::StateType>(operand.getType()))
      inputs.push_back(slopeOf(operand));
  if (llvm::all_of(inputs, [](Slope input) { return input == Flat; }))
    return Flat;
  if (llvm::is_contained(inputs, Unknown))
    return Unknown;

  if (auto convert = dyn_cast<py::ConvertOp>(op)) {
    bool keepsValue =
        convert.getState() ||
        py::boundOf(convert.getInput().getType()).fitsIn(py::boundOf(convert.getType()));
    auto scalar = dyn_cast<py::ScalarType>(convert.getType());
    bool isInteger =
        isa<py::IntType>(convert.getType()) || (scalar && infoOf(scalar.getDtype()).isInteger());
    return keepsValue && isInteger ? inputs[0] : Unknown;
  }
  auto binary = dyn_cast<py::BinaryOp>(op);
  if (!binary)
    return Unknown;
  auto negated = [](Slope slope) { return slope == Up ? Down : slope == Down ? Up : slope; };
  bool oneIsFlat = llvm::is_contained(inputs, Flat);
  switch (binary.getKind()) {
  case BinaryKind::Sub:
    inputs[1] = negated(inputs[1]);
    [[fallthrough]];
  case BinaryKind::Add:
    return !oneIsFlat ? Linear : inputs[0] == Flat ? inputs[1] : inputs[0];
  case BinaryKind::Mul:
    if (py::constantInt64(binary.getRhs()) == -1)
      return negated(inputs[0]);
    return oneIsFlat ? Linear : Unknown;
  default:
    return Unknown;
  }
}

Value SafeRange::evaluate(Value value, IRMapping &at) {
  if (!loop.defines(value))
    return value;
  IRMapping &mapping = isInvariant(value) ? atFirst : at;
  if (Value done = mapping.lookupOrNull(value))
    return done;
  Operation *op = value.getDefiningOp();
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return isa<py::StateType>(operand.getType()) ? trial : evaluate(operand, mapping);
  });
  Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  mapping.map(value, copy->getResult(0));
  return copy->getResult(0);
}

bool SafeRange::cover(Operation *op) {
  if (auto guard = dyn_cast<py::GuardOp>(op)) {
    if (isInvariant(guard.getCondition()))
      require(evaluate(guard.getCondition(), atFirst));
    return isInvariant(guard.getCondition());
  }
  if (op->getNumResults() != 1)
    return false;
  if (auto binary = dyn_cast<py::BinaryOp>(op); binary && binary.getKind() == BinaryKind::Div &&
                                                isa<py::FloatType>(binary.getRhs().getType()) &&
                                                isInvariant(binary.getRhs())) {
    require(py::ConvertOp::create(builder, builder.getI1Type(), evaluate(binary.getRhs(), atFirst),
                                  nullptr));
    return true;
  }
  Value result = op->getResult(0);
  if (auto index = dyn_cast<py::IndexOp>(op); index && !isInvariant(result))
    return coverIndex(index);
  if (slopeOf(result) == Slope::Unknown)
    return false;
  // What is linear is in range throughout if it is at both ends.
  evaluate(result, atFirst);
  evaluate(result, atLast);
  return true;
}

bool SafeRange::coverIndex(py::IndexOp index) {
  Slope slope = slopeOf(index.getIndex());
  if (slope == Slope::Unknown || !isInvariant(index.getLength()))
    return false;
  Value first = evaluate(index.getIndex(), atFirst);
  Value length = evaluate(index.getLength(), atFirst);
  Value zero = constant(0);
  if (slope == Slope::Up) {
    begin = pick(Comparison::Gt, subtract(zero, first), begin);
    end = pick(Comparison::Lt, subtract(length, first), end);
  } else if (slope == Slope::Down) {
    Value count = subtract(first, constant(-1));
    begin = pick(Comparison::Gt, subtract(count, length), begin);
    end = pick(Comparison::Lt, count, end);
  } else {
    for (Value extreme : {first, evaluate(index.getIndex(), atLast)}) {
      require(py::CompareOp::create(builder, Comparison::Ge, extreme, zero));
      require(py::CompareOp::create(builder, Comparison::Lt, extreme, length));
    }
  }
  return true;
}

std::pair<Value, Value> SafeRange::finish() {
  Value succeeded = py::SucceededOp::create(builder, trial);
  return {begin, py::SelectOp::create(builder, succeeded, end, toInt64(constant(0)))};
}

void SafeRange::require(Value condition) {
  py::GuardOp::create(builder, condition, trial, ExitReason::Index);
}

Value SafeRange::constant(int64_t value) { return py::createInt(builder, value); }

Value SafeRange::subtract(Value lhs, Value rhs) {
  IntBound exact =
      py::exactBound(BinaryKind::Sub, py::boundOf(lhs.getType()), py::boundOf(rhs.getType()));
  return py::BinaryOp::create(builder, builder.getType<py::IntType>(int64Bound), BinaryKind::Sub,
                              lhs, rhs, exact.fitsIn(int64Bound) ? nullptr : trial);
}

Value SafeRange::toInt64(Value value) {
  return py::ConvertOp::create(builder, builder.getType<py::IntType>(int64Bound), value, trial);
}

Value SafeRange::pick(Comparison better, Value candidate, Value best) {
  return py::SelectOp::create(builder, py::CompareOp::create(builder, better, candidate, best),
                              candidate, best);
}

} // namespace pvjit
