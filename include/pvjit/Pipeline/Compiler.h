// From a host's function to machine code.
#pragma once

#include "pvjit/Frontend/Host.h"
#include "pvjit/Frontend/Translation.h"
#include "pvjit/Record.h"

#include <memory>

namespace pvjit {

class CodeCache;

struct CompileSettings {
  Target target;
  /// As in Options.
  std::string fault;
  std::string emit;
  Testing testing;
  bool usesThreads = false;
  /// Null if machine code is not to be kept.
  const CodeCache *cache = nullptr;
  /// The bitcode of the primitives that are worth inlining, or "" to call them all.
  llvm::StringRef primitives;
  /// Whether code on objects may be left as a draft, which is several times quicker to compile.
  bool mayDraft = false;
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
  bool isDraft = false;
};

/// A crash inside the compiler, or too little memory for it, is an error like any other.
llvm::Expected<CompiledObject> compile(Host &host, const EntryPoint &entry,
                                       const CompileSettings &settings);

/// An object file for one kernel. Most are never run, so they wait for
/// this.
llvm::Expected<CompiledObject> compileKernel(llvm::StringRef bitcode, llvm::StringRef kernel,
                                             const CompileSettings &settings);

/// The passes that the code is right without, in the order in which they run.
std::vector<std::string> optionalPasses();

/// Whether this CPU and libm allow the guarded forms of pow, sin and cos.
bool hostAllowsGuardedMath();
unsigned hostVectorBytes();
std::string hostCpuName();
std::string hostCpuFeatures();
std::string llvmVersion();

} // namespace pvjit
