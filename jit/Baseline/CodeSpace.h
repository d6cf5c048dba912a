// The memory for the baseline's machine code. It is never writable and executable at once.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstdint>
#include <string>
#include <utility>

namespace pvjit::baseline {

class CodeBlock {
public:
  /// Empty if there is no room.
  explicit CodeBlock(size_t bytes);
  CodeBlock(CodeBlock &&other) noexcept
      : start(std::exchange(other.start, nullptr)), bytes(other.bytes) {}
  CodeBlock &operator=(CodeBlock &&) = delete;
  ~CodeBlock();

  uint8_t *data() const { return start; }
  /// Runs `write` while the block can be written. It needs the GIL, so that no code is running.
  void edit(llvm::function_ref<void()> write) const;
  /// For `perf`, if that has been asked for.
  void name(llvm::function_ref<std::string()> text) const;

private:
  uint8_t *start;
  size_t bytes;
};

/// Whether a call from any block can reach the address directly.
bool isNearCode(const void *address);

} // namespace pvjit::baseline
