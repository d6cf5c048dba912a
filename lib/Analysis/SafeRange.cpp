#include "pvjit/Analysis/SafeRange.h"

using namespace mlir;

namespace pvjit {
namespace {

py::BinaryOp asFloatDivision(Operation *op) {
  auto binary = dyn_cast<py::BinaryOp>(op);
  return binary && binary.getKind() == BinaryKind::Div &&
                 isa<py::FloatType>(binary.getRhs().getType())
             ? binary
             : nullptr;
}

} // namespace

Value both(ImplicitLocOpBuilder &builder, Value a, Value b) {
  return py::BinaryOp::create(builder, a.getType(), BinaryKind::And, a, b, nullptr);
}

SafeRange::SafeRange(const Loop &loop, Slopes &slopes, Operation *place)
    : builder(loop.header->getTerminator()->getLoc(),
              place ? place : loop.preheader->getTerminator()),
      loop(loop), slopes(slopes), dryRun(py::DryRunOp::create(builder)),
      begin(toInt64(constant(0))), atFirst(standingAt(begin)) {
  end = toInt64(hoisted(loop.length()));
  // For an empty loop this is position -1, which is harmless because the range is empty too.
  atLast = standingAt(binary(BinaryKind::Sub, end, constant(1)));
}

IRMapping SafeRange::standingAt(Value position) {
  IRMapping mapping;
  mapping.map(loop.position(),
              py::ConvertOp::create(builder, loop.position().getType(), position, nullptr));
  return mapping;
}

Value SafeRange::evaluate(Value value, IRMapping &at) {
  if (!loop.defines(value))
    return value;
  IRMapping &mapping = slopes.isInvariant(value) ? atFirst : at;
  if (Value done = mapping.lookupOrNull(value))
    return done;
  Operation *op = value.getDefiningOp();
  // An index that varies is checked by coverIndex.
  if (auto index = dyn_cast<py::IndexOp>(op); index && !slopes.isInvariant(value))
    return evaluate(index.getIndex(), mapping);
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return isa<py::StateType>(operand.getType()) ? dryRun : evaluate(operand, mapping);
  });
  Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  mapping.map(value, copy->getResult(0));
  return copy->getResult(0);
}

std::pair<Value, Value> SafeRange::atEnds(Value value) {
  IRMapping first = standingAt(begin), last = standingAt(binary(BinaryKind::Sub, end, constant(1)));
  return {toInt64(evaluate(value, first)), toInt64(evaluate(value, last))};
}

Value SafeRange::stepOf(Value value) {
  IRMapping first = standingAt(begin),
            second = standingAt(binary(BinaryKind::Add, begin, constant(1)));
  return binary(BinaryKind::Sub, toInt64(evaluate(value, second)), toInt64(evaluate(value, first)));
}

bool SafeRange::canCover(Operation *op, Slopes &slopes) {
  if (auto guard = dyn_cast<py::GuardOp>(op))
    return slopes.isInvariant(guard.getCondition());
  if (py::BinaryOp division = asFloatDivision(op))
    return slopes.isInvariant(division.getRhs());
  return op->getNumResults() == 1 && slopes.isKnown(op->getResult(0));
}

void SafeRange::cover(Operation *op) {
  if (auto guard = dyn_cast<py::GuardOp>(op)) {
    require(hoisted(guard.getCondition()));
  } else if (py::BinaryOp division = asFloatDivision(op)) {
    require(
        py::ConvertOp::create(builder, builder.getI1Type(), hoisted(division.getRhs()), nullptr));
  } else if (auto index = dyn_cast<py::IndexOp>(op); index && !slopes.isInvariant(index)) {
    coverIndex(index);
  } else {
    // A linear value that is in range at the first and last iterations is in range between them.
    evaluate(op->getResult(0), atFirst);
    evaluate(op->getResult(0), atLast);
  }
}

void SafeRange::coverIndex(py::IndexOp index) {
  using enum BinaryKind;
  Slope slope = slopes.of(index.getIndex());
  Value first = evaluate(index.getIndex(), atFirst);
  Value length = hoisted(index.getLength());
  Value zero = constant(0);
  if (slope == Slope::Up) {
    begin = pick(Comparison::Gt, binary(Sub, zero, first), begin);
    end = pick(Comparison::Lt, binary(Sub, length, first), end);
  } else if (slope == Slope::Down) {
    Value count = binary(Add, first, constant(1));
    begin = pick(Comparison::Gt, binary(Sub, count, length), begin);
    end = pick(Comparison::Lt, count, end);
  } else {
    for (Value extreme : {first, evaluate(index.getIndex(), atLast)}) {
      require(compare(Comparison::Ge, extreme, zero));
      require(compare(Comparison::Lt, extreme, length));
    }
  }
}

void SafeRange::shorten(Value count, bool atEnd) {
  count = pick(Comparison::Gt, count, toInt64(constant(0)));
  if (atEnd)
    end = binary(BinaryKind::Sub, end, count);
  else
    begin = binary(BinaryKind::Add, begin, count);
}

std::pair<Value, Value> SafeRange::finish() {
  Value succeeded = py::SucceededOp::create(builder, dryRun);
  return {begin, py::SelectOp::create(builder, succeeded, end, toInt64(constant(0)))};
}

void SafeRange::require(Value condition) {
  py::GuardOp::create(builder, condition, dryRun, ExitReason::Index);
}

Value SafeRange::binary(BinaryKind kind, Value lhs, Value rhs) {
  IntBound exact = py::exactBound(kind, py::boundOf(lhs.getType()), py::boundOf(rhs.getType()));
  return py::BinaryOp::create(builder, builder.getType<py::IntType>(int64Bound), kind, lhs, rhs,
                              exact.fitsIn(int64Bound) ? nullptr : dryRun);
}

Value SafeRange::convert(Value value, Type type) {
  return py::ConvertOp::create(builder, type, value, dryRun);
}

Value SafeRange::toInt64(Value value) {
  return convert(value, builder.getType<py::IntType>(int64Bound));
}

Value SafeRange::compare(Comparison kind, Value lhs, Value rhs) {
  return py::CompareOp::create(builder, kind, lhs, rhs);
}

Value SafeRange::pick(Comparison better, Value candidate, Value best) {
  return py::SelectOp::create(builder, compare(better, candidate, best), candidate, best);
}

} // namespace pvjit
