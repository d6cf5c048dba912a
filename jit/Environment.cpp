#include "Environment.h"

#include "pvjit/Guards/Exits.h"
#include "pvjit/Pipeline/Compiler.h"
#include "pvjit/Runtime/NumPy.h"

#include "llvm/Support/FileSystem.h"

#include <fmt/format.h>

#include <dlfcn.h>

namespace pvjit {
namespace {

/// Tells apart two builds of one version.
std::string libraryStamp() {
  Dl_info library{};
  llvm::sys::fs::file_status status;
  if (dladdr(reinterpret_cast<void *>(&libraryStamp), &library) == 0 ||
      llvm::sys::fs::status(library.dli_fname, status))
    return "";
  return fmt::format("{} {}", status.getSize(),
                     status.getLastModificationTime().time_since_epoch().count());
}

} // namespace

llvm::ArrayRef<HelperSymbol> allHelpers() {
  static const auto helpers = llvm::to_vector_of<HelperSymbol>(
      llvm::concat<const HelperSymbol>(mathHelpers(), valueHelpers(), objectHelpers(),
                                       arrayHelpers(), threadHelpers(), exitHelpers()));
  return helpers;
}

llvm::StringRef inlinedPrimitives() {
  alignas(Word) static const unsigned char bitcode[] = {
#include "Inlined.inc"
  };
  return {reinterpret_cast<const char *>(bitcode), sizeof bitcode};
}

Target hostTarget() {
  Target target{.floatValueOffset = offsetof(PyFloatObject, ob_fval),
                .tupleItemsOffset = offsetof(PyTupleObject, ob_item),
                .guardedPowers = hostAllowsGuardedMath(),
                .vectorBytes = hostVectorBytes()};
  numpy::describeLayouts(target);
  return target;
}

std::optional<CodeCache> cacheFor(const Options &options, const std::string &functionName) {
  std::string folder = CodeCache::defaultFolder();
  if (!options.cache || folder.empty() || !options.fault.empty() || !options.emit.empty() ||
      !options.testing.skippedPasses.empty())
    return std::nullopt;
  static const std::string build =
      fmt::format("pvjit {} {}, LLVM {}, CPython {}, {} {}", PVJIT_VERSION, libraryStamp(),
                  llvmVersion(), Py_GetVersion(), hostCpuName(), hostCpuFeatures());
  return CodeCache(folder, fmt::format("{}, NumPy {}, {}", build, numpy::version(), functionName));
}

} // namespace pvjit
