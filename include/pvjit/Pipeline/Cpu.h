// The CPU that code is generated for, and that the runtime's kernels are chosen for.
#pragma once

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace pvjit {

struct Cpu {
  /// The one that PVJIT_CPU names, or else the host's.
  static const Cpu &target();

  bool has(llvm::StringRef feature) const { return llvm::is_contained(features, feature); }
  /// Whether it and libm allow the guarded forms of pow, sin and cos.
  bool allowsGuardedMath() const;

  std::string name;
  /// By LLVM's names, sorted.
  std::vector<std::string> features;
  /// Those that its name implies, but that it has been seen to lack.
  std::vector<std::string> lacking;
  unsigned vectorBytes = 16;
  /// Why PVJIT_CPU cannot be honoured, or "". The rest then describes the host.
  std::string refusal;
};

} // namespace pvjit
