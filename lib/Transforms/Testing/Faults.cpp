// The kinds of mistake that compilers of numeric Python make.
#include "Faults.h"

#include "pvjit/Dialect/TypeRules.h"
#include "pvjit/Transforms/Testing/Faults.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace pvjit {
namespace {

using Builder = ImplicitLocOpBuilder;
using enum BinaryKind;

/// The op, if it is the program's own use of this operator, on `Operand`s if that is given.
template <typename Operand = Type>
py::BinaryOp asOperator(Operation *op, BinaryKind kind) {
  auto binary = dyn_cast_or_null<py::BinaryOp>(op);
  bool matches = binary && binary.getKind() == kind && !binary.getInternal() &&
                 isa<Operand>(binary.getLhs().getType());
  return matches ? binary : nullptr;
}

Value emit(Builder &builder, BinaryKind kind, Value lhs, Value rhs) {
  return py::BinaryOp::create(builder, lhs.getType(), kind, lhs, rhs, nullptr);
}

Value real(Builder &builder, double value) {
  return py::ConstantOp::create(builder, builder.getType<py::FloatType>(),
                                builder.getF64FloatAttr(value));
}

void dropCheck(Operation *op) {
  if (OpOperand *state = op ? py::stateOperand(op) : nullptr)
    op->eraseOperand(state->getOperandNumber());
}

/// Gives the op's users what `wrong` makes of its result.
void corruptResult(Operation *op, function_ref<Value(Value)> wrong) {
  auto uses = llvm::to_vector(llvm::make_pointer_range(op->getUses()));
  Value replacement = wrong(op->getResult(0));
  for (OpOperand *use : uses)
    use->set(replacement);
}

template <BinaryKind From, BinaryKind To>
void changeOperator(Builder &builder, Operation *op) {
  if (py::BinaryOp binary = asOperator(op, From))
    binary.setKind(To);
  auto call = dyn_cast<py::PrimitiveOp>(op);
  if (call &&
      llvm::is_contained({Primitive::Binary, Primitive::InPlace}, call.getInfo().primitive) &&
      py::constantInt64(op->getOperand(0)) == int64_t(From)) {
    builder.setInsertionPoint(op);
    op->setOperand(0, py::createInt(builder, int64_t(To)));
  }
}

template <typename Op>
void dropChecksOf(Builder &, Operation *op) {
  dropCheck(dyn_cast<Op>(op));
}

void wrapOnOverflow(Builder &, Operation *op) {
  for (BinaryKind kind : {Add, Sub, Mul})
    dropCheck(asOperator<py::IntType>(op, kind));
}

void dropZeroCheck(Builder &, Operation *op) { dropCheck(asOperator<py::FloatType>(op, Div)); }

void dropDomainCheck(Builder &builder, Operation *op) {
  if (auto guard = dyn_cast<py::GuardOp>(op)) {
    builder.setInsertionPoint(op);
    guard.getConditionMutable().assign(
        py::ConstantOp::create(builder, builder.getI1Type(), builder.getBoolAttr(true)));
  }
}

/// Rounds towards zero, as C does.
template <BinaryKind Kind>
void truncate(Builder &builder, Operation *op) {
  py::BinaryOp binary = asOperator<py::IntType>(op, Kind);
  if (!binary)
    return;
  Value zero = py::createInt(builder, 0);
  auto test = [&](Comparison kind, Value value) -> Value {
    return py::CompareOp::create(builder, kind, value, zero);
  };
  Value remainder = py::BinaryOp::create(builder, binary.getRhs().getType(), Mod, binary.getLhs(),
                                         binary.getRhs(), binary.getState());
  Value wasRounded = emit(builder, And, test(Comparison::Ne, remainder),
                          emit(builder, Xor, test(Comparison::Lt, binary.getLhs()),
                               test(Comparison::Lt, binary.getRhs())));
  corruptResult(op, [&](Value right) -> Value {
    Value wrong =
        emit(builder, Sub, right, Kind == Mod ? binary.getRhs() : py::createInt(builder, -1));
    return py::SelectOp::create(builder, wasRounded, wrong, right);
  });
}

void maskShiftCount(Builder &builder, Operation *op) {
  if (py::BinaryOp shift = asOperator<py::IntType>(op, Shr)) {
    builder.setInsertionPoint(op);
    shift.getRhsMutable().assign(emit(builder, And, shift.getRhs(), py::createInt(builder, 63)));
  }
}

void fuseMultiplyAdd(Builder &builder, Operation *op) {
  py::BinaryOp sum = asOperator<py::FloatType>(op, Add);
  if (py::BinaryOp product = sum ? asOperator(sum.getLhs().getDefiningOp(), Mul) : nullptr)
    sum.replaceAllUsesWith(
        py::MathOp::create(builder, sum.getType(), "libm.fma",
                           ValueRange{product.getLhs(), product.getRhs(), sum.getRhs()})
            .getResult());
}

void reassociate(Builder &builder, Operation *op) {
  py::BinaryOp outer = asOperator<py::FloatType>(op, Add);
  if (py::BinaryOp inner = outer ? asOperator(outer.getLhs().getDefiningOp(), Add) : nullptr)
    outer.replaceAllUsesWith(
        emit(builder, Add, inner.getLhs(), emit(builder, Add, inner.getRhs(), outer.getRhs())));
}

void multiplyByReciprocal(Builder &builder, Operation *op) {
  if (py::BinaryOp quotient = asOperator<py::FloatType>(op, Div))
    quotient.replaceAllUsesWith(emit(builder, Mul, quotient.getLhs(),
                                     emit(builder, Div, real(builder, 1), quotient.getRhs())));
}

void squareByProduct(Builder &, Operation *op) {
  if (py::BinaryOp power = asOperator<py::FloatType>(op, Pow);
      power && py::constantFloat(power.getRhs()) == 2) {
    power.setKind(Mul);
    power.getRhsMutable().assign(power.getLhs());
    dropCheck(op);
  }
}

py::UnaryOp asFloatUnary(Operation *op, UnaryKind kind) {
  auto unary = dyn_cast<py::UnaryOp>(op);
  return unary && unary.getKind() == kind && isa<py::FloatType>(unary.getInput().getType())
             ? unary
             : nullptr;
}

void negateBySubtraction(Builder &builder, Operation *op) {
  if (py::UnaryOp negation = asFloatUnary(op, UnaryKind::Neg))
    negation.replaceAllUsesWith(emit(builder, Sub, real(builder, 0), negation.getInput()));
}

void roundHalfUp(Builder &builder, Operation *op) {
  if (py::UnaryOp round = asFloatUnary(op, UnaryKind::Rint)) {
    builder.setInsertionPoint(op);
    round.getInputMutable().assign(emit(builder, Add, round.getInput(), real(builder, 0.5)));
    round.setKind(UnaryKind::Floor);
  }
}

void loosenComparison(Builder &, Operation *op) {
  if (auto compare = dyn_cast<py::CompareOp>(op); compare && compare.getKind() == Comparison::Lt)
    compare.setKind(Comparison::Le);
}

void assumeNoNan(Builder &builder, Operation *op) {
  if (auto compare = dyn_cast<py::CompareOp>(op); compare && compare.getKind() == Comparison::Ge) {
    compare.setKind(Comparison::Lt);
    corruptResult(op, [&](Value isLess) {
      return emit(builder, Xor, isLess,
                  py::ConstantOp::create(builder, builder.getI1Type(), builder.getBoolAttr(true)));
    });
  }
}

void skipLastIteration(Builder &builder, Operation *op) {
  if (auto test = dyn_cast<py::HasNextOp>(op)) {
    builder.setInsertionPoint(op);
    test.getLengthMutable().assign(
        py::BinaryOp::create(builder, builder.getType<py::IntType>(int64Bound), Sub,
                             test.getLength(), py::createInt(builder, 1), nullptr));
  }
}

/// Lets the next read of another array go ahead of a write.
void ignoreAlias(Builder &, Operation *op) {
  auto store = dyn_cast<py::StoreOp>(op);
  for (Operation *next = store ? op->getNextNode() : nullptr; next; next = next->getNextNode())
    if (auto load = dyn_cast<py::LoadOp>(next))
      return load.getArray() != store.getArray() ? store->moveAfter(load) : void();
}

/// Makes an update such as `a[i] += x` twice.
void replayWrite(Builder &builder, Operation *op) {
  auto store = dyn_cast<py::StoreOp>(op);
  auto update = store ? store.getValue().getDefiningOp<py::BinaryOp>() : nullptr;
  if (update && update.getLhs().getDefiningOp<py::LoadOp>())
    py::StoreOp::create(builder, emit(builder, update.getKind(), update, update.getRhs()),
                        store.getArray(), store.getIndices());
}

void dropWrite(Builder &, Operation *op) {
  if (isa<py::StoreOp>(op))
    op->erase();
}

constexpr Fault faults[] = {
    {"add-to-sub", changeOperator<Add, Sub>},
    {"or-to-xor", changeOperator<Or, Xor>},
    {"wrapping-overflow", wrapOnOverflow},
    {"truncating-modulo", truncate<Mod>},
    {"truncating-division", truncate<FloorDiv>},
    {"masked-shift", maskShiftCount},
    {"unchecked-conversion", dropChecksOf<py::ConvertOp>},
    {"dropped-bounds-check", dropChecksOf<py::IndexOp>},
    {"dropped-zero-check", dropZeroCheck},
    {"dropped-domain-check", dropDomainCheck},
    {"fused-multiply-add", fuseMultiplyAdd},
    {"reassociated-sum", reassociate},
    {"reciprocal-division", multiplyByReciprocal},
    {"square-as-product", squareByProduct},
    {"negation-as-subtraction", negateBySubtraction},
    {"round-half-up", roundHalfUp},
    {"loose-comparison", loosenComparison},
    {"assumed-no-nan", assumeNoNan},
    {"short-loop", skipLastIteration},
    {"ignored-alias", ignoreAlias},
    {"replayed-write", replayWrite},
    {"dropped-write", dropWrite},
};

} // namespace

llvm::ArrayRef<Fault> allFaults() { return faults; }

std::vector<std::string> faultNames() {
  std::vector<std::string> names;
  for (const Fault &fault : faults)
    names.push_back(fault.name.str());
  return names;
}

} // namespace pvjit
