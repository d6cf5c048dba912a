// Runs any of pvjit's passes on MLIR text.
#include "pvjit/Conversion/Conversion.h"
#include "pvjit/Dialect/Ops.h"
#include "pvjit/Transforms/Passes.h"
#include "pvjit/Analysis/SharedMemory.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::registerPass(pvjit::createRemoveDeadCodePass);
  mlir::registerPass([] { return pvjit::createSettleProbesPass(/*isDraft=*/true); });
  mlir::registerPass(pvjit::createOrderForeignAccessesPass);
  mlir::registerPass(pvjit::createFuseArraysPass);
  mlir::registerPass(pvjit::createOutlineStagesPass);
  mlir::registerPass(pvjit::createUnrollLoopsPass);
  mlir::registerPass([] { return pvjit::createParalleliseLoopsPass(); });
  mlir::registerPass([] { return pvjit::createVectoriseLoopsPass(); });
  mlir::registerPass(pvjit::createVersionNestsPass);
  mlir::registerPass(pvjit::createFuseLoopsPass);
  mlir::registerPass(pvjit::createInterchangeLoopsPass);
  mlir::registerPass(pvjit::createVersionLoopsPass);
  mlir::registerPass(pvjit::createSinkSquaresPass);
  mlir::registerPass(pvjit::createTabulateCallsPass);
  mlir::registerPass(pvjit::createPrepareDivisorsPass);
  mlir::registerPass(pvjit::createDetachLoopsPass);
  mlir::registerPass([] { return pvjit::createWidenLanesPass(); });
  mlir::registerPass(pvjit::createForceExitsPass);
  mlir::registerPass(pvjit::createInsertReferenceCountsPass);
  mlir::registerPass(pvjit::createCancelReferenceCountsPass);
  mlir::registerPass([] { return pvjit::createInjectFaultPass(); });
  mlir::registerPass([] { return pvjit::createLowerPyPass(); });
  mlir::registerPass(pvjit::createFinishLoweringPass);
  mlir::registerPass(pvjit::createDescribeLinesPass);

  mlir::DialectRegistry registry;
  registry.insert<pvjit::py::PyDialect, mlir::arith::ArithDialect, mlir::cf::ControlFlowDialect,
                  mlir::func::FuncDialect, mlir::LLVM::LLVMDialect, mlir::math::MathDialect>();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "pvjit's pass driver\n", registry));
}
