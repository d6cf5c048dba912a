// Looking into dicts and sets. Where the keys have been plain, a lookup is only a read, and exits
// if it would have to run Python code. Nothing then has to be counted or checked around it.

#include "Objects.h"

namespace pvjit::frontend {
namespace {

bool hasPlainKeys(Emitter &emitter, Value key) {
  if (emitter.expectsFailure() || !emitter.host.isHot() || py::holdsArray(key.getType()) ||
      py::anyPart(key.getType(), llvm::IsaPred<py::ScalarType, py::ComplexType, py::LazyType>))
    return false;
  Profile profile = emitter.host.profile(emitter.frame().function,
                                         probeOf(emitter.frame().instruction, Channel::Operands));
  // A call's inputs start with the callee.
  size_t input = emitter.instruction().op == bytecode::Op::Contains ? 0 : 1;
  if (!isObject(key) || input >= profile.inputs.size())
    return !isObject(key);
  return profile.inputs[input] && llvm::all_of(*profile.inputs[input], [&](const Sighting &seen) {
           if (seen.kind == Sighting::Native)
             return seen.type.kind != ValueType::Scalar && seen.type.kind != ValueType::Complex;
           return seen.kind != Sighting::Instance ||
                  seen.object == emitter.host.builtinClass("str") ||
                  seen.object == emitter.host.builtinClass("tuple");
         });
}

Value lookUp(Emitter &emitter, llvm::StringRef symbol, Value dict, Value key) {
  Value value = emitter.read(symbol, emitter.objectType(), {emitter.box(dict), emitter.box(key)});
  emitter.expect(emitter.test("Exists", value));
  return value;
}

} // namespace

Value status(Emitter &emitter, llvm::StringRef symbol, ArrayRef<Value> operands) {
  return isPositive(emitter,
                    emitter.actOrRaise(symbol, emitter.type<py::IntType>(int64Bound), operands));
}

Value dictItem(Emitter &emitter, ArrayRef<Value> operands) {
  // A subclass may have `__missing__`.
  return emitter.hasClass(operands[0], "dict") && hasPlainKeys(emitter, operands[1])
             ? lookUp(emitter, "FindItem", operands[0], operands[1])
             : emitter.actOrRaise("DictItem", emitter.objectType(), operands);
}

Value dictContains(Emitter &emitter, ArrayRef<Value> operands) {
  return hasPlainKeys(emitter, operands[1])
             ? emitter.logicalNot(
                   emitter.isSame(lookUp(emitter, "LookUp", operands[0], operands[1]), ExhaustedId))
             : status(emitter, "DictContains", operands);
}

Value dictGet(Emitter &emitter, Value dict, Value key, Value otherwise) {
  if (!hasPlainKeys(emitter, key))
    return nullptr;
  Value value = lookUp(emitter, "LookUp", dict, key);
  emitter.choose(
      emitter.isSame(value, ExhaustedId), [&] { emitter.push(emitter.box(otherwise)); },
      [&] { emitter.push(value); });
  return emitter.pop();
}

Value setContains(Emitter &emitter, ArrayRef<Value> operands) {
  if (!hasPlainKeys(emitter, operands[1]))
    return status(emitter, "SetContains", operands);
  Value outcome = emitter.read("FindInSet", emitter.type<py::IntType>(int64Bound),
                               {operands[0], emitter.box(operands[1])});
  emitter.expect(compareInts(emitter, Comparison::Ge, outcome, emitter.integer(0)));
  return isPositive(emitter, outcome);
}

} // namespace pvjit::frontend
