#include "pvjit/Pipeline/Cpu.h"

#include "Backend.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/VersionTuple.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/X86TargetParser.h"

#include <fmt/format.h>

#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

namespace pvjit {
namespace {

using Features = llvm::StringMap<bool>;

/// No generated code uses these, and a virtual machine or another maker's CPU often lacks them.
bool isForSystems(llvm::StringRef feature) {
  return llvm::is_contained({"invpcid", "pku", "sgx", "rtm", "clwb", "wbnoinvd", "pconfig", "rdpid",
                             "rdpru", "mwaitx", "clzero", "shstk", "xsaves", "fsgsbase"},
                            feature);
}

/// Gives why it cannot, or "".
std::string imitate(llvm::StringRef name, Features &features) {
  if (llvm::X86::parseArchX86(name, /*Only64Bit=*/true) == llvm::X86::CK_None)
    return fmt::format("PVJIT_CPU={} is not LLVM's name of an x86-64 CPU, such as haswell",
                       name.str());
  // The parser's own lists are not the code generator's: that of x86-64 lacks SSE2.
  initialiseNativeTarget();
  llvm::Triple triple(llvm::sys::getProcessTriple());
  std::string error;
  std::unique_ptr<llvm::MCSubtargetInfo> subtarget(
      llvm::TargetRegistry::lookupTarget(triple, error)->createMCSubtargetInfo(triple, name, ""));
  Features wanted;
  for (const llvm::SubtargetFeatureKV &feature : subtarget->getEnabledProcessorFeatures())
    wanted[feature.Key] = true;
  std::vector<llvm::StringRef> missing;
  for (const auto &[feature, isPresent] : features)
    if (!isPresent && wanted.lookup(feature) && !isForSystems(feature))
      missing.push_back(feature);
  llvm::sort(missing);
  if (!missing.empty())
    return fmt::format("PVJIT_CPU={} has features that this CPU lacks: {}", name.str(),
                       llvm::join(missing, ", "));
  for (auto &entry : features)
    entry.second = entry.second && wanted.lookup(entry.first());
  return "";
}

Cpu detect() {
  Cpu cpu{.name = llvm::sys::getHostCPUName().str()};
  Features features = llvm::sys::getHostCPUFeatures();
  if (const char *chosen = std::getenv("PVJIT_CPU"); chosen && *chosen != 0) {
    cpu.refusal = imitate(chosen, features);
    cpu.name = cpu.refusal.empty() ? chosen : cpu.name;
  }
  for (const auto &[feature, isPresent] : features)
    (isPresent ? cpu.features : cpu.lacking).push_back(feature.str());
  llvm::sort(cpu.features);
  cpu.vectorBytes = cpu.has("avx512dq") ? 64 : cpu.has("avx2") ? 32 : 16;
  return cpu;
}

} // namespace

const Cpu &Cpu::target() {
  // Never destroyed, since a thread may outlive `main`.
  static const Cpu *const only = new Cpu(detect());
  return *only;
}

bool Cpu::allowsGuardedMath() const {
#ifdef __GLIBC__
  // The guards rely on the error bounds of the code that came with 2.28.
  llvm::VersionTuple libc;
  return !libc.tryParse(gnu_get_libc_version()) && libc >= llvm::VersionTuple(2, 28) && has("fma");
#else
  return false;
#endif
}

} // namespace pvjit
