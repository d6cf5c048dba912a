// The vector form of each machine-level op, under a mask.
#pragma once

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Builders.h"

namespace pvjit::lanes {

/// A value in all lanes: a scalar, a vector, or the first lane's scalar and a step.
struct Lanes {
  mlir::Value value;
  mlir::Value step = nullptr;
};

class VectorOps {
public:
  VectorOps(mlir::LLVM::LLVMFuncOp function, unsigned width, bool hasMaskRegisters);

  template <typename Op, typename... Arguments>
  Op create(Arguments &&...arguments) {
    return Op::create(builder, std::forward<Arguments>(arguments)...);
  }
  mlir::VectorType vectorOf(mlir::Type element) const {
    return mlir::VectorType::get(width, element);
  }
  mlir::Value constant(mlir::Type type, int64_t value);
  mlir::Value toVector(Lanes lanes);
  /// The lanes of the mask in which the condition is `wanted`. It may be poison in the others.
  mlir::Value where(mlir::Value condition, bool wanted);
  mlir::Value any(mlir::Value vector);
  mlir::Value countOf(mlir::Value vector);
  mlir::Value allocate(mlir::Type type);
  mlir::Block *newBlock() { return &function.getBody().emplaceBlock(); }
  void abandonIf(mlir::Value condition);

  /// For an op that differs between lanes.
  Lanes affine(mlir::Operation *op, llvm::ArrayRef<Lanes> inputs);
  mlir::Value varying(mlir::Operation *op, llvm::ArrayRef<Lanes> inputs);

  mlir::ImplicitLocOpBuilder builder;
  const unsigned width;
  /// Whether some of libm's functions may be vector code.
  bool guardedMath = false;
  mlir::Value mask;
  /// The number of lanes in use, and their mask.
  mlir::Value count, entryMask;

private:
  mlir::Value load(mlir::LLVM::LoadOp op, Lanes address);
  mlir::Value gather(mlir::LLVM::LoadOp op, Lanes address);
  mlir::Value loadSpaced(mlir::LLVM::LoadOp op, mlir::Value first, int64_t spacing);
  mlir::Value loadEach(mlir::LLVM::LoadOp op, llvm::function_ref<mlir::Value(unsigned)> addressOf);
  void store(mlir::LLVM::StoreOp op, mlir::Value value, Lanes address);
  /// Emits one of the two. Their results, if they have any, are merged.
  mlir::Value ifElse(mlir::Value condition, llvm::function_ref<mlir::Value()> then,
                     llvm::function_ref<mlir::Value()> otherwise);
  mlir::Value isFull();
  mlir::Value divide(mlir::Operation *op, mlir::Value lhs, Lanes divisor);
  mlir::Value divideAsReals(mlir::Operation *op, mlir::Value lhs, mlir::Value rhs, bool isUniform);
  mlir::Value applyUfunc(mlir::LLVM::CallOp call, mlir::Value loop, mlir::Value input);
  mlir::LLVM::LLVMFuncOp callerOf(mlir::LLVM::LLVMFuncOp callee);
  void callHelper(llvm::StringRef name, llvm::ArrayRef<mlir::Value> inputs);

  mlir::LLVM::LLVMFuncOp function;
  /// Without them a masked store is slow, and a masked access to narrow elements a branch for each.
  bool hasMaskRegisters;
  mlir::Block *abandoned = nullptr;
};

} // namespace pvjit::lanes
