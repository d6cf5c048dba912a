#include "pvjit/Analysis/Slopes.h"
#include "Analysis/AnalysisTuning.h"

using namespace mlir;

namespace pvjit {
namespace {

bool isSame(Value a, Value b, std::pair<Value, Value> alike, unsigned depthLeft) {
  if (a == b || std::pair(a, b) == alike ||
      (isa<py::StateType>(a.getType()) && isa<py::StateType>(b.getType())))
    return true;
  Operation *x = a.getDefiningOp(), *y = b.getDefiningOp();
  return x && y && depthLeft > 0 && py::mayRunEarly(x) && x->getName() == y->getName() &&
         a.getType() == b.getType() &&
         x->getName().compareOpProperties(x->getPropertiesStorage(), y->getPropertiesStorage()) &&
         llvm::equal(x->getOperands(), y->getOperands(),
                     [&](Value p, Value q) { return isSame(p, q, alike, depthLeft - 1); });
}

/// A dry run has a form of this that cannot trap.
bool dividesWords(Operation *op) {
  auto binary = dyn_cast<py::BinaryOp>(op);
  return binary &&
         (binary.getKind() == BinaryKind::Mod || binary.getKind() == BinaryKind::FloorDiv) &&
         isWord(binary.getLhs()) && isWord(binary.getRhs()) && isWord(binary);
}

} // namespace

bool isWord(Value value) {
  return isa<py::IntType>(value.getType()) && py::boundOf(value.getType()).fitsIn(int64Bound);
}

bool isSameExpression(Value a, Value b) { return isSameGiven(a, b, {}); }

bool isSameGiven(Value a, Value b, std::pair<Value, Value> alike) {
  return isSame(a, b, alike, tuning::comparedDepth);
}

bool keepsInteger(py::ConvertOp convert) {
  auto isInteger = [](Type type) {
    auto scalar = dyn_cast<py::ScalarType>(type);
    return isa<py::IntType>(type) || (scalar && infoOf(scalar.getDtype()).isInteger());
  };
  Type from = convert.getInput().getType(), to = convert.getType();
  return isInteger(from) && isInteger(to) &&
         (convert.getState() || py::boundOf(from).fitsIn(py::boundOf(to)));
}

Slope Slopes::of(Value value) {
  if (!loop.defines(value))
    return Slope::Flat;
  if (isa<BlockArgument>(value))
    return loop.test && value == loop.position() ? Slope::Up : Slope::Unknown;
  if (auto found = known.find(value); found != known.end())
    return found->second;
  Slope slope = compute(value.getDefiningOp());
  return known[value] = slope;
}

Slope Slopes::compute(Operation *op) {
  using enum Slope;
  if (!py::mayRunEarly(op) && !dividesWords(op))
    return Unknown;
  SmallVector<Slope> inputs;
  for (Value operand : op->getOperands())
    if (!isa<py::StateType>(operand.getType()))
      inputs.push_back(of(operand));
  if (llvm::all_of(inputs, [](Slope input) { return input == Flat; }))
    return Flat;
  if (llvm::is_contained(inputs, Unknown))
    return Unknown;

  if (auto convert = dyn_cast<py::ConvertOp>(op))
    return keepsInteger(convert) ? inputs[0] : Unknown;
  if (isa<py::IndexOp>(op))
    return inputs[1] == Flat ? inputs[0] : Unknown;
  // A window that slides keeps its length.
  if (isa<py::RangeLengthOp>(op))
    return inputs[0] == inputs[1] && inputs[0] != Linear && inputs[2] == Flat ? Flat : Unknown;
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

} // namespace pvjit
