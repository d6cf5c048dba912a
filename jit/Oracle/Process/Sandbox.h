// Has the kernel keep a forked process from changing anything outside itself.
//
// A seccomp filter lets through the system calls that are always harmless, and turns each other one
// into a signal. The handler makes those that prove harmless, and refuses the rest. This is meant
// for code that does harm by accident: code that sets out to escape could forge the handler's key.
#pragma once

#include "Descriptors.h"

#include <array>

namespace pvjit::oracle {

/// Installs the filter, under which a forbidden call fails. The process may still fork. Returns
/// what went wrong, or "".
std::string enterSandbox(const Descriptors &descriptors);
/// From now on a forbidden call, or a fork, ends the process through `stopChild`. With
/// `mayChangeFiles`, plain changes to files are made and logged.
bool tightenSandbox(bool mayChangeFiles);

/// The changes to files since the last time, each with its paths and data.
std::vector<std::string> takeFileChanges();
/// Whether the process has asked the kernel for random bytes since `tightenSandbox`.
bool hasDrawnEntropy();

using SystemArguments = std::array<long, 5>;
/// A system call that the filter lets through. Returns the negated errno if it fails.
long trustedCall(long number, const SystemArguments &arguments);

template <typename... Arguments>
long trustedCall(long number, Arguments... arguments) {
  return trustedCall(number, SystemArguments{long(arguments)...});
}

} // namespace pvjit::oracle
