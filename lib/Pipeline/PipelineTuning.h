// The sizes and estimates of the back end, the disk cache and the memory budget.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace pvjit::tuning {

// Machine code.

/// A short loop that crosses a cache line can take half as long again.
constexpr unsigned loopAlignment = 32;
/// Longer blocks are split, since LLVM takes quadratic time in their length.
constexpr unsigned longestBasicBlock = 1000;

// The disk cache.

/// An entry that has not been used for so long is deleted.
constexpr auto cacheExpiry = std::chrono::days(90);

// Memory. If an estimate is too low, the compiler gives up and what it has allocated is lost.

/// For decoding, per two-byte unit of bytecode.
constexpr size_t bytesPerUnit = 1024;
/// For compiling, per operand in the module.
constexpr size_t bytesPerOperand = 8 * size_t(1024);
/// For linking, per byte of the object file.
constexpr size_t bytesPerObjectByte = 16;
/// The fixed part of decoding or linking, and of translating or compiling.
constexpr size_t smallStepBytes = size_t(4) << 20, largeStepBytes = size_t(32) << 20;
/// Held back, so that CPython has something to go on with if the compiler takes all the rest.
constexpr size_t ballastBytes = size_t(8) << 20;

constexpr size_t jobStackBytes = size_t(16) << 20;
/// How long a fork waits for the kernel to forget a job's thread.
constexpr std::chrono::milliseconds longestThreadExit(20);

} // namespace pvjit::tuning
