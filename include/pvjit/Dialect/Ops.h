// The py dialect.
#pragma once

#include "pvjit/ABI/Native.h"
#include "pvjit/Dialect/Traits.h"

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

/// The effects of an op of Ops.td's class Py_ValueOp, other than what it reads.
void getValueEffects(mlir::Operation *op,
                     llvm::SmallVectorImpl<mlir::MemoryEffects::EffectInstance> &effects);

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
std::optional<bool> constantBool(mlir::Value value);
/// The exact result of an operator on two constant ints, if it is worth folding.
std::optional<llvm::APInt> evaluate(BinaryKind kind, mlir::Value lhs, mlir::Value rhs);
mlir::IntegerAttr intAttribute(mlir::Builder &builder, const llvm::APInt &value);

mlir::Value createInt(mlir::ImplicitLocOpBuilder &builder, int64_t value);

/// Null if it has no result.
mlir::Type resultTypeOf(mlir::MLIRContext *context, Primitive primitive);
mlir::ParseResult parsePrimitiveName(mlir::OpAsmParser &parser, mlir::IntegerAttr &number);
void printPrimitiveName(mlir::OpAsmPrinter &printer, PrimitiveOp op, mlir::IntegerAttr number);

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
