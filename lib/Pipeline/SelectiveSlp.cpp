#include "SelectiveSlp.h"

#include "pvjit/Conversion/Conversion.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Vectorize/SLPVectorizer.h"

using namespace llvm;

namespace pvjit {
namespace {

/// Whether the loops carry floats and read none from memory, so that each step waits for the last.
/// SLP's shuffles would lengthen that chain.
bool onlyChainsFloats(const LoopInfo &loops) {
  bool carries = false, reads = false;
  for (const llvm::Loop *loop : loops)
    for (const BasicBlock *block : loop->blocks())
      for (const Instruction &instruction : *block)
        if (instruction.getType()->isFPOrFPVectorTy()) {
          carries |= isa<PHINode>(instruction);
          reads |= instruction.mayReadFromMemory();
        }
  return carries && !reads;
}

} // namespace

PreservedAnalyses SelectiveSlp::run(Function &function, FunctionAnalysisManager &analyses) {
  // SLP pairs unlike operations by doing each on both lanes, and the spare ones raise flags.
  if (function.hasFnAttribute(noSpareLanesAttribute) ||
      onlyChainsFloats(analyses.getResult<LoopAnalysis>(function)))
    return PreservedAnalyses::all();
  return SLPVectorizerPass().run(function, analyses);
}

} // namespace pvjit
