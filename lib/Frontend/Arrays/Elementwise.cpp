#include "Elementwise.h"

#include "Arrays.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"
#include "Frontend/Numbers/Numbers.h"
#include "pvjit/ABI/Limits.h"
#include "pvjit/Analysis/SharedMemory.h"

#include <cfloat>
#include <cmath>

namespace pvjit::frontend {
namespace {

Value either(Emitter &emitter, Value a, Value b) {
  return select(emitter, a, emitter.ir().boolean(true), b);
}

Value equals(Emitter &emitter, Value length, int64_t value) {
  return compareInts(emitter, Comparison::Eq, length, emitter.ir().integer(value));
}

/// Widens `shape` to take in the array's, or if it is fixed checks that it already does.
void broadcast(Emitter &emitter, SmallVector<Value> &shape, Value array, bool isFixed) {
  SmallVector<Value> own = shapeOf(emitter, array);
  if (own.size() > shape.size())
    shape.insert(shape.begin(), own.size() - shape.size(), emitter.ir().integer(1));
  for (auto [length, other] : llvm::zip(llvm::reverse(shape), llvm::reverse(own))) {
    if (length == other || py::constantInt64(other) == 1)
      continue;
    Value stretches = isFixed ? emitter.ir().boolean(false) : equals(emitter, length, 1);
    guard(emitter,
          either(emitter, stretches,
                 either(emitter, compareInts(emitter, Comparison::Eq, length, other),
                        equals(emitter, other, 1))),
          ExitReason::Error);
    length = select(emitter, stretches, other, length);
  }
}

/// The order that an array's axes are likely to be in.
Layout likelyOrder(Value array) {
  if (typeOf(array).getLayout() != Layout::Strided)
    return typeOf(array).getLayout();
  auto slice = array.getDefiningOp<py::RestrideOp>();
  return slice && typeOf(array).getRank() == 2 && typeOf(slice.getArray()).getLayout() == Layout::F
             ? Layout::F
             : Layout::C;
}

/// Whether no axis that matters has a longer stride than one before it.
Value isInCOrder(Emitter &emitter, Value array) {
  Value ordered = emitter.ir().boolean(true), previous = emitter.ir().integer(INT64_MAX);
  for (auto [axis, length] : llvm::enumerate(shapeOf(emitter, array))) {
    Value stride = intUnary(emitter, UnaryKind::Abs, strideOf(emitter, array, axis));
    Value isIdle = either(emitter, equals(emitter, length, 1), equals(emitter, stride, 0));
    ordered = select(
        emitter, either(emitter, isIdle, compareInts(emitter, Comparison::Le, stride, previous)),
        ordered, emitter.ir().boolean(false));
    previous = select(emitter, isIdle, previous, stride);
  }
  return ordered;
}

/// Only such an array has a say in the order of a result's axes.
Value hasLongAxes(Emitter &emitter, Value array) {
  Value areLong = emitter.ir().boolean(true);
  for (Value length : shapeOf(emitter, array))
    areLong =
        select(emitter, areLong,
               compareInts(emitter, Comparison::Gt, length, emitter.ir().integer(1)), areLong);
  return areLong;
}

/// NumPy's "same_kind".
bool mayCast(DType from, DType to) {
  auto rank = [](DType dtype) {
    constexpr Category order[] = {Category::Bool, Category::Unsigned, Category::Signed,
                                  Category::Float, Category::Complex};
    return llvm::find(order, infoOf(dtype).category) - order;
  };
  return rank(from) <= rank(to);
}

} // namespace

DType dtypeOf(Value value) {
  return isArray(value) ? typeOf(value).getDtype() : naturalDType(value.getType());
}

bool mayFuse(Emitter &emitter, ArrayRef<Value> operands, Numbers allowed) {
  auto suits = [&](Value operand) {
    return (isArray(operand) ? rankOf(operand) <= limits::fusedRank
                             : py::isNumber(operand.getType())) &&
           (allowed == Numbers::Any || !isComplex(operand));
  };
  return llvm::all_of(operands, suits) && llvm::any_of(operands, isArray) && !isGeneric(emitter) &&
         emitter.host().mayOmitWarnings();
}

std::optional<Layout> resultLayout(Emitter &emitter, ArrayRef<Value> operands) {
  auto matrices = llvm::filter_to_vector(
      operands, [](Value operand) { return isArray(operand) && typeOf(operand).getRank() > 1; });
  auto having = [&](Layout layout) {
    return llvm::filter_to_vector(matrices,
                                  [&](Value m) { return typeOf(m).getLayout() == layout; });
  };
  if (!matrices.empty() && !having(Layout::Strided).empty() && llvm::all_of(matrices, [](Value m) {
        return typeOf(m).getRank() == 2 && likelyOrder(m) == Layout::F;
      })) {
    for (Value matrix : matrices)
      guard(emitter, logicalNot(emitter, isInCOrder(emitter, matrix)), ExitReason::Inexact);
    return Layout::F;
  }
  SmallVector<Value> fortran = having(Layout::F), c = having(Layout::C);
  if (fortran.empty()) {
    for (Value matrix : having(Layout::Strided))
      guard(emitter, isInCOrder(emitter, matrix), ExitReason::Inexact);
    return Layout::C;
  }
  if (llvm::any_of(matrices,
                   [&](Value m) { return typeOf(m).getRank() != typeOf(fortran[0]).getRank(); }))
    return std::nullopt;
  if (fortran.size() == matrices.size()) {
    guard(emitter, hasLongAxes(emitter, fortran[0]), ExitReason::Inexact);
    return Layout::F;
  }
  // With mixed layouts NumPy's result is in C order, unless it reuses a large Fortran temporary.
  if (c.empty() || typeOf(c[0]).getRank() != 2 ||
      llvm::any_of(fortran, [](Value m) { return !typeOf(m).getMayBeView() && m.getDefiningOp(); }))
    return std::nullopt;
  for (Value matrix : matrices)
    if (typeOf(matrix).getLayout() != Layout::C)
      guard(emitter, either(emitter, hasLongAxes(emitter, c[0]), isInCOrder(emitter, matrix)),
            ExitReason::Inexact);
  return Layout::C;
}

Value elementOf(Emitter &emitter, Value operand, bool mayFillWord) {
  if (isArray(operand))
    return emitter.create<py::ElementOp>(emitter.ir().type<py::ScalarType>(dtypeOf(operand)),
                                         operand);
  // A scalar operand is passed in one word. Values above int64 matter only beside a uint64 array.
  bool isTooWide = isa<py::IntType>(operand.getType()) &&
                   !(mayFillWord && py::boundOf(operand.getType()).bits <= 64);
  return isTooWide ? narrowInt(emitter, operand, int64Bound) : operand;
}

Value toScalar(Emitter &emitter, Value value, DType dtype) {
  return convert(emitter, value, emitter.ir().type<py::ScalarType>(dtype));
}

Value withCheckedCasts(Emitter &emitter, ArrayRef<Value> operands,
                       llvm::function_ref<Value()> emit) {
  auto doubles = llvm::filter_to_vector(operands, [](Value operand) {
    std::optional<double> constant = py::constantFloat(operand);
    return !isArray(operand) && (!constant || std::abs(*constant) > FLT_MAX) &&
           llvm::is_contained({DType::Float64, DType::Complex128}, dtypeOf(operand));
  });
  Value state = currentState(emitter);
  llvm::SmallPtrSet<mlir::Operation *, 16> earlier;
  for (Value number : doubles)
    earlier.insert_range(number.getUsers());
  Value result = emit();
  for (Value number : doubles)
    for (mlir::Operation *user : number.getUsers())
      if (auto cast = dyn_cast<py::ConvertOp>(user);
          cast && !earlier.contains(cast) &&
          llvm::is_contained({DType::Float32, DType::Complex64}, dtypeOf(cast)))
        cast.getStateMutable().assign(state);
  return result;
}

Value mapElements(Emitter &emitter, ArrayRef<Value> operands, Value out, ElementFunction function,
                  Numbers allowed) {
  out = out && isa<py::NoneType>(out.getType()) ? nullptr : out;
  auto exceedsOut = [&](Value operand) {
    return isArray(operand) && typeOf(operand).getRank() > typeOf(out).getRank();
  };
  if (out ? !isArray(out) || !typeOf(out).getWritable() || llvm::any_of(operands, exceedsOut) ||
                !mayFuse(
                    emitter,
                    llvm::to_vector_of<Value>(llvm::concat<const Value>(operands, ArrayRef(out))),
                    allowed)
          : !mayFuse(emitter, operands, allowed))
    return nullptr;
  // Where two mappings are the same memory, the result depends on the order of NumPy's own loop.
  if (out && llvm::any_of(operands, [&](Value in) { return mayBeMappedTwice(in, out); }))
    return nullptr;
  recheckAssumptions(emitter);
  bool isUnsigned = operands.size() == 2 && llvm::any_of(operands, [](Value operand) {
                      return dtypeOf(operand) == DType::UInt64;
                    });
  Value element = withCheckedCasts(emitter, operands, [&] {
    return function(llvm::map_to_vector(
        operands, [&](Value operand) { return elementOf(emitter, operand, isUnsigned); }));
  });
  if (!element || (out && !mayCast(dtypeOf(element), dtypeOf(out))))
    return nullptr;

  SmallVector<Value> shape = out ? shapeOf(emitter, out) : SmallVector<Value>();
  for (Value array : llvm::make_filter_range(operands, isArray))
    broadcast(emitter, shape, array, bool(out));
  if (out) {
    if (typeOf(out).getLayout() == Layout::Strided)
      guard(emitter, emitter.create<py::ApartOp>(out, nullptr), ExitReason::Inexact);
    emitter.findings().written |= typeOf(out).getOrigins();
    emitter.create<py::AssignOp>(toScalar(emitter, element, dtypeOf(out)), out,
                                 currentState(emitter));
    return out;
  }
  std::optional<Layout> layout = resultLayout(emitter, operands);
  if (!layout)
    return nullptr;
  return emitter.create<py::CollectOp>(freshArray(emitter, dtypeOf(element), shape.size(), *layout),
                                       element, shape, currentState(emitter));
}

void fillNew(Emitter &emitter, Value part, Value source) {
  emitter.create<py::AssignOp>(toScalar(emitter, elementOf(emitter, source), dtypeOf(part)), part,
                               currentState(emitter), /*isNew=*/true);
}

Value copyAs(Emitter &emitter, Value array, DType dtype) {
  SmallVector<Value> shape = shapeOf(emitter, array);
  return emitter.create<py::CollectOp>(freshArray(emitter, dtype, shape.size(), Layout::C),
                                       toScalar(emitter, elementOf(emitter, array), dtype), shape,
                                       currentState(emitter));
}

} // namespace pvjit::frontend
