// Runs any of pvjit's passes on MLIR text.
#include "pvjit/Analysis/SharedMemory.h"
#include "pvjit/Conversion/Conversion.h"
#include "pvjit/Dialect/Ops.h"
#include "pvjit/Transforms/Passes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  pvjit::registerTransformsPasses();
  pvjit::registerConversionPasses();
  mlir::DialectRegistry registry;
  registry.insert<pvjit::py::PyDialect, mlir::arith::ArithDialect, mlir::cf::ControlFlowDialect,
                  mlir::func::FuncDialect, mlir::LLVM::LLVMDialect, mlir::math::MathDialect>();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "pvjit's pass driver\n", registry));
}
