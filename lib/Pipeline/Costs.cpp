#include "pvjit/Pipeline/Costs.h"

#include "Backend.h"
#include "pvjit/Pipeline/Cpu.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace pvjit {
namespace {

InstructionCosts lookUp(llvm::TargetMachine &machine) {
  using namespace llvm;
  LLVMContext context;
  Module module("costs", context);
  module.setDataLayout(machine.createDataLayout());
  Function *function = Function::Create(FunctionType::get(Type::getVoidTy(context), false),
                                        Function::ExternalLinkage, "costs", module);
  TargetTransformInfo tables = machine.getTargetTransformInfo(*function);

  constexpr auto throughput = TargetTransformInfo::TCK_RecipThroughput;
  unsigned lanes = Cpu::target().vectorBytes / sizeof(double);
  Type *real = Type::getDoubleTy(context), *reals = FixedVectorType::get(real, lanes);
  Value *addresses = PoisonValue::get(FixedVectorType::get(PointerType::get(context, 0), lanes));
  auto division = [&](Type *type) {
    return double(tables.getArithmeticInstrCost(Instruction::FDiv, type, throughput).getValue());
  };
  auto root = [&](Type *type) {
    return double(
        tables.getIntrinsicInstrCost({Intrinsic::sqrt, type, type}, throughput).getValue());
  };
  auto scattered = [&](Intrinsic::ID access) {
    MemIntrinsicCostAttributes all(access, reals, addresses, /*VariableMask=*/false,
                                   Align(sizeof(double)));
    return double(tables.getMemIntrinsicInstrCost(all, throughput).getValue()) / lanes;
  };
  return {division(real),
          root(real),
          division(reals),
          root(reals),
          scattered(Intrinsic::masked_gather),
          scattered(Intrinsic::masked_scatter)};
}

} // namespace

const InstructionCosts &InstructionCosts::ofTarget() {
  static const InstructionCosts only = [] {
    // With no machine the compilation fails later, and says why.
    std::optional<Machine> machine = llvm::expectedToOptional(hostMachine(/*optimises=*/true));
    return machine ? lookUp(**machine) : InstructionCosts();
  }();
  return only;
}

} // namespace pvjit
