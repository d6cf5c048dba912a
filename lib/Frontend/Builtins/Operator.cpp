// The `operator` module.

#include "Builtins.h"
#include "Frontend/Walk/Walk.h"

namespace pvjit::frontend {
namespace {

/// NumPy may reuse a temporary for the result of an operator, but not for that of a call.
bool hasArray(const BuiltinCall &call) {
  return llvm::any_of(call.arguments, [](Value value) { return py::holdsArray(value.getType()); });
}

Value arithmetic(const BuiltinCall &call) {
  return hasArray(call) ? nullptr
                        : binary(call.emitter, BinaryKind(call.row.detail), call[0], call[1]);
}

Value comparison(const BuiltinCall &call) {
  return hasArray(call) ? nullptr
                        : compare(call.emitter, Comparison(call.row.detail), call[0], call[1]);
}

constexpr Builtin row(llvm::StringRef name, BinaryKind kind) {
  return {name, arithmetic, 2, 2, "", "", int(kind)};
}

constexpr Builtin row(llvm::StringRef name, Comparison kind) {
  return {name, comparison, 2, 2, "", "", int(kind)};
}

constexpr Builtin rows[] = {
    row("operator.add", BinaryKind::Add),     row("operator.and_", BinaryKind::And),
    row("operator.eq", Comparison::Eq),       row("operator.floordiv", BinaryKind::FloorDiv),
    row("operator.ge", Comparison::Ge),       row("operator.gt", Comparison::Gt),
    row("operator.le", Comparison::Le),       row("operator.lshift", BinaryKind::Shl),
    row("operator.lt", Comparison::Lt),       row("operator.mod", BinaryKind::Mod),
    row("operator.mul", BinaryKind::Mul),     row("operator.ne", Comparison::Ne),
    row("operator.or_", BinaryKind::Or),      row("operator.pow", BinaryKind::Pow),
    row("operator.rshift", BinaryKind::Shr),  row("operator.sub", BinaryKind::Sub),
    row("operator.truediv", BinaryKind::Div), row("operator.xor", BinaryKind::Xor),
};

} // namespace

ArrayRef<Builtin> operatorBuiltins() { return rows; }

} // namespace pvjit::frontend
