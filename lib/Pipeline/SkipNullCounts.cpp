#include "SkipNullCounts.h"

#include "pvjit/ABI/Primitives.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace pvjit {
namespace {

bool isOftenNull(const Value *pointer) {
  const auto *joined = dyn_cast<PHINode>(pointer);
  return joined ? any_of(joined->incoming_values(), IsaPred<ConstantPointerNull>)
                : isa<ConstantPointerNull>(pointer);
}

} // namespace

PreservedAnalyses SkipNullCounts::run(Function &function, FunctionAnalysisManager &) {
  const Module &module = *function.getParent();
  const Value *counts[] = {module.getFunction(infoOf(Primitive::RetainOptional).symbol),
                           module.getFunction(infoOf(Primitive::ReleaseOptional).symbol)};
  SmallVector<CallInst *> calls;
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<CallInst>(&instruction);
        call && is_contained(counts, call->getCalledOperand()) &&
        isOftenNull(call->getArgOperand(0)))
      calls.push_back(call);
  for (CallInst *call : calls) {
    Instruction *end = SplitBlockAndInsertIfThen(
        IRBuilder<>(call).CreateIsNotNull(call->getArgOperand(0)), call, /*Unreachable=*/false,
        MDBuilder(call->getContext()).createUnlikelyBranchWeights());
    call->moveBefore(end->getIterator());
  }
  return calls.empty() ? PreservedAnalyses::all() : PreservedAnalyses::none();
}

} // namespace pvjit
