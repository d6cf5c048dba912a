#include "pvjit/Pipeline/Compiler.h"

#include "Backend.h"
#include "Survive.h"
#include "Symbols.h"
#include "Transforms.h"

#include "pvjit/ABI/Limits.h"
#include "pvjit/Analysis/SharedMemory.h"
#include "pvjit/Conversion/Conversion.h"
#include "pvjit/Dialect/TypeRules.h"
#include "pvjit/Frontend/Frontend.h"
#include "pvjit/Pipeline/CodeCache.h"
#include "pvjit/Pipeline/MemoryBudget.h"
#include "pvjit/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace pvjit {
namespace {

constexpr llvm::StringLiteral llvmOptimiser = "llvm";

std::string bitcodeOf(const llvm::Module &module) {
  llvm::SmallVector<char, 0> bytes;
  llvm::BitcodeWriter writer(bytes);
  writer.writeModule(module);
  writer.writeStrtab();
  return {bytes.begin(), bytes.end()};
}

/// Loops on arrays are not held up, since they gain so much more.
bool isWorthDrafting(mlir::ModuleOp module) {
  unsigned count = 0;
  bool hasArrays = false;
  module.walk([&](mlir::Operation *op) {
    ++count;
    hasArrays |= llvm::any_of(op->getOperandTypes(), py::holdsArray);
  });
  return count > limits::operationsWithoutDraft && !hasArrays;
}

llvm::Error checkMemory(mlir::ModuleOp module) {
  size_t count = 0;
  module.walk([&](mlir::Operation *op) { count += op->getNumOperands(); });
  return hasMemoryToCompile(count) ? llvm::Error::success()
                                   : llvm::createStringError(tooLittleMemory);
}

class Compilation {
public:
  explicit Compilation(const CompileSettings &settings)
      : settings(settings), context(mlir::MLIRContext::Threading::DISABLED) {
    mlir::registerBuiltinDialectTranslation(context);
    mlir::registerLLVMDialectTranslation(context);
    context.getDiagEngine().registerHandler([this](mlir::Diagnostic &diagnostic) {
      auto place = diagnostic.getLocation()->findInstanceOf<mlir::FileLineColLoc>();
      if (place && diagnostic.getSeverity() == mlir::DiagnosticSeverity::Remark)
        result.findings.remarks.insert(
            {place.getColumn(), int(place.getLine()), Remark::Loop, diagnostic.str()});
      else if (firstDiagnostic.empty())
        llvm::raw_string_ostream(firstDiagnostic) << diagnostic.getLocation() << ": " << diagnostic;
    });
  }

  llvm::Expected<CompiledObject> run(Host &host, const EntryPoint &entry) {
    auto module = translate(context, host, settings.policy, entry, result.findings);
    if (!module)
      return module.takeError();
    if (llvm::Error error = checkMemory(**module))
      return error;
    if (settings.nogil)
      (*module)->getOperation()->setAttr(nogilAttribute, mlir::UnitAttr::get(&context));
    result.isDraft = settings.mayDraft && (settings.policy.isHot || result.findings.observes) &&
                     isWorthDrafting(**module);
    // The frontend's output is always verified: it is small, and a slip there would be a
    // miscompile.
    if (mlir::failed(mlir::verify(**module)) || !transform(**module) || !lower(**module))
      return internalError();
    llvm::LLVMContext llvmContext;
    std::unique_ptr<llvm::Module> llvmModule = mlir::translateModuleToLLVMIR(**module, llvmContext);
    if (!llvmModule)
      return internalError();
    if (llvm::any_of(result.sites, [](const Site &site) { return !site.kernel.empty(); }))
      result.bitcode = bitcodeOf(*llvmModule);
    return finish(*llvmModule);
  }

