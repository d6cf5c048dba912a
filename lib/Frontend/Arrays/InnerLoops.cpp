// Ufuncs that are done by their own inner loops, whose vector code need not round as libm does.
#include "Elementwise.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"

#include "pvjit/ABI/Limits.h"
#include "pvjit/ABI/Operand.h"

namespace pvjit::frontend {
namespace {

/// Given an output whose extent meets an input's, and that is not the input itself, NumPy's vector
/// loops give way to scalar code that rounds differently. False if that cannot be ruled out.
bool guardApart(Emitter &emitter, ArrayRef<Value> operands, Value out) {
  for (Value array : llvm::make_filter_range(operands, isArray)) {
    if (array == out)
      continue;
    if (emitter.host().numpyQuirks().touchingOverlaps && !array.getDefiningOp<py::CollectOp>())
      return false;
    if ((typeOf(array).getOrigins() & typeOf(out).getOrigins()) != 0)
      guard(emitter, emitter.create<py::ApartOp>(out, array), ExitReason::Inexact);
  }
  return true;
}

Value mapLoop(Emitter &emitter, const UfuncLoop &loop, ArrayRef<Value> operands, Value out) {
  auto element = [&](ArrayRef<Value> elements) -> Value {
    if (isArray(out) && !guardApart(emitter, operands, out))
      return nullptr;
    for (Value array : llvm::concat<const Value>(operands, ArrayRef(out)))
      if (isArray(array) && typeOf(array).getLayout() == Layout::Strided)
        for (unsigned axis = 0; axis < rankOf(array); ++axis) {
          Value stride = strideOf(emitter, array, axis);
          guard(emitter, compareInts(emitter, Comparison::Ge, stride, emitter.ir().integer(0)),
                ExitReason::Inexact);
          guard(emitter,
                compareInts(emitter, Comparison::Le, stride,
                            emitter.ir().integer(limits::plainStride)),
                ExitReason::Inexact);
        }
    SmallVector<Value> inputs;
    for (auto [each, dtype] : llvm::zip(elements, loop.dtypes))
      inputs.push_back(toOperand(emitter, each, dtype));
    return emitter.create<py::UfuncOp>(emitter.ir().type<py::ScalarType>(loop.dtypes.back()),
                                       loop.number, inputs);
  };
  return mapElements(emitter, operands, out, element, Numbers::Any);
}

ValueType describe(Value operand) {
  return isArray(operand) || py::isBool(operand.getType())
             ? ValueType{.kind = ValueType::Scalar, .dtype = dtypeOf(operand)}
             : py::toValueType(operand.getType());
}

/// What these give for an element depends on its place in NumPy's loop, or on the strides.
bool dependsOnPlace(llvm::StringRef name) {
  return llvm::is_contained(
      {"numpy.power", "numpy.maximum", "numpy.minimum", "numpy.fmax", "numpy.fmin", "numpy.clip"},
      name);
}

} // namespace

std::optional<DType> floatLoopFor(DType dtype) {
  const DTypeInfo &info = infoOf(dtype);
  if (info.category == Category::Float)
    return dtype;
  if (!info.isInteger() || info.bits == 8)
    return std::nullopt;
  return info.bits == 16 ? DType::Float32 : DType::Float64;
}

Value mapUfunc(Emitter &emitter, llvm::StringRef name, ArrayRef<Value> operands, Value out) {
  if (!mayFuse(emitter, operands))
    return nullptr;
  auto elementType = [&](Value operand) {
    return py::toType(emitter.ir().context(),
                      isArray(operand) ? describe(operand) : py::toValueType(operand.getType()));
  };
  DType common = commonType(elementType(operands.front()), elementType(operands.back()));
  std::optional<DType> dtype = floatLoopFor(common);
  // For two integers NumPy picks the loop that each casts to, which may be narrower than for both.
  std::optional<unsigned> loop = dtype && (operands.size() == 1 || dtype == common)
                                     ? emitter.host().ufuncLoop(name, *dtype)
                                     : std::nullopt;
  return loop ? mapLoop(emitter, {*loop, std::vector(operands.size() + 1, *dtype)}, operands, out)
              : nullptr;
}

Value applyUfunc(Emitter &emitter, llvm::StringRef name, ArrayRef<Value> operands, Value out) {
  bool hasArray = llvm::any_of(operands, isArray);
  if (operands.size() > mostUfuncInputs || isGeneric(emitter) ||
      (hasArray ? dependsOnPlace(name) : bool(out)) ||
      !llvm::all_of(operands, [](Value v) { return isArray(v) || py::isNumber(v.getType()); }))
    return nullptr;
  std::optional<UfuncLoop> loop =
      emitter.host().resolveUfunc(name, llvm::map_to_vector(operands, describe));
  if (!loop)
    return nullptr;
  recheckAssumptions(emitter);
  if (hasArray) {
    // For a single element NumPy's loops on complex numbers take scalar code.
    if (infoOf(loop->dtypes.front()).category == Category::Complex)
      guard(emitter,
            compareInts(emitter, Comparison::Ne, sizeOf(emitter, *llvm::find_if(operands, isArray)),
                        emitter.ir().integer(1)),
            ExitReason::Inexact);
    return mapLoop(emitter, *loop, operands, out);
  }
  SmallVector<Value> inputs = {emitter.ir().integer(loop->number),
                               emitter.ir().integer(infoOf(loop->dtypes.back()).bytes())};
  for (auto [operand, dtype] : llvm::zip(operands, loop->dtypes))
    inputs.push_back(withCheckedCasts(
        emitter, operand, [&] { return toOperand(emitter, elementOf(emitter, operand), dtype); }));
  return callRoutine(emitter, "ufunc" + llvm::Twine(operands.size()), inputs,
                     scalarType(emitter, loop->dtypes.back()));
}

} // namespace pvjit::frontend
