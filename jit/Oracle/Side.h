// One side of a comparison: makes the calls in a forked process, and notes all that they did.
#pragma once

#include "Oracle/Process/Descriptors.h"
#include "Oracle/State/Census.h"

#include "pvjit/Jit/Oracle/Oracle.h"

namespace pvjit::oracle {

/// What the calls may do outside their process.
enum class Freedom : uint8_t {
  Confined,
  /// They may change files, and the changes are compared.
  Files,
  /// Anything, of which nothing is compared.
  Unlimited
};

struct Experiment {
  Program &program;
  CallArguments arguments;
  Freedom freedom = Freedom::Confined;
  unsigned runs = 1;
  /// Looking at the heap between runs would slow the next, so that waits until after the last.
  bool isTimed = false;
  /// Whether to bring back the ground truth, and what `explain` needs.
  bool isForPeople = false;
};

/// What every side starts from.
struct Start {
  Descriptors &descriptors;
  Census &census;
  /// Objects of the census to look into even if they seem unchanged.
  llvm::ArrayRef<uint32_t> secretive;
};

struct Run {
  /// Its outcome, its output, and what it changed that is not an object.
  Snapshot call;
  /// The objects of the census that may have changed, and what they hold now.
  std::vector<uint32_t> changed;
  std::vector<Snapshot> contents;
  double milliseconds = 0;
};

struct SideReport {
  std::vector<Run> runs;
  /// How many runs there were until the last in which something was compiled.
  unsigned warmUpRuns = 0;
  GroundTruth truth;
  Explained explained;
  /// The modules that were first imported by a call.
  std::vector<std::string> imported;
  /// Why a difference from the other side would prove nothing, or "".
  std::string excuse;
  bool hasDrawnEntropy = false;
  bool hasChangedFiles = false;
  /// In a way that is not compared.
  bool hasReachedOutside = false;
};

enum class Side : uint8_t { CPython, Native };

/// Only for a process of its own, which it leaves unfit for anything else.
SideReport runSide(const Experiment &experiment, const Start &start, Side side);
/// Whether this is such a process.
bool isInSide();
/// Makes new objects get other addresses, and uninitialised memory other contents.
void perturbAllocators(unsigned seed);

} // namespace pvjit::oracle
