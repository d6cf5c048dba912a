// NumPy's products, and np.linalg.
#include "Builtins.h"
#include "Frontend/Arrays/Reducer.h"

namespace pvjit::frontend {
namespace {

Value product(const BuiltinCall &call) {
  Value lhs = asArray(call.emitter, call[0]), rhs = asArray(call.emitter, call[1]);
  return (call.row.name.ends_with("dot") ? dot : matmul)(call.emitter, lhs, rhs);
}

/// Of real vectors, np.inner is np.dot, and np.vdot is `@`.
Value productOfVectors(const BuiltinCall &call) {
  if (!isVector(call[0]) || !isVector(call[1]) || isComplex(call[0]))
    return nullptr;
  return (call.row.name == "numpy.inner" ? dot : matmul)(call.emitter, call[0], call[1]);
}

Value outer(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (!isVector(call[0]) || !isVector(call[1]) || !mayFuse(emitter, call.arguments))
    return nullptr;
  Value column = withNewAxis(emitter, call[0], 1);
  return arrayBinary(emitter, BinaryKind::Mul, column, withNewAxis(emitter, call[1], 0), nullptr,
                     /*isOperator=*/false);
}

Value cross(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Value lhs = asArray(emitter, call[0]), rhs = asArray(emitter, call[1]),
        three = emitter.ir().integer(3);
  if (!isVector(lhs) || !isVector(rhs) || !hasFloats(lhs) || dtypeOf(lhs) != dtypeOf(rhs) ||
      !mayFuse(emitter, {lhs, rhs}))
    return nullptr;
  // NumPy's is a view too.
  return reshaped(emitter, filledBy(emitter, "cross", {lhs, rhs}, dtypeOf(lhs), three), three);
}

Value trace(const BuiltinCall &call) {
  if (!isArray(call[0]) || rankOf(call[0]) != 2 || !mayFuse(call.emitter, call[0]))
    return nullptr;
  return Reducer{call.emitter, diagonalOf(call.emitter, call[0])}.accumulate(Reduction::Sum);
}

Value norm(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Value array = asArray(emitter, call[0]);
  std::optional<bool> keepsAxis = call[3] ? constantBool(call[3]) : false;
  if (!array || !hasFloats(array) || !mayFuse(emitter, array) || !keepsAxis)
    return nullptr;
  bool hasAxis = !isAbsent(call[2]) && (rankOf(array) > 1 || *keepsAxis);
  std::optional<unsigned> axis =
      isAbsent(call[2]) ? std::nullopt : axisFrom(call[2], rankOf(array));
  std::optional<int64_t> order = isAbsent(call[1])            ? 2
                                 : axis || rankOf(array) == 1 ? py::constantInt64(call[1])
                                                              : std::nullopt;
  if (isAbsent(call[2]) ? *keepsAxis : !axis)
    return nullptr;
  auto sumOf = [&](Value terms) {
    return terms ? Reducer{emitter, terms, hasAxis ? axis : std::nullopt, *keepsAxis}.accumulate(
                       Reduction::Sum)
                 : nullptr;
  };
  if (order != 2)
    return order == 1 ? sumOf(arrayUnary(emitter, UnaryKind::Abs, array)) : nullptr;
  if (axis)
    return squareRootOfEach(emitter, sumOf(arrayBinary(emitter, BinaryKind::Mul, array, array,
                                                       nullptr, /*isOperator=*/false)));
  // The elements are taken in the order of their memory.
  array = typeOf(array).getLayout() == Layout::F ? transpose(emitter, array) : array;
  return isLine(array) ? squareRootOfEach(emitter, callRoutine(emitter, "sumOfSquares", array,
                                                               scalarType(emitter, dtypeOf(array))))
                       : nullptr;
}

/// np.linalg computes in doubles whatever it is given.
bool areOfDoubles(const BuiltinCall &call) {
  return mayFuse(call.emitter, call.arguments, Numbers::Any) &&
         llvm::all_of(call.arguments, isArray) && rankOf(call[0]) == 2 &&
         rankOf(call.arguments.back()) <= 2 && dtypeOf(call[0]) == dtypeOf(call.arguments.back()) &&
         llvm::is_contained({DType::Float64, DType::Complex128}, dtypeOf(call[0]));
}

Value factorise(const BuiltinCall &call) {
  return areOfDoubles(call)
             ? filledBy(call.emitter, call.row.symbol, call.arguments, dtypeOf(call[0]),
                        shapeOf(call.emitter, call.arguments.back()))
             : nullptr;
}

Value determinant(const BuiltinCall &call) {
  return areOfDoubles(call) ? callRoutine(call.emitter, "determinant", call[0],
                                          scalarType(call.emitter, dtypeOf(call[0])))
                            : nullptr;
}

constexpr Builtin rows[] = {
    {"numpy.dot", product, 2},
    {"ndarray.dot", product, 2},
    {"numpy.matmul", product, 2},
    {"numpy.inner", productOfVectors, 2},
    {"numpy.vdot", productOfVectors, 2},
    {"numpy.outer", outer, 2},
    {"numpy.cross", cross, 2},
    {"numpy.trace", trace},
    {"ndarray.trace", trace},
    {"numpy.linalg.norm", norm, 1, 4, "x ord axis keepdims"},
    {"numpy.linalg.inv", factorise, 1, 1, "", "inverse"},
    {"numpy.linalg.cholesky", factorise, 1, 1, "", "cholesky"},
    {"numpy.linalg.solve", factorise, 2, 2, "", "solve"},
    {"numpy.linalg.det", determinant},
};

} // namespace

ArrayRef<Builtin> linalgBuiltins() { return rows; }

} // namespace pvjit::frontend
