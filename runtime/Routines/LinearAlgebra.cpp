// np.linalg on one square matrix, through its own wrappers of LAPACK.
#include "Gufunc.h"

namespace pvjit::routines {
namespace {

constexpr const char *module = "numpy.linalg._umath_linalg";
constinit Gufunc inverseLoop(module, "inv"), choleskyLoop(module, "cholesky_lo"),
    solveLoop(module, "solve"), solveForVectorLoop(module, "solve1"),
    determinantLoop(module, "det");

bool isSquare(Array matrix) { return matrix.length() == matrix.length(1) && matrix.length() > 0; }

double stepsFor(Array matrix) { return double(matrix.size()) * double(matrix.length()); }

/// These fill their result with NaN where np.linalg would raise, and ignore other flags.
bool factorise(Context context, Gufunc &loop, llvm::ArrayRef<const Operand *> operands) {
  Array matrix = *operands.front(), result = *operands.back();
  if (!isSquare(matrix) || result.size() == 0 || !loop.has(matrix.dtype))
    return false;
  const int64_t lengths[] = {1, matrix.length(), result.length(result.rank - 1)};
  llvm::SmallVector<int64_t, 9> strides(operands.size());
  std::array<char *, 3> data{};
  for (auto [operand, address] : llvm::zip(operands, data)) {
    address = operand->data;
    for (unsigned axis = 0; axis < operand->rank; ++axis)
      strides.push_back(coreStride(*operand, axis));
  }
  {
    LongWork unlocked(context, stepsFor(matrix));
    loop.run(matrix.dtype, data, lengths, strides.data());
  }
  return hasNotRaised() && areFinite(result.data, result.size(), result.dtype);
}

bool inverse(Context context, Array matrix, Array result) {
  return factorise(context, inverseLoop, {&matrix, &result});
}

bool cholesky(Context context, Array matrix, Array result) {
  return factorise(context, choleskyLoop, {&matrix, &result});
}

bool solve(Context context, Array matrix, Array known, Array result) {
  return known.length() == matrix.length() &&
         factorise(context, known.rank == 1 ? solveForVectorLoop : solveLoop,
                   {&matrix, &known, &result});
}

bool determinant(Context context, Array matrix, char *result) {
  if (!isSquare(matrix) || !determinantLoop.has(matrix.dtype))
    return false;
  const int64_t lengths[] = {1, matrix.length()},
                strides[] = {0, 0, coreStride(matrix, 0), coreStride(matrix, 1)};
  bool isQuiet = withoutWarning([&] {
    LongWork unlocked(context, stepsFor(matrix));
    determinantLoop.run(matrix.dtype, {matrix.data, result}, lengths, strides);
  });
  return hasNotRaised() && isQuiet;
}

} // namespace

Symbols linearAlgebraRoutines() {
  static const HelperSymbol symbols[] = {
      {"inverse", inverse}, {"cholesky", cholesky}, {"solve", solve}, {"determinant", determinant}};
  return symbols;
}

} // namespace pvjit::routines
