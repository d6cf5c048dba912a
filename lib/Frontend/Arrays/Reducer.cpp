#include "Reducer.h"

#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Walk/Walk.h"

namespace pvjit::frontend {

Value Reducer::count() const {
  return axis ? dimension(emitter, array, *axis) : sizeOf(emitter, array);
}

Value Reducer::reduce(Reduction kind, DType dtype) const {
  auto type = cast<py::ArrayType>(array.getType());
  // With several strided axes, the order depends on how NumPy fills its buffers.
  bool isOrdered = hasFloats() && (kind == Reduction::Sum || kind == Reduction::Product);
  if (isOrdered && (!emitter.host().numpyQuirks().sumOrderIsKnown ||
                    (type.getLayout() == Layout::Strided && type.getRank() > 1)))
    return nullptr;
  recheckAssumptions(emitter);
  SmallVector<Value> shape = shapeOf(emitter, array);
  if (kind != Reduction::Sum || axis)
    for (Value length : shape)
      guard(emitter, truth(emitter, length), ExitReason::Error);
  Layout layout = axis                            ? *resultLayout(emitter, array)
                  : type.getLayout() == Layout::F ? Layout::F
                                                  : Layout::C;
  Type result = axis
                    ? Type(freshArray(emitter, dtype, type.getRank() - (keepsAxis ? 0 : 1), layout))
                    : emitter.ir().type<py::ScalarType>(dtype);
  Value element = elementOf(emitter, array);
  // A view of other bytes can hold a true that is not 1.
  if (dtype == DType::Bool)
    element = truth(emitter, element);
  return emitter.create<py::ReduceOp>(
      result, kind, toScalar(emitter, element, dtype), shape, currentState(emitter), layout,
      axis ? emitter.ir().attributes().getI32IntegerAttr(int(*axis)) : nullptr);
}

Value onEach(Emitter &emitter, Value value, llvm::function_ref<Value(Value)> function) {
  if (!isArray(value))
    return value ? function(value) : nullptr;
  auto type = cast<py::ArrayType>(value.getType());
  Value element = function(elementOf(emitter, value));
  return emitter.create<py::CollectOp>(
      freshArray(emitter, dtypeOf(element), type.getRank(), type.getLayout()), element,
      shapeOf(emitter, value), currentState(emitter));
}

/// The count is an np.intp, so even a float32 sum is divided as a double.
Value Reducer::mean(Value divisor) const {
  guard(emitter, truth(emitter, divisor), ExitReason::Error);
  return onEach(
      emitter, reduce(Reduction::Sum, hasFloats() ? dtypeOf(array) : DType::Int64), [&](Value sum) {
        Value wide = toScalar(emitter, sum, DType::Float64);
        Value quotient =
            emitter.create<py::BinaryOp>(wide.getType(), BinaryKind::Div, wide,
                                         toScalar(emitter, divisor, DType::Float64), nullptr);
        return hasFloats() ? toScalar(emitter, quotient, dtypeOf(array)) : quotient;
      });
}

Value replaceNan(Emitter &emitter, Value array, double standIn) {
  return mapElements(emitter, array, nullptr, [&](ArrayRef<Value> v) {
    return select(emitter, emitter.create<py::CompareOp>(Comparison::Eq, v[0], v[0]), v[0],
                  toScalar(emitter, emitter.ir().real(standIn), dtypeOf(array)));
  });
}

Value squareRootOfEach(Emitter &emitter, Value value) {
  return onEach(emitter, value, [&](Value each) -> Value {
    return emitter.create<py::UnaryOp>(each.getType(), UnaryKind::Sqrt, each, nullptr);
  });
}

} // namespace pvjit::frontend
