#include "pvjit/Analysis/SharedMemory.h"

#include "pvjit/Dialect/Ops.h"

using namespace mlir;

namespace pvjit {

Value parentOf(Value array) {
  while (isa_and_nonnull<py::ViewOp, py::RestrideOp>(array.getDefiningOp()))
    array = array.getDefiningOp()->getOperand(0);
  return array;
}

bool isForeignArray(Value value) {
  auto type = dyn_cast<py::ArrayType>(value.getType());
  return type && isForeign(type.getOrigins());
}

bool mayBeMappedTwice(Value a, Value b) {
  return isForeignArray(a) && isForeignArray(b) && parentOf(a) != parentOf(b);
}

} // namespace pvjit
