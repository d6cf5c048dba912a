#pragma once

#include "pvjit/Runtime/Frames/Loan.h"
#include "pvjit/Runtime/Frames/PythonCode.h"
#include "pvjit/Runtime/Threads/Workers.h"

#include "llvm/ADT/DenseMap.h"

#include <atomic>

namespace pvjit {

/// What a version's code refers to by number. Its assumptions see to it that the objects are alive.
struct Tables {
  std::vector<PyObject *> objects;
  llvm::DenseMap<ObjectId, PythonCode *> codes;
  /// For people, what the constants among the arguments were.
  llvm::DenseMap<ObjectId, std::string> argumentNames;
  std::vector<Site> sites;
  /// For each site, the code of each of its frames.
  std::vector<llvm::SmallVector<PythonCode *, 2>> siteCodes;
  /// One of each for each site. A kernel is null until it has been compiled, and a loan until it
  /// has been needed.
  std::unique_ptr<Pace[]> paces;
  std::unique_ptr<std::atomic<ParallelKernel>[]> kernels;
  std::unique_ptr<std::unique_ptr<Loan>[]> loans;
};

} // namespace pvjit
