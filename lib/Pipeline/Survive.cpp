#include "Survive.h"

#include "PipelineTuning.h"

#include "pvjit/Pipeline/MemoryBudget.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/Memory.h"

#include <atomic>
#include <csignal>
#include <mutex>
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

/// The handlers are the process's, so they are there only while some thread is compiling.
class Handlers {
public:
  Handlers() {
    std::lock_guard lock(mutex);
    if (users++ > 0)
      return;
    llvm::CrashRecoveryContext::Enable();
    sigaction(SIGSEGV, nullptr, &recovery);
    llvm::install_fatal_error_handler([](void *, const char *, bool) { giveUp(FatalError); });
    llvm::install_bad_alloc_error_handler([](void *, const char *, bool) { giveUp(OutOfMemory); });
    otherNewHandler = std::set_new_handler(onFailedNew);
  }
  Handlers(const Handlers &) = delete;
  Handlers &operator=(const Handlers &) = delete;

  ~Handlers() {
    std::lock_guard lock(mutex);
    if (--users > 0)
      return;
    std::set_new_handler(otherNewHandler);
    llvm::remove_bad_alloc_error_handler();
    llvm::remove_fatal_error_handler();
    // LLVM puts back what it found, but the program may have set handlers of its own meanwhile.
    std::array<struct sigaction, crashes.size()> present{};
    for (auto [crash, action] : llvm::zip(crashes, present))
      sigaction(crash, nullptr, &action);
    llvm::CrashRecoveryContext::Disable();
    for (auto [crash, action] : llvm::zip(crashes, present))
      if (action.sa_handler != recovery.sa_handler)
        sigaction(crash, &action, nullptr);
  }

private:
  static inline std::mutex mutex;
  static inline unsigned users = 0;
  static inline struct sigaction recovery{};
};

} // namespace

llvm::Error survive(llvm::function_ref<void()> work) {
  using llvm::sys::Memory;
  std::error_code error;
  llvm::sys::OwningMemoryBlock ballast(Memory::allocateMappedMemory(
      tuning::ballastBytes, nullptr, Memory::MF_READ | Memory::MF_WRITE, error));
  if (error || !hasMemoryToTranslate())
    return llvm::createStringError(tooLittleMemory);

  Handlers handlers;
  llvm::CrashRecoveryContext recovery;
  bool hasFinished = recovery.RunSafely(work);
  std::ignore = ballast.release();
  if (hasFinished)
    return llvm::Error::success();
  return llvm::createStringError(recovery.RetCode == OutOfMemory
                                     ? llvm::StringRef(tooLittleMemory)
                                     : "internal compiler error: the compiler crashed");
}

} // namespace pvjit
