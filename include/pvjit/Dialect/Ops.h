// The py dialect.
#pragma once

#include "pvjit/ABI/Native.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "pvjit/Dialect/Dialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "pvjit/Dialect/Types.h.inc"

namespace pvjit::py {

// Ops.td says what these mean.
template <typename Op>
struct Observable : mlir::OpTrait::TraitBase<Op, Observable> {};
template <typename Op>
struct Borrows : mlir::OpTrait::TraitBase<Op, Borrows> {};
template <typename Op>
struct Slow : mlir::OpTrait::TraitBase<Op, Slow> {};

} // namespace pvjit::py

#define GET_OP_CLASSES
#include "pvjit/Dialect/Ops.h.inc"

namespace pvjit::py {

/// The operand that an op exits to, or null if it cannot exit.
mlir::OpOperand *stateOperand(mlir::Operation *op);

/// Wide enough for arithmetic on any two integer constants' bounds.
constexpr unsigned constantBits = 320;
std::optional<llvm::APInt> constantInt(mlir::Value value);
std::optional<int64_t> constantInt64(mlir::Value value);
std::optional<double> constantFloat(mlir::Value value);
mlir::IntegerAttr intAttribute(mlir::Builder &builder, const llvm::APInt &value);

mlir::Value createInt(mlir::ImplicitLocOpBuilder &builder, int64_t value);

/// On a function that takes over its arguments' references, so that they die when it drops them.
constexpr llvm::StringLiteral adoptsArgumentsAttribute = "py.adopts_arguments";
/// On the kernel of a py.speculate: how many lanes it has.
constexpr llvm::StringLiteral lanesAttribute = "py.lanes";
/// On the kernel of a py.parallel: the number of iterations of which it is best given a multiple.
constexpr llvm::StringLiteral parallelAttribute = "py.parallel";
/// On a function of py.stages: how many of its arguments are elements. The rest are scalars.
constexpr llvm::StringLiteral stageAttribute = "py.stage";
/// On such a function: the runtime reads the floating-point status flags that it leaves.
constexpr llvm::StringLiteral flagsAttribute = "py.flags";

/// Whether a pass made the function. It then counts no references and never exits.
bool isKernel(mlir::func::FuncOp function);

} // namespace pvjit::py
