#include "Survive.h"

#include "PipelineTuning.h"

#include "pvjit/Pipeline/MemoryBudget.h"

#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/Memory.h"

#include <atomic>
#include <new>

namespace pvjit {
namespace {

enum Failure : uint8_t { FatalError = 1, OutOfMemory };

std::atomic<std::new_handler> otherNewHandler;

/// Returns only on a thread that is not compiling.
void giveUp(Failure failure) {
  if (llvm::CrashRecoveryContext *recovery = llvm::CrashRecoveryContext::GetCurrent())
    recovery->HandleExit(failure);
}

void onFailedNew() {
  giveUp(OutOfMemory);
  std::new_handler other = otherNewHandler;
  if (!other)
    throw std::bad_alloc();
  other();
}

} // namespace

llvm::Error survive(llvm::function_ref<void()> work) {
  using llvm::sys::Memory;
  std::error_code error;
  llvm::sys::OwningMemoryBlock ballast(Memory::allocateMappedMemory(
      tuning::ballastBytes, nullptr, Memory::MF_READ | Memory::MF_WRITE, error));
  if (error || !hasMemoryToTranslate())
    return llvm::createStringError(tooLittleMemory);

  // The handlers are the process's, so they are there only while the compiler runs.
  llvm::CrashRecoveryContext::Enable();
  llvm::ScopedFatalErrorHandler onFatalError(
      [](void *, const char *, bool) { giveUp(FatalError); });
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) { giveUp(OutOfMemory); });
  otherNewHandler = std::set_new_handler(onFailedNew);
  llvm::CrashRecoveryContext recovery;
  bool hasFinished = recovery.RunSafely(work);
  std::set_new_handler(otherNewHandler);
  llvm::remove_bad_alloc_error_handler();
  llvm::CrashRecoveryContext::Disable();
  std::ignore = ballast.release();
  if (hasFinished)
    return llvm::Error::success();
  return llvm::createStringError(recovery.RetCode == OutOfMemory
                                     ? llvm::StringRef(tooLittleMemory)
                                     : "internal compiler error: the compiler crashed");
}

} // namespace pvjit
