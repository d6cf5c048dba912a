#pragma once

#include "pvjit/Runtime/Frames/Loan.h"
#include "pvjit/Runtime/Frames/PythonCode.h"
#include "pvjit/Runtime/Threads/Workers.h"

#include "llvm/ADT/DenseMap.h"

#include <atomic>

#include <chrono>

namespace pvjit {

/// What a version's code refers to by number. Its assumptions see to it that the objects are alive.
/// How often a site has run Python code, and how long some of those runs took.
struct Tally {
  uint64_t runs = 0, timedRuns = 0;
  std::chrono::steady_clock::duration time{};
  /// The first runs are all timed, and may be slow for being the first. So they count once each.
  std::chrono::steady_clock::duration timeOfFirst{};

  double seconds() const;
};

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
  std::unique_ptr<Tally[]> tallies;
  std::unique_ptr<std::atomic<ParallelKernel>[]> kernels;
  std::unique_ptr<std::unique_ptr<Loan>[]> loans;
};

} // namespace pvjit
