#include "Transforms.h"

#include "pvjit/Transforms/Passes.h"
#include "pvjit/Analysis/SharedMemory.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace pvjit {
namespace {

struct Step {
  std::unique_ptr<mlir::Pass> pass;
  /// Whether the code is right without it.
  bool isOptional = true;
  bool isWanted = true;
};

auto stepsFor(const CompileSettings &settings) {
  constexpr bool optional = true, needed = false;
  LoopSettings loops{settings.target.vectorBytes, settings.testing.eager};
  return std::array{
      Step{createRemoveDeadCodePass(), needed},
      Step{createInjectFaultPass(settings.fault), optional, !settings.fault.empty()},
      Step{createOrderForeignAccessesPass(), needed},
      Step{createFuseArraysPass()},
      Step{createOutlineStagesPass(), needed},
      Step{createUnrollLoopsPass()},
      Step{createParalleliseLoopsPass(loops), optional, settings.usesThreads},
      Step{createTabulateCallsPass()},
      Step{createVectoriseLoopsPass(loops)},
      Step{createRemoveDeadCodePass(), needed},
      Step{createForceExitsPass(), needed, settings.testing.exitPeriod != 0},
      Step{createVersionNestsPass()},
      Step{createRemoveDeadCodePass(), needed},
      Step{createFuseLoopsPass()},
      Step{createInterchangeLoopsPass()},
      Step{createParalleliseLoopsPass({loops.vectorBytes, loops.eager, /*isLate=*/true}), optional,
           settings.usesThreads},
      Step{createVersionLoopsPass()},
      Step{createRemoveDeadCodePass(), needed},
      Step{createSinkSquaresPass()},
      Step{createPrepareDivisorsPass()},
      Step{createInsertReferenceCountsPass(), needed},
      Step{createCancelReferenceCountsPass()},
      Step{createDetachLoopsPass()},
  };
}

} // namespace

void addTransforms(mlir::PassManager &passes, const CompileSettings &settings) {
  for (auto &[pass, isOptional, isWanted] : stepsFor(settings)) {
    if (!isWanted ||
        (isOptional && llvm::is_contained(settings.testing.skippedPasses, pass->getArgument())))
      continue;
    if (pass->getOpName() == mlir::func::FuncOp::getOperationName())
      passes.addNestedPass<mlir::func::FuncOp>(std::move(pass));
    else
      passes.addPass(std::move(pass));
  }
}

std::vector<std::string> optionalTransforms() {
  std::vector<std::string> names;
  for (const Step &step : stepsFor({}))
    if (step.isOptional && !llvm::is_contained(names, step.pass->getArgument()))
      names.push_back(step.pass->getArgument().str());
  return names;
}

} // namespace pvjit
