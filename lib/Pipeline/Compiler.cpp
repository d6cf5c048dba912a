#include "pvjit/Pipeline/Compiler.h"

#include "Backend.h"
#include "Survive.h"
#include "Symbols.h"
#include "Transforms.h"

#include "pvjit/Analysis/SharedMemory.h"
#include "pvjit/Conversion/Conversion.h"
#include "pvjit/Dialect/TypeRules.h"
#include "pvjit/Frontend/Frontend.h"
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

llvm::Error checkMemory(mlir::ModuleOp module) {
  size_t count = 0;
  module.walk([&](mlir::Operation *op) { count += op->getNumOperands(); });
  return hasMemoryToCompile(count) ? llvm::Error::success()
                                   : llvm::createStringError(tooLittleMemory);
}

} // namespace

class Compilation {
public:
  explicit Compilation(CompileSettings settings)
      : settings(std::move(settings)), context(mlir::MLIRContext::Threading::DISABLED) {
    mlir::registerBuiltinDialectTranslation(context);
    mlir::registerLLVMDialectTranslation(context);
    context.getDiagEngine().registerHandler([this](mlir::Diagnostic &diagnostic) {
      auto place = diagnostic.getLocation()->findInstanceOf<mlir::FileLineColLoc>();
      if (place && diagnostic.getSeverity() == mlir::DiagnosticSeverity::Remark)
        result.findings.remarks.insert(
            {place.getColumn(), int(place.getLine()), Remark::Loop, diagnostic.str()});
      else if (firstDiagnostic.empty() && !place && this->settings.policy.hostArguments)
        firstDiagnostic = refusal = diagnostic.str();
      else if (firstDiagnostic.empty())
        llvm::raw_string_ostream(firstDiagnostic) << diagnostic.getLocation() << ": " << diagnostic;
    });
  }

  llvm::Error read(Host &host, const EntryPoint &entry) {
    if (llvm::Error error =
            translate(context, host, settings.policy, entry, result.findings).moveInto(translation))
      return error;
    translation->walk([&](mlir::Operation *op) {
      ++size;
      usesArrays |= llvm::any_of(op->getOperandTypes(), py::holdsArray);
    });
    if (settings.nogil)
      translation->getOperation()->setAttr(nogilAttribute, mlir::UnitAttr::get(&context));
    return checkMemory(*translation);
  }

  llvm::Expected<CompiledObject> run(const std::atomic<bool> &flag) {
    cancellation = &flag;
    // The frontend's output is always verified: it is small, and a slip there would be a
    // miscompile.
    if (mlir::failed(mlir::verify(*translation)) || !transform(*translation) ||
        !lower(*translation))
      return internalError();
    llvm::LLVMContext llvmContext;
    std::unique_ptr<llvm::Module> llvmModule =
        mlir::translateModuleToLLVMIR(*translation, llvmContext);
    translation = nullptr;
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

  CompiledObject result;
  unsigned size = 0;
  bool usesArrays = false;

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
    bool isOptimised = runs(llvmOptimiser);
    if (isOptimised && !settings.primitives.empty())
      if (llvm::Error error = linkPrimitives(module, settings.primitives))
        return error;
    if (llvm::Error error = isOptimised ? optimise(module) : llvm::Error::success())
      return error;
    if (isCancelled())
      return internalError();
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
    return mlir::succeeded(passes.run(module)) && !isCancelled();
  }

  bool transform(mlir::ModuleOp module) {
    bool succeeded = runPasses(module, [&](mlir::PassManager &passes) {
      if (settings.policy.isHot)
        passes.addNestedPass<mlir::func::FuncOp>(createDropBranchProbes());
      addTransforms(passes, settings);
    });
    list("py", *module.getOperation());
    return succeeded;
  }

  bool lower(mlir::ModuleOp module) {
    if (!runPasses(module, [&](auto &passes) {
          passes.addPass(createLowerPy(settings.target, result.sites));
          passes.addPass(createWidenLanes(
              {settings.target.hasMaskRegisters(), settings.target.guardedPowers}));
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
    return llvm::createStringError(refusal.empty() ? "internal compiler error: " + firstDiagnostic
                                                   : refusal);
  }

  bool isCancelled() const { return cancellation && *cancellation; }

  const CompileSettings settings;
  mlir::MLIRContext context;
  mlir::OwningOpRef<mlir::ModuleOp> translation;
  const std::atomic<bool> *cancellation = nullptr;
  std::string firstDiagnostic;
  /// Why the code cannot be standalone.
  std::string refusal;
};

namespace {

/// After a crash nothing that the work has made is destroyed, since it may be in any state.
template <typename Product>
llvm::Expected<Product> attempt(llvm::function_ref<llvm::Expected<Product>()> work) {
  std::optional<llvm::Expected<Product>> result;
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

llvm::Expected<Translated> Translated::from(Host &host, const EntryPoint &entry,
                                            CompileSettings settings) {
  return attempt<Translated>([&]() -> llvm::Expected<Translated> {
    Translated translated;
    translated.compilation = std::make_shared<Compilation>(std::move(settings));
    if (llvm::Error error = translated.compilation->read(host, entry))
      return error;
    return translated;
  });
}

const Findings &Translated::findings() const { return compilation->result.findings; }

unsigned Translated::size() const { return compilation->size; }

bool Translated::usesArrays() const { return compilation->usesArrays; }

llvm::Expected<CompiledObject> Translated::finish(const std::atomic<bool> &isCancelled) && {
  return attempt<CompiledObject>(
      [&] { return std::exchange(compilation, nullptr)->run(isCancelled); });
}

llvm::Expected<CompiledObject> compileKernel(llvm::StringRef bitcode, llvm::StringRef kernel,
                                             const CompileSettings &settings) {
  return attempt<CompiledObject>(
      [&] { return Compilation(settings).runOnKernel(bitcode, kernel); });
}

} // namespace pvjit
