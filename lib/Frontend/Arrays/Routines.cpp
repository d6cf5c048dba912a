// Calls of the runtime's routines, which do one of NumPy's operations on raw memory.
#include "Arrays.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Numbers/Numbers.h"

namespace pvjit::frontend {
namespace {

Value emit(Emitter &emitter, const llvm::Twine &name, ArrayRef<Value> inputs, Type result,
           bool isObservable) {
  if (llvm::any_of(inputs, [](Value input) { return py::holdsArray(input.getType()); }))
    recheckAssumptions(emitter);
  return emitter
      .create<py::RoutineOp>(result, name.str(), inputs, currentState(emitter), isObservable)
      .getResult();
}

} // namespace

Value callRoutine(Emitter &emitter, const llvm::Twine &name, ArrayRef<Value> inputs, Type result) {
  return emit(emitter, name, inputs, result, /*isObservable=*/false);
}

Value callObservably(Emitter &emitter, const llvm::Twine &name, ArrayRef<Value> inputs,
                     Type result) {
  return emit(emitter, name, inputs, result, /*isObservable=*/true);
}

Value filledBy(Emitter &emitter, const llvm::Twine &name, ArrayRef<Value> inputs, DType dtype,
               ArrayRef<Value> shape) {
  SmallVector<Value> all(inputs);
  all.push_back(newArray(emitter, dtype, shape));
  callRoutine(emitter, name, all);
  return all.back();
}

std::optional<unsigned> axisFrom(Value argument, unsigned rank) {
  std::optional<int64_t> number = py::constantInt64(argument);
  if (!number || *number < -int64_t(rank) || *number >= rank)
    return std::nullopt;
  return (*number + rank) % rank;
}

void guardEqual(Emitter &emitter, Value length, Value other) {
  if (length != other)
    guard(emitter, compareInts(emitter, Comparison::Eq, length, other), ExitReason::Error);
}

} // namespace pvjit::frontend
