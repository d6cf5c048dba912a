#include "Backend.h"

#include "NarrowVectors.h"
#include "PipelineTuning.h"
#include "SelectiveSlp.h"
#include "SkipNullCounts.h"

#include "pvjit/Pipeline/Compiler.h"
#include "pvjit/Pipeline/Cpu.h"

#include "llvm/Analysis/LoopAccessAnalysis.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"

#include <mutex>

namespace pvjit {
namespace {

/// What generated code needs of -O2, which repeats much for the sake of C++. It takes a quarter off
/// the time of a compilation, and the code is as fast.
constexpr llvm::StringLiteral pipeline =
    "globaldce,always-inline,function("
    // Variables to registers, and flags to branches.
    "sroa<modify-cfg>,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,"
    "skip-null-counts,jump-threading,correlated-propagation,simplifycfg,"
    // Peeling an iteration settles the tags of unions.
    "loop-mssa(loop-instsimplify,loop-simplifycfg,loop-rotate,licm,simple-loop-unswitch),"
    "simplifycfg,"
    "loop(loop-idiom,indvars,loop-deletion,loop-unroll-full),"
    "sroa<modify-cfg>,gvn,sccp,bdce,instcombine<no-verify-fixpoint>,"
    "jump-threading,correlated-propagation,adce,loop-mssa(licm),simplifycfg,"
    // Vectors.
    "loop(loop-rotate),loop-vectorize,loop-load-elim,narrow-vectors,"
    "instcombine<no-verify-fixpoint>,"
    "simplifycfg<hoist-common-insts;sink-common-insts>,selective-slp,vector-combine,"
    "loop-mssa(licm),loop-sink,div-rem-pairs,simplifycfg"
    "),globaldce";

} // namespace

llvm::Expected<Machine> hostMachine(bool optimises) {
  static std::atomic<llvm::TargetMachine *> spares[2];
  auto lend = [&spare = spares[size_t(optimises)]](llvm::TargetMachine *machine) {
    return Machine(machine, [&spare](llvm::TargetMachine *used) { delete spare.exchange(used); });
  };
  if (llvm::TargetMachine *machine = spares[size_t(optimises)].exchange(nullptr))
    return lend(machine);
  initialiseNativeTarget();
  const Cpu &cpu = Cpu::target();
  llvm::orc::JITTargetMachineBuilder builder{llvm::Triple(llvm::sys::getProcessTriple())};
  builder.setCPU(cpu.name);
  for (const std::string &feature : cpu.lacking)
    builder.getFeatures().AddFeature(feature, false);
  builder.addFeatures(cpu.features);
  builder.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  builder.getOptions().LoopAlignment = tuning::loopAlignment;
  builder.setCodeGenOptLevel(optimises ? llvm::CodeGenOptLevel::Default
                                       : llvm::CodeGenOptLevel::None);
  builder.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  llvm::Expected<std::unique_ptr<llvm::TargetMachine>> made = builder.createTargetMachine();
  if (!made)
    return made.takeError();
  return lend(made->release());
}

namespace {

llvm::Expected<Machine> aim(llvm::Module &module, bool optimises) {
  llvm::Expected<Machine> machine = hostMachine(optimises);
  if (machine) {
    module.setDataLayout((*machine)->createDataLayout());
    module.setTargetTriple((*machine)->getTargetTriple());
  }
  return machine;
}

template <typename Pass>
void registerPass(llvm::PassBuilder &builder, llvm::StringRef name) {
  builder.registerPipelineParsingCallback(
      [name](llvm::StringRef wanted, llvm::FunctionPassManager &passes, auto) {
        if (wanted == name)
          passes.addPass(Pass());
        return wanted == name;
      });
}

/// LLVM's choice of two-address instructions takes quadratic time in the length of a block.
void splitLongBlocks(llvm::Module &module) {
  for (llvm::Function &function : module)
    for (llvm::BasicBlock &block : function) {
      unsigned length = 0;
      for (llvm::Instruction &instruction : block) {
        // Phis and allocas have to stay at the start of their block.
        length = llvm::isa<llvm::PHINode, llvm::AllocaInst>(instruction) ? 0 : length + 1;
        if (length > tuning::longestBasicBlock) {
          // A block that has an address is not joined on again.
          llvm::BlockAddress::get(block.splitBasicBlock(&instruction));
          break;
        }
      }
    }
}

} // namespace

void initialiseNativeTarget() {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    // One test of overlap for a whole nest fails where a row is combined with another of its array.
    llvm::VectorizerParams::HoistRuntimeChecks = false;
  });
}

llvm::Error linkPrimitives(llvm::Module &module, llvm::StringRef bitcode) {
  llvm::Expected<std::unique_ptr<llvm::Module>> library =
      llvm::getLazyBitcodeModule({bitcode, "primitives"}, module.getContext());
  if (!library)
    return library.takeError();
  module.setDataLayout((*library)->getDataLayout());
  module.setTargetTriple((*library)->getTargetTriple());
  auto makeInline = [](llvm::Module &linked, const llvm::StringSet<> &names) {
    for (llvm::StringRef name : names.keys())
      if (llvm::Function *function = linked.getFunction(name);
          function && !function->isDeclaration()) {
        function->setLinkage(llvm::Function::InternalLinkage);
        function->addFnAttr(llvm::Attribute::AlwaysInline);
      }
  };
  if (llvm::Linker::linkModules(module, std::move(*library), llvm::Linker::LinkOnlyNeeded,
                                makeInline))
    return llvm::createStringError("the runtime's primitives cannot be linked");
  // The primitives were compiled for any CPU, and their target attributes would prevent inlining.
  for (llvm::Function &function : module)
    for (llvm::StringRef attribute :
         {"target-cpu", "target-features", "tune-cpu", "min-legal-vector-width"})
      function.removeFnAttr(attribute);
  return llvm::Error::success();
}

llvm::Error optimise(llvm::Module &module) {
  llvm::Expected<Machine> machine = aim(module, /*optimises=*/true);
  if (!machine)
    return machine.takeError();
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(machine->get());
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  registerPass<SkipNullCounts>(builder, "skip-null-counts");
  registerPass<NarrowVectors>(builder, "narrow-vectors");
  registerPass<SelectiveSlp>(builder, "selective-slp");
  llvm::ModulePassManager passes;
  if (llvm::Error error = builder.parsePassPipeline(passes, pipeline))
    return error;
  passes.run(module, modules);
  return llvm::Error::success();
}

llvm::Expected<std::string> generateCode(llvm::Module &module, llvm::CodeGenFileType type,
                                         bool isOptimised) {
  llvm::Expected<Machine> machine = aim(module, isOptimised);
  if (!machine)
    return machine.takeError();
  splitLongBlocks(module);
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  if ((*machine)->addPassesToEmitFile(passes, stream, nullptr, type))
    return llvm::createStringError("LLVM cannot generate code for this machine");
  passes.run(module);
  return std::string(bytes);
}

std::string llvmVersion() { return LLVM_VERSION_STRING; }

} // namespace pvjit
