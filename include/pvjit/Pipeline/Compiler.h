// From a host's function to machine code.
#pragma once

#include "pvjit/Frontend/Host.h"
#include "pvjit/Frontend/Translation.h"
#include "pvjit/Pipeline/CodeCache.h"
#include "pvjit/Record.h"

#include <atomic>
#include <memory>

namespace pvjit {

struct CompileSettings {
  Target target;
  /// As in Options.
  std::string fault;
  std::string emit;
  Testing testing;
  bool usesThreads = false;
  /// Nothing if machine code is not to be kept.
  std::optional<CodeCache> cache;
  /// The bitcode of the primitives that are worth inlining, or "" to call them all.
  llvm::StringRef primitives;
  /// As in Options.
  bool nogil = false;
  Policy policy;
};

struct CompiledObject {
  /// An object file that defines one function.
  std::string bytes;
  /// What `compileKernel` needs, if a site has a kernel.
  std::string bitcode;
  std::vector<Site> sites;
  Findings findings;
  std::string listing;
  bool isFromCache = false;
};

class Compilation;

/// A function that the frontend has read. The rest of its compilation needs no host, and may be
/// done on any thread. A crash inside the compiler, or too little memory for it, is an error like
/// any other.
class Translated {
public:
  static llvm::Expected<Translated> from(Host &host, const EntryPoint &entry,
                                         CompileSettings settings);

  const Findings &findings() const;
  /// In operations.
  unsigned size() const;
  bool usesArrays() const;
  /// It fails at the end of a stage if the flag has been raised.
  llvm::Expected<CompiledObject> finish(const std::atomic<bool> &isCancelled) &&;

private:
  std::shared_ptr<Compilation> compilation;
};

/// An object file for one kernel. Most are never run, so they wait for
/// this.
llvm::Expected<CompiledObject> compileKernel(llvm::StringRef bitcode, llvm::StringRef kernel,
                                             const CompileSettings &settings);

/// The passes that the code is right without, in the order in which they run.
std::vector<std::string> optionalPasses();

std::string llvmVersion();

} // namespace pvjit
