// Calls of the runtime's routines on arrays. Operand.h has the convention.
#include "Lowering.h"

#include "pvjit/ABI/Operand.h"

namespace pvjit::lowering {
namespace {

constexpr unsigned wordsPerScalar = 2;

Value wordAt(Lowering &lowering, unsigned index) {
  return lowering.offset(lowering.scratch(0), int64_t(index * sizeof(Word)));
}

Value storeOperand(Lowering &lowering, unsigned &next, DType dtype, Value data,
                   ArrayRef<Value> lengthsAndStrides) {
  static_assert(sizeof(Operand) == 2 * sizeof(Word) && std::endian::native == std::endian::little);
  Value operand = wordAt(lowering, next), words = lowering.scratch(0);
  storePart(lowering, words, next, data);
  storePart(lowering, words, next,
            lowering.constant(lowering.i64,
                              int64_t(dtype) | (int64_t(lengthsAndStrides.size() / 2) << 32)));
  for (Value number : lengthsAndStrides)
    storePart(lowering, words, next, number);
  return operand;
}

Value argumentFor(Lowering &lowering, unsigned &next, Value input) {
  Parts parts = lowering.partsOf(input);
  if (auto array = dyn_cast<py::ArrayType>(input.getType()))
    return storeOperand(lowering, next, array.getDtype(), ArrayParts{parts}.data(),
                        ArrayRef(parts).drop_front(3));
  if (auto scalar = dyn_cast<py::ScalarType>(input.getType())) {
    Value data = wordAt(lowering, std::exchange(next, next + wordsPerScalar));
    storeElement(lowering, parts, data);
    return storeOperand(lowering, next, scalar.getDtype(), data, {});
  }
  return py::isBool(input.getType()) ? lowering.resize(parts[0], 64, false) : parts[0];
}

} // namespace

Parts lower(Lowering &lowering, py::RoutineOp op) {
  unsigned next = wordsPerScalar;
  Parts arguments = {lowering.context};
  for (Value input : op.getInputs())
    arguments.push_back(argumentFor(lowering, next, input));
  Value result = lowering.scratch(next);
  if (op.getResult())
    arguments.push_back(result);
  lowering.guard(lowering.call(helperPrefix + op.getRoutine(), lowering.i1, arguments),
                 ExitReason::Inexact);
  return op.getResult() ? loadElement(lowering, op.getResult().getType(), result) : Parts();
}

} // namespace pvjit::lowering
