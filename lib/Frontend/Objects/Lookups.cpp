// Looking into dicts and sets. Where the keys have been plain, a lookup is only a read, and exits
// if it would have to run Python code. Nothing then has to be counted or checked around it.

#include "Classes.h"
#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/ControlFlow.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Numbers/Numbers.h"
#include "Objects.h"

namespace pvjit::frontend {
namespace {

bool hasPlainKeys(Emitter &emitter, Value key) {
  if (expectsFailure(emitter) || !emitter.policy().isHot || py::holdsArray(key.getType()) ||
      py::anyPart(key.getType(), llvm::IsaPred<py::ScalarType, py::ComplexType, py::LazyType>))
    return false;
  Profile profile = emitter.host().profile(emitter.frame().function,
                                           probeOf(emitter.frame().instruction, Channel::Operands));
  // A call's inputs start with the callee.
  size_t input = emitter.instruction().op == bytecode::Op::Contains ? 0 : 1;
  if (!isObject(key) || input >= profile.inputs.size())
    return !isObject(key);
  return profile.inputs[input] && llvm::all_of(*profile.inputs[input], [&](const Sighting &seen) {
           if (seen.kind == Sighting::Native)
             return seen.type.kind != ValueType::Scalar && seen.type.kind != ValueType::Complex;
           return seen.kind != Sighting::Instance ||
                  seen.object == emitter.host().builtinClass("str") ||
                  seen.object == emitter.host().builtinClass("tuple");
         });
}

Value lookUp(Emitter &emitter, Primitive primitive, Value dict, Value key) {
  Value value = callPrimitive(emitter, primitive, {dict, key});
  expect(emitter, callPrimitive(emitter, Primitive::Exists, value));
  return value;
}

} // namespace

Value status(Emitter &emitter, Primitive primitive, ArrayRef<Value> operands) {
  return isPositive(emitter, callPrimitive(emitter, primitive, operands));
}

Value dictItem(Emitter &emitter, ArrayRef<Value> operands) {
  // A subclass may have `__missing__`.
  return hasClass(emitter, operands[0], "dict") && hasPlainKeys(emitter, operands[1])
             ? lookUp(emitter, Primitive::FindItem, operands[0], operands[1])
             : callPrimitive(emitter, Primitive::DictItem, operands);
}

Value dictContains(Emitter &emitter, ArrayRef<Value> operands) {
  return hasPlainKeys(emitter, operands[1])
             ? logicalNot(emitter,
                          isSame(emitter,
                                 lookUp(emitter, Primitive::LookUp, operands[0], operands[1]),
                                 ExhaustedId))
             : status(emitter, Primitive::DictContains, operands);
}

Value dictGet(Emitter &emitter, Value dict, Value key, Value otherwise) {
  if (!hasPlainKeys(emitter, key))
    return nullptr;
  Value value = lookUp(emitter, Primitive::LookUp, dict, key);
  choose(
      emitter, isSame(emitter, value, ExhaustedId),
      [&] { emitter.frames().push(box(emitter, otherwise)); },
      [&] { emitter.frames().push(value); });
  return emitter.frames().pop();
}

Value setContains(Emitter &emitter, ArrayRef<Value> operands) {
  if (!hasPlainKeys(emitter, operands[1]))
    return status(emitter, Primitive::SetContains, operands);
  Value outcome = callPrimitive(emitter, Primitive::FindInSet, {operands[0], operands[1]});
  expect(emitter, compareInts(emitter, Comparison::Ge, outcome, emitter.ir().integer(0)));
  return isPositive(emitter, outcome);
}

} // namespace pvjit::frontend
