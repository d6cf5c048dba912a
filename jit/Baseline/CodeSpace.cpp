#include "CodeSpace.h"

#include "BaselineTuning.h"

#include "pvjit/Pipeline/Loader.h"

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/MathExtras.h"

#include <fmt/format.h>

#include <map>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace pvjit::baseline {
namespace {

constexpr size_t alignment = 64;

struct Space {
  uint8_t *start = nullptr;
  size_t used = 0;
  /// By their size.
  std::multimap<size_t, uint8_t *> gaps;
};

/// Never destroyed, since code objects may die after the statics have.
Space &space() {
  static Space *const only = [] {
    void *memory = mmap(nullptr, tuning::codeSpaceBytes, PROT_READ | PROT_EXEC,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return new Space{memory == MAP_FAILED ? nullptr : static_cast<uint8_t *>(memory)};
  }();
  return *only;
}

uint8_t *allocate(size_t bytes) {
  auto &[start, used, gaps] = space();
  if (auto gap = gaps.lower_bound(bytes); gap != gaps.end()) {
    auto [size, found] = *gap;
    gaps.erase(gap);
    if (size > bytes)
      gaps.emplace(size - bytes, found + bytes);
    return found;
  }
  return start && used + bytes <= tuning::codeSpaceBytes ? start + std::exchange(used, used + bytes)
                                                         : nullptr;
}

} // namespace

CodeBlock::CodeBlock(size_t wanted)
    : start(allocate(llvm::alignTo(wanted, alignment))), bytes(llvm::alignTo(wanted, alignment)) {}

CodeBlock::~CodeBlock() {
  if (start)
    space().gaps.emplace(bytes, start);
}

void CodeBlock::edit(llvm::function_ref<void()> write) const {
  static const size_t pageBytes = sysconf(_SC_PAGESIZE);
  uint8_t *first = start - (reinterpret_cast<uintptr_t>(start) % pageBytes);
  auto allow = [&](int access) {
    if (mprotect(first, start + bytes - first, PROT_READ | access) != 0)
      llvm::report_fatal_error("pvjit: cannot change the protection of its machine code");
  };
  allow(PROT_WRITE);
  write();
  allow(PROT_EXEC);
}

void CodeBlock::name(llvm::function_ref<std::string()> text) const {
  if (!showsSymbols())
    return;
  int map = open(fmt::format("/tmp/perf-{}.map", getpid()).c_str(),
                 O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
  std::string line =
      fmt::format("{:x} {:x} py::{}", std::bit_cast<uintptr_t>(start), bytes, text());
  std::ranges::replace(line, '\n', ' ');
  dprintf(map, "%s\n", line.c_str());
  close(map);
}

bool isNearCode(const void *address) {
  int64_t distance =
      reinterpret_cast<intptr_t>(address) - reinterpret_cast<intptr_t>(space().start);
  return std::abs(distance) < INT32_MAX - int64_t(tuning::codeSpaceBytes);
}

} // namespace pvjit::baseline
