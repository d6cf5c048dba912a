#include "pvjit/Pipeline/MemoryBudget.h"

#include "pvjit/Pipeline/ControlGroup.h"

#include "llvm/Support/Memory.h"

#include <sys/resource.h>

namespace pvjit {
namespace {

// These are estimates. If one is too low the compiler gives up when an allocation fails, but what
// it has taken by then is lost.
constexpr size_t megabyte = size_t(1) << 20;
constexpr size_t bytesPerUnit = 1024, bytesPerOperand = 8 * size_t(1024), bytesPerObjectByte = 16;
constexpr size_t smallStep = 4 * megabyte, largeStep = 32 * megabyte;

bool hasMemoryFor(size_t bytes) {
  // The space first, since reading the group's files takes some.
  if (!hasAddressSpaceFor(bytes))
    return false;
  // Never destroyed, since a daemon thread may be compiling when the process ends.
  static const ControlGroup &group = *new ControlGroup("memory");
  return group.bytesLeft().value_or(bytes) >= bytes;
}

} // namespace

bool hasMemoryToDecode(size_t units) {
  return hasAddressSpaceFor(smallStep + (units * bytesPerUnit));
}

bool hasMemoryToTranslate() { return hasMemoryFor(largeStep); }

bool hasMemoryToCompile(size_t operands) {
  return hasMemoryFor(largeStep + (operands * bytesPerOperand));
}

bool hasMemoryToLink(size_t objectBytes) {
  return hasAddressSpaceFor(smallStep + (objectBytes * bytesPerObjectByte));
}

bool isAddressSpaceCapped() {
  auto isCapped = [](auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  };
  return isCapped(RLIMIT_AS) || isCapped(RLIMIT_DATA);
}

bool hasAddressSpaceFor(size_t bytes) {
  using llvm::sys::Memory;
  std::error_code error;
  llvm::sys::OwningMemoryBlock probe(
      Memory::allocateMappedMemory(bytes, nullptr, Memory::MF_READ | Memory::MF_WRITE, error));
  return !error;
}

} // namespace pvjit