  llvm::Expected<CompiledObject> runOnKernel(llvm::StringRef bitcode, llvm::StringRef name) {
    llvm::LLVMContext llvmContext;
    llvm::Expected<std::unique_ptr<llvm::Module>> module =
        llvm::parseBitcodeFile({bitcode, name}, llvmContext);
    if (!module)
      return module.takeError();
    (*module)->getFunction(entryName)->eraseFromParent();
    llvm::Function *kernel = (*module)->getFunction(name);
    kernel->setName(entryName);
    kernel->setLinkage(llvm::Function::ExternalLinkage);
    return finish(**module);
  }

private:
  llvm::Expected<CompiledObject> finish(llvm::Module &module) {
    nameSymbols(module);
    std::string key = settings.cache
                          ? settings.cache->keyOf(bitcodeOf(module) +
                                                  (settings.primitives.empty() ? "" : "inlined"))
                          : "";
    if (std::optional<std::string> cached =
            settings.cache ? settings.cache->load(key) : std::nullopt) {
      result.bytes = std::move(*cached);
      result.isFromCache = true;
    } else if (llvm::Error error = generate(module)) {
      return error;
    } else if (settings.cache) {
      settings.cache->store(key, result.bytes);
    }
    return std::move(result);
  }

  llvm::Error generate(llvm::Module &module) {
    bool isOptimised = runs(llvmOptimiser) && !result.isDraft;
    if (isOptimised && !settings.primitives.empty())
      if (llvm::Error error = linkPrimitives(module, settings.primitives))
        return error;
    if (llvm::Error error = isOptimised ? optimise(module) : llvm::Error::success())
      return error;
    list("llvm", module);
    if (settings.emit == "asm")
      if (llvm::Error error = generateCode(*llvm::CloneModule(module),
                                           llvm::CodeGenFileType::AssemblyFile, isOptimised)
                                  .moveInto(result.listing))
        return error;
    return generateCode(module, llvm::CodeGenFileType::ObjectFile, isOptimised)
        .moveInto(result.bytes);
  }

  template <typename Printable>
  void list(llvm::StringRef stage, const Printable &module) {
    if (settings.emit == stage)
      llvm::raw_string_ostream(result.listing) << module << '\n';
  }

  bool runs(llvm::StringRef pass) const {
    return !llvm::is_contained(settings.testing.skippedPasses, pass);
  }

  bool runPasses(mlir::ModuleOp module, llvm::function_ref<void(mlir::PassManager &)> add) {
    static const bool verifiesEachPass = std::getenv("PVJIT_VERIFY_PASSES") != nullptr;
    mlir::PassManager passes(&context);
    passes.enableVerifier(verifiesEachPass);
    add(passes);
    return mlir::succeeded(passes.run(module));
  }

  bool transform(mlir::ModuleOp module) {
    bool succeeded = runPasses(module, [&](mlir::PassManager &passes) {
      if (result.isDraft || settings.policy.isHot)
        passes.addNestedPass<mlir::func::FuncOp>(createSettleProbes({result.isDraft}));
      addTransforms(passes, settings);
    });
    list("py", *module.getOperation());
    return succeeded;
  }

  bool lower(mlir::ModuleOp module) {
    if (!runPasses(module, [&](auto &passes) {
          passes.addPass(createLowerPy(settings.target, result.sites));
          passes.addPass(createWidenLanes({settings.target.hasMaskRegisters()}));
        }))
      return false;
    list("mlir", *module.getOperation());
    return runPasses(module, [](auto &passes) {
      passes.addPass(createFinishLowering());
      if (showsSymbols())
        passes.addPass(createDescribeLines());
    });
  }

  llvm::Error internalError() const {
    return llvm::createStringError("internal compiler error: " + firstDiagnostic);
  }

  const CompileSettings &settings;
  mlir::MLIRContext context;
  CompiledObject result;
  std::string firstDiagnostic;
};

llvm::Expected<CompiledObject> attempt(llvm::function_ref<llvm::Expected<CompiledObject>()> work) {
  std::optional<llvm::Expected<CompiledObject>> result;
  if (llvm::Error error = survive([&] { result.emplace(work()); }))
    return error;
  return std::move(*result);
}

} // namespace

std::vector<std::string> optionalPasses() {
  std::vector<std::string> names = optionalTransforms();
  names.push_back(llvmOptimiser.str());
  return names;
}

llvm::Expected<CompiledObject> compile(Host &host, const EntryPoint &entry,
                                       const CompileSettings &settings) {
  return attempt([&] { return Compilation(settings).run(host, entry); });
}

llvm::Expected<CompiledObject> compileKernel(llvm::StringRef bitcode, llvm::StringRef kernel,
                                             const CompileSettings &settings) {
  return attempt([&] { return Compilation(settings).runOnKernel(bitcode, kernel); });
}

} // namespace pvjit
