// Questions about py types, and the lattice that they form.
#pragma once

#include "pvjit/Dialect/Effects.h"

namespace pvjit::py {

mlir::Type toType(mlir::MLIRContext *context, const ValueType &type);
ValueType toValueType(mlir::Type type);

/// The fields of a tuple or lazy object, or the alternatives of a union.
llvm::ArrayRef<mlir::Type> fieldsOf(mlir::Type type);
/// The alternatives of a union, or else the type alone.
llvm::SmallVector<mlir::Type> alternativesOf(mlir::Type type);
bool anyPart(mlir::Type type, llvm::function_ref<bool(mlir::Type)> predicate);

bool isBool(mlir::Type type);
bool isNumber(mlir::Type type);
/// A datetime64 or a timedelta64.
bool isTime(mlir::Type type);
/// A number or a time, unless it is a bool: Python code can tell two equal ones apart.
bool isDistinct(mlir::Type type);
bool isLazy(mlir::Type type, LazyKind kind);
/// Whether a value may hold a counted reference.
bool holdsReference(mlir::Type type);
/// Whether dropping a value may run a finaliser.
bool holdsObject(mlir::Type type);
bool holdsArray(mlir::Type type);
/// How many numbers ValueType::forEachNumber would visit.
unsigned numberCountOf(mlir::Type type);
/// Whether it is an instance, a list, a function, a cell or a generator that has not been
/// allocated.
bool isUnallocated(mlir::Type type);
/// Whether it is one of those, a tuple or a possible view, whose object may not exist yet.
bool isAllocatedLazily(mlir::Type type);

/// Whether it gives an object of the version's table, and so takes no reference.
bool isBorrowedBox(mlir::Operation *op);
/// Whether its result owns no reference, but keeps its operands alive instead.
bool sharesOperands(mlir::Operation *op);

/// The narrowest type that covers both. A null type is the bottom.
mlir::Type join(mlir::Type a, mlir::Type b);
/// Rounds the bounds of integers up, so that a loop's types settle in a few steps.
mlir::Type loosen(mlir::Type type);
/// The alternative of `wide` that takes values of `narrow`, or -1 if they must be boxed.
int alternativeFor(mlir::Type narrow, llvm::ArrayRef<mlir::Type> wide);
/// Whether py.widen can do it, which boxes nothing.
bool widensTo(mlir::Type narrow, mlir::Type wide);

/// The number behind an operand that was made from a constant, unless by way of a bool.
std::optional<double> constantBehind(mlir::Value value);
/// Whether it is `x**2` or `x**0.5` of a double, for which `pow` is seldom needed.
bool isGuardedPower(BinaryOp op);

/// Whether NumPy would warn of this operation on an array's elements, for some of them.
bool raisesFlags(mlir::Operation *op);

IntBound boundOf(const llvm::APInt &value);
/// The bound of a bool, an int or a NumPy integer.
IntBound boundOf(mlir::Type type);
/// A bound on the exact result of an operator other than a shift, a power or a true division.
IntBound exactBound(BinaryKind kind, IntBound lhs, IntBound rhs);
IntBound join(IntBound a, IntBound b);

} // namespace pvjit::py
