// Operators that a class defines in Python. While one runs, its operands stay on the caller's stack
// under a marker, so that after an exit the driver can do what is left of the instruction.
#include "Frontend/Objects/Objects.h"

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
      emitter.path.facts.contains(*result))
    return result;
  emitter.push(*result);
  emitter.choose(
      emitter.isSame(*result, NotImplementedId),
      [&] {
        emitter.replaceTop(
            1, emitter.invoke(Helper::Finish, {emitter.peek(), emitter.peek(2), emitter.peek(1)}));
      },
      [] {});
  return emitter.pop();
}

/// A subclass on the right would be asked first.
bool leftComesFirst(Emitter &emitter) {
  std::optional<ObjectId> left = emitter.classOf(emitter.peek(1));
  if (!left || !emitter.host.isMutableClass(*left))
    return false;
  if (llvm::all_of(py::alternativesOf(emitter.peek().getType()), py::isNumber))
    return true;
  std::optional<ObjectId> right = emitter.classOf(emitter.peek());
  return right && (right == left || emitter.host.isSubclass(*right, *left) == false);
}

} // namespace

Attempt callAndWait(Emitter &emitter, ObjectId function, ArrayRef<Value> arguments) {
  if (emitter.isCold || !emitter.host.isHot() ||
      !callPythonFunction(emitter, {function}, {SmallVector<Value>(arguments)}, 0,
                          emitter.known(ExhaustedId)))
    return std::nullopt;
  if (!emitter.isReachable())
    return Value();
  Value result = emitter.pop();
  emitter.pop();
  return result;
}

Attempt callSpecial(Emitter &emitter, llvm::StringRef name, ArrayRef<Value> arguments) {
  std::optional<ObjectId> type = emitter.classOf(arguments.front());
  std::optional<ObjectId> method =
      type && emitter.host.isMutableClass(*type) ? emitter.host.special(*type, name) : std::nullopt;
  return method ? callAndWait(emitter, *method, arguments) : std::nullopt;
}

Attempt specialBinary(Emitter &emitter, BinaryKind kind, bool inPlace) {
  Value lhs = emitter.peek(1), rhs = emitter.peek();
  auto named = [&](const char *prefix) {
    return fmt::format("__{}{}__", prefix, spellingOf(kind).first);
  };
  // Python's own numbers decline anything that is not one of them.
  if (std::optional<ObjectId> type = emitter.classOf(rhs);
      type && emitter.host.isMutableClass(*type) &&
      isa<py::IntType, py::FloatType>(lhs.getType()) &&
      llvm::all_of(std::array{"int", "float"}, [&](const char *number) {
        return emitter.host.isSubclass(*type, emitter.host.builtinClass(number)) == false;
      }))
    return finishOperator(emitter, callSpecial(emitter, named("r"), {rhs, lhs}));
  if (!leftComesFirst(emitter))
    return std::nullopt;
  bool hasOwn = inPlace && emitter.host.special(*emitter.classOf(lhs), named("i"));
  return finishOperator(emitter, callSpecial(emitter, named(hasOwn ? "i" : ""), {lhs, rhs}));
}

Attempt specialCompare(Emitter &emitter, Comparison kind) {
  if (!leftComesFirst(emitter))
    return std::nullopt;
  return finishOperator(
      emitter, callSpecial(emitter, fmt::format("__{}__", spellingOf(kind).first), emitter.top(2)));
}

} // namespace pvjit::frontend
