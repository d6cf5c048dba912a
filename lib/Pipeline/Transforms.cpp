#include "Transforms.h"

#include "pvjit/Analysis/SharedMemory.h"
#include "pvjit/Transforms/Passes.h"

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
  bool eager = settings.testing.eager, isStandalone = settings.policy.hostArguments.has_value();
  return std::array{
      Step{createRemoveDeadCode(), needed},
      Step{createInjectFault({settings.fault}), optional, !settings.fault.empty()},
      Step{createOrderForeignAccesses(), needed},
      Step{createSimplify()},
      Step{createMergeReads()},
      Step{createHoistGuards()},
      Step{createFuseArrays()},
      Step{createOutlineStages(), needed},
      Step{createCountWhileLoops()},
      Step{createUnrollLoops()},
      Step{createParalleliseLoops({eager}), optional, settings.usesThreads},
      Step{createTabulateCalls()},
      Step{createVectoriseLoops(
          {settings.target.vectorBytes, eager, settings.usesThreads && !isStandalone})},
      Step{createRemoveDeadCode(), needed},
      Step{createForceExits(), needed, settings.testing.exitPeriod != 0},
      Step{createVersionNests()},
      Step{createRemoveDeadCode(), needed},
      Step{createFuseLoops()},
      Step{createReorderNests()},
      Step{createParalleliseLoops({eager, /*isLate=*/true}), optional, settings.usesThreads},
      Step{createVersionLoops()},
      Step{createRemoveDeadCode(), needed},
      Step{createDropRemembered()},
      Step{createSinkSquares()},
      Step{createPrepareDivisors()},
      Step{createInsertReferenceCounts(), needed},
      Step{createCancelReferenceCounts()},
      Step{createDetachLoops(), optional, !isStandalone},
      Step{createMakeStandalone(), needed, isStandalone},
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
