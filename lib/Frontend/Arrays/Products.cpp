// `@` and `np.dot`, on vectors and matrices of one dtype.
#include "Elementwise.h"

namespace pvjit::frontend {
namespace {

Value multiply(Emitter &emitter, Value lhs, Value rhs, llvm::StringRef ofVectors,
               llvm::StringRef ofMatrices) {
  if (!isArray(lhs) || !isArray(rhs) || rankOf(lhs) > 2 || rankOf(rhs) > 2 ||
      dtypeOf(lhs) != dtypeOf(rhs) || !mayFuse(emitter, {lhs, rhs}, Numbers::Any))
    return nullptr;
  SmallVector<Value> shape;
  if (rankOf(lhs) == 2)
    shape.push_back(dimension(emitter, lhs, 0));
  if (rankOf(rhs) == 2)
    shape.push_back(dimension(emitter, rhs, 1));
  return shape.empty()
             ? callRoutine(emitter, ofVectors, {lhs, rhs}, scalarType(emitter, dtypeOf(lhs)))
             : filledBy(emitter, ofMatrices, {lhs, rhs}, dtypeOf(lhs), shape);
}

} // namespace

Value matmul(Emitter &emitter, Value lhs, Value rhs) {
  return multiply(emitter, lhs, rhs, "matmulVectors", "matmul");
}

Value dot(Emitter &emitter, Value lhs, Value rhs) {
  // np.dot would copy such a matrix first.
  auto isStridedMatrix = [](Value operand) {
    return isArray(operand) && rankOf(operand) > 1 &&
           typeOf(operand).getLayout() == Layout::Strided;
  };
  return isStridedMatrix(lhs) || isStridedMatrix(rhs)
             ? nullptr
             : multiply(emitter, lhs, rhs, "dotVectors", "dotMatrices");
}

} // namespace pvjit::frontend
