#include "Backend.h"

#include "pvjit/Pipeline/Compiler.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"

#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

namespace pvjit {
namespace {

llvm::Expected<llvm::TargetMachine &> hostMachine() {
  static llvm::TargetMachine *machine = nullptr;
  if (machine)
    return *machine;
  initialiseNativeTarget();
  llvm::Expected<llvm::orc::JITTargetMachineBuilder> builder =
      llvm::orc::JITTargetMachineBuilder::detectHost();
  if (!builder)
    return builder.takeError();
  builder->getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  builder->setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  llvm::Expected<std::unique_ptr<llvm::TargetMachine>> made = builder->createTargetMachine();
  if (!made)
    return made.takeError();
  return *(machine = made->release());
}

} // namespace

void initialiseNativeTarget() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
}

llvm::Error optimise(llvm::Module &module, bool runsPasses) {
  llvm::Expected<llvm::TargetMachine &> machine = hostMachine();
  if (!machine)
    return machine.takeError();
  module.setDataLayout(machine->createDataLayout());
  module.setTargetTriple(machine->getTargetTriple());
  if (!runsPasses) {
    // The code generator then takes its quick path too.
    for (llvm::Function &function : module)
      if (!function.isDeclaration()) {
        function.addFnAttr(llvm::Attribute::OptimizeNone);
        function.addFnAttr(llvm::Attribute::NoInline);
      }
    return llvm::Error::success();
  }

  llvm::PipelineTuningOptions tuning;
  tuning.SLPVectorization = true;
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&*machine, tuning);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2).run(module, modules);
  return llvm::Error::success();
}

llvm::Expected<std::string> generateCode(llvm::Module &module, llvm::CodeGenFileType type) {
  llvm::Expected<llvm::TargetMachine &> machine = hostMachine();
  if (!machine)
    return machine.takeError();
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, stream, nullptr, type))
    return llvm::createStringError("LLVM cannot generate code for this machine");
  passes.run(module);
  return std::string(bytes);
}

bool hostAllowsGuardedPowers() {
#ifdef __GLIBC__
  // The pow of 2.28 is the one whose error bound the guard relies on.
  llvm::VersionTuple libc;
  static const bool allowed = !libc.tryParse(gnu_get_libc_version()) &&
                              libc >= llvm::VersionTuple(2, 28) &&
                              llvm::sys::getHostCPUFeatures().lookup("fma");
  return allowed;
#else
  return false;
#endif
}

unsigned hostVectorBytes() {
  static const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  return features.lookup("avx512dq") ? 64 : features.lookup("avx2") ? 32 : 16;
}

std::string hostCpuName() { return llvm::sys::getHostCPUName().str(); }

std::string hostCpuFeatures() {
  std::vector<llvm::StringRef> names;
  llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  for (const auto &[name, isPresent] : features)
    if (isPresent)
      names.push_back(name);
  llvm::sort(names);
  return llvm::join(names, " ");
}

std::string llvmVersion() { return LLVM_VERSION_STRING; }

} // namespace pvjit
