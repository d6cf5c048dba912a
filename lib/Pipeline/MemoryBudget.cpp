#include "pvjit/Pipeline/MemoryBudget.h"

#include "PipelineTuning.h"

#include "pvjit/Pipeline/ControlGroup.h"

#include "llvm/Support/Memory.h"

namespace pvjit {
namespace {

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
  return hasAddressSpaceFor(tuning::smallStepBytes + (units * tuning::bytesPerUnit));
}

bool hasMemoryToTranslate() { return hasMemoryFor(tuning::largeStepBytes); }

bool hasMemoryToCompile(size_t operands) {
  return hasMemoryFor(tuning::largeStepBytes + (operands * tuning::bytesPerOperand));
}

bool hasMemoryToLink(size_t objectBytes) {
  return hasAddressSpaceFor(tuning::smallStepBytes + (objectBytes * tuning::bytesPerObjectByte));
}

bool hasAddressSpaceFor(size_t bytes) {
  using llvm::sys::Memory;
  std::error_code error;
  llvm::sys::OwningMemoryBlock probe(
      Memory::allocateMappedMemory(bytes, nullptr, Memory::MF_READ | Memory::MF_WRITE, error));
  return !error;
}

} // namespace pvjit
