// Products of vectors and matrices, through the very functions that NumPy calls. BLAS rounds in its
// own way, which depends on the shapes and the strides.
#include "Gufunc.h"

namespace pvjit::routines {
namespace {

constinit Gufunc matmulLoop(numpy::coreModule, "matmul");

PyArray_DotFunc *dotFunctionOf(DType dtype) {
  static std::array<PyArray_DotFunc *, numpy::typeNumbers.size()> functions;
  PyArray_DotFunc *&function = functions[unsigned(dtype)];
  if (!function)
    function =
        PyDataType_GetArrFuncs(reinterpret_cast<PyArray_Descr *>(numpy::dtypeObject(dtype).get()))
            ->dotfunc;
  return function;
}

[[gnu::always_inline]] inline bool dotOfLines(Context context, DType dtype, Line<char> left,
                                              Line<char> right, char *result) {
  PyArray_DotFunc *dot = dotFunctionOf(dtype);
  LongWork unlocked(context, double(left.length));
  return withoutWarning(result, 1, dtype, [&] {
    dot(left.data, left.stride, right.data, right.stride, result, left.length, nullptr);
  });
}

/// `left @ right`.
bool matmulVectors(Context context, Array left, Array right, char *result) {
  return left.length() == right.length() &&
         dotOfLines(context, left.dtype, {left.data, left.length(), coreStride(left, 0)},
                    {right.data, right.length(), coreStride(right, 0)}, result);
}

/// For `np.dot`, which copies a vector of floats that BLAS could not read.
bool suitsBlas(Array vector) {
  int64_t size = vector.elementSize();
  return vector.stride() > 0 &&
         ((vector.stride() | reinterpret_cast<int64_t>(vector.data)) & (size - 1)) == 0;
}

[[gnu::noinline]] bool dotOfCopies(Context context, Array left, Array right, bool copiesLeft,
                                   bool copiesRight, char *result) {
  int64_t length = left.size(), size = left.elementSize();
  Scratch<char> first(copiesLeft ? length * size : 0), second(copiesRight ? length * size : 0);
  if (!first.data || !second.data)
    return false;
  auto lineOf = [&](Array vector, char *copy) {
    if (copy)
      pack(vector, copy);
    return copy ? Line<char>(copy, length, size) : Line<char>(vector);
  };
  return dotOfLines(context, left.dtype, lineOf(left, copiesLeft ? first.data : nullptr),
                    lineOf(right, copiesRight ? second.data : nullptr), result);
}

/// `np.dot` takes single elements for scalars, so that a zero keeps its sign.
bool multiplySingles(Array left, Array right, char *result) {
  if (infoOf(left.dtype).category == Category::Complex)
    return false;
  auto multiply = [&]<typename Real>(Real *product) {
    return withoutWarning(result, 1, left.dtype, [&] {
      *static_cast<volatile Real *>(product) = *left.elements<Real>() * *right.elements<Real>();
    });
  };
  return left.dtype == DType::Float32 ? multiply(reinterpret_cast<float *>(result))
                                      : multiply(reinterpret_cast<double *>(result));
}

bool dotVectors(Context context, Array left, Array right, char *result) {
  if (left.length() != right.length())
    return false;
  bool usesBlas = infoOf(left.dtype).category >= Category::Float;
  if (usesBlas && left.length() == 1)
    return multiplySingles(left, right, result);
  if (usesBlas && (!suitsBlas(left) || !suitsBlas(right)))
    return dotOfCopies(context, left, right, !suitsBlas(left), !suitsBlas(right), result);
  return dotOfLines(context, left.dtype, Line<char>(left), Line<char>(right), result);
}

/// What `np.linalg.norm` takes the root of. A matrix is contiguous.
bool sumOfSquares(Context context, Array array, char *result) {
  if (!array.isContiguous())
    return dotOfCopies(context, array, array, true, true, result);
  Line<char> line(array.data, array.size(), array.elementSize());
  return dotOfLines(context, array.dtype, line, line, result);
}

/// One of the two may be a vector.
bool matmul(Context context, Array left, Array right, Array product) {
  bool hasRows = left.rank == 2, hasColumns = right.rank == 2;
  const int64_t lengths[] = {1, hasRows ? left.length() : 1, right.length(),
                             hasColumns ? right.length(1) : 1};
  if (left.length(left.rank - 1) != right.length() || !matmulLoop.has(left.dtype))
    return false;
  const int64_t strides[] = {0,
                             0,
                             0,
                             hasRows ? coreStride(left, 0) : 0,
                             coreStride(left, left.rank - 1),
                             coreStride(right, 0),
                             hasColumns ? coreStride(right, 1) : 0,
                             hasRows ? coreStride(product, 0) : 0,
                             hasColumns ? coreStride(product, product.rank - 1) : 0};
  bool isQuiet = true;
  if (product.size() != 0) {
    LongWork unlocked(context, double(product.size()) * double(right.length()));
    isQuiet = withoutWarning(product.data, product.size(), product.dtype, [&] {
      matmulLoop.run(left.dtype, {left.data, right.data, product.data}, lengths, strides);
    });
  }
  return hasNotRaised() && isQuiet;
}

/// `np.dot` of contiguous matrices calls what `@` does, unless it takes one for a vector or a
/// scalar.
bool dotMatrices(Context context, Array left, Array right, Array product) {
  for (const Operand *array : {&left, &right})
    if (array->length() < 2 || array->length(array->rank - 1) < 2 ||
        (array->rank == 1 && !suitsBlas(*array)) ||
        reinterpret_cast<int64_t>(array->data) % array->elementSize() != 0)
      return false;
  return matmul(context, left, right, product);
}

template <typename Real>
bool crossOf(Line<Real> a, Line<Real> b, Array product) {
  return a.length == 3 && b.length == 3 &&
         withoutWarning(product.data, 3, product.dtype,
                        [&] {
                          volatile Real *to = product.elements<Real>();
                          to[0] = (a[1] * b[2]) - (a[2] * b[1]);
                          to[1] = (a[2] * b[0]) - (a[0] * b[2]);
                          to[2] = (a[0] * b[1]) - (a[1] * b[0]);
                        }) &&
         // Which of two NaNs comes out depends on NumPy's compiler.
         !std::isnan(product.elements<Real>()[0]) && !std::isnan(product.elements<Real>()[1]) &&
         !std::isnan(product.elements<Real>()[2]);
}

bool cross(Context /*context*/, Array left, Array right, Array product) {
  return left.dtype == DType::Float32 ? crossOf(Line<float>(left), Line<float>(right), product)
                                      : crossOf(Line<double>(left), Line<double>(right), product);
}

} // namespace

Symbols productRoutines() {
  static const HelperSymbol symbols[] = {
      {"matmulVectors", matmulVectors}, {"dotVectors", dotVectors},
      {"sumOfSquares", sumOfSquares},   {"matmul", matmul},
      {"dotMatrices", dotMatrices},     {"cross", cross}};
  return symbols;
}

} // namespace pvjit::routines
