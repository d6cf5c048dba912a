// A version whose frontend has run, and whose machine code is still being made.
#pragma once

#include "pvjit/Jit/Dispatch/Program.h"
#include "pvjit/Pipeline/Compiler.h"
#include "pvjit/Pipeline/Job.h"

namespace pvjit {

struct PendingVersion {
  /// What the job leaves, which has neither if it was cancelled. The job may outlive its program.
  struct Product {
    std::optional<CompiledObject> object;
    std::string failure;
  };

  Version version;
  /// The outdated version whose place it takes, or null.
  Version *replaced = nullptr;
  std::shared_ptr<Product> product = std::make_shared<Product>();
  std::shared_ptr<Job> job;
  /// It is soon done, so a thread of its own would not be worth its cost.
  bool isSmall = false;
};

} // namespace pvjit
