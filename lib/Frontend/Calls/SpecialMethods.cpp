// Operators that a class defines in Python. While one runs, its operands stay on the caller's stack
// under a marker, so that after an exit the driver can do what is left of the instruction.
#include "Calls.h"
#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/ControlFlow.h"
#include "Frontend/Builder/Lifetimes.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Objects/Classes.h"

#include <fmt/format.h>

namespace pvjit::frontend {
namespace {

/// NotImplemented sends the operator on to the other operand.
Attempt finishOperator(Emitter &emitter, Attempt result) {
  auto mayDecline = [](Type type) {
    auto known = dyn_cast<py::KnownType>(type);
    return isa<py::ObjectType>(type) || (known && known.getId() == NotImplementedId);
  };
  if (!result || !*result || llvm::none_of(py::alternativesOf(result->getType()), mayDecline) ||
      emitter.facts().about(*result))
    return result;
  emitter.frames().push(*result);
  choose(
      emitter, isSame(emitter, *result, NotImplementedId),
      [&] {
        replaceTop(emitter, 1,
                   callPrimitive(emitter, Primitive::Finish,
                                 {emitter.frames().peek(), emitter.frames().peek(2),
                                  emitter.frames().peek(1)}));
      },
      [] {});
  return emitter.frames().pop();
}

/// A subclass on the right would be asked first.
bool leftComesFirst(Emitter &emitter) {
  std::optional<ObjectId> left = classOf(emitter, emitter.frames().peek(1));
  if (!left || !emitter.host().isMutableClass(*left))
    return false;
  if (llvm::all_of(py::alternativesOf(emitter.frames().peek().getType()), py::isNumber))
    return true;
  std::optional<ObjectId> right = classOf(emitter, emitter.frames().peek());
  return right && (right == left || emitter.host().isSubclass(*right, *left) == false);
}

} // namespace

Attempt callAndWait(Emitter &emitter, ObjectId function, ArrayRef<Value> arguments) {
  if (emitter.progress().isCold() || !emitter.policy().isHot ||
      !callPythonFunction(emitter, {function}, {SmallVector<Value>(arguments)}, 0,
                          emitter.ir().known(ExhaustedId)))
    return std::nullopt;
  if (!emitter.ir().isReachable())
    return Value();
  Value result = emitter.frames().pop();
  emitter.frames().pop();
  return result;
}

Attempt callSpecial(Emitter &emitter, llvm::StringRef name, ArrayRef<Value> arguments) {
  std::optional<ObjectId> type = classOf(emitter, arguments.front());
  std::optional<ObjectId> method = type && emitter.host().isMutableClass(*type)
                                       ? emitter.host().special(*type, name)
                                       : std::nullopt;
  return method ? callAndWait(emitter, *method, arguments) : std::nullopt;
}

Attempt specialBinary(Emitter &emitter, BinaryKind kind, bool inPlace) {
  Value lhs = emitter.frames().peek(1), rhs = emitter.frames().peek();
  auto named = [&](const char *prefix) {
    return fmt::format("__{}{}__", prefix, spellingOf(kind).first);
  };
  // Python's own numbers decline anything that is not one of them.
  if (std::optional<ObjectId> type = classOf(emitter, rhs);
      type && emitter.host().isMutableClass(*type) &&
      isa<py::IntType, py::FloatType>(lhs.getType()) &&
      llvm::all_of(std::array{"int", "float"}, [&](const char *number) {
        return emitter.host().isSubclass(*type, emitter.host().builtinClass(number)) == false;
      }))
    return finishOperator(emitter, callSpecial(emitter, named("r"), {rhs, lhs}));
  if (!leftComesFirst(emitter))
    return std::nullopt;
  bool hasOwn = inPlace && emitter.host().special(*classOf(emitter, lhs), named("i"));
  return finishOperator(emitter, callSpecial(emitter, named(hasOwn ? "i" : ""), {lhs, rhs}));
}

Attempt specialCompare(Emitter &emitter, Comparison kind) {
  if (!leftComesFirst(emitter))
    return std::nullopt;
  return finishOperator(emitter, callSpecial(emitter, fmt::format("__{}__", spellingOf(kind).first),
                                             emitter.frames().top(2)));
}

} // namespace pvjit::frontend
