// Runs an experiment apart from the program.
//
//   program ── fork ──► referee ── fork ──► CPython's side
//                               ── fork ──► the native side
//
// The referee is a copy of the program that stays as it was, whatever the program's threads do. So
// every side starts from the very same state, and none of what they do reaches the program.
#pragma once

#include "Side.h"

namespace pvjit::oracle {

struct Finding {
  OracleStatus status = OracleStatus::NotRun;
  std::string detail;
  /// Whether a run agreed before the one that did not.
  bool hasPassed = false;
  /// Whether the calls need more freedom than they had, or could not be confined.
  bool needsFreedom = false;
  /// Whether the native side came to an end, and `results.explained` is its own.
  bool hasNativeRecord = false;
  Results results;

  void addTo(Verdict &verdict) const {
    if (hasPassed)
      verdict.add(OracleStatus::Passed);
    verdict.add(status, detail);
  }
};

/// Nothing if an exception is set, as by Ctrl-C.
std::optional<Finding> runExperiment(const Experiment &experiment);

} // namespace pvjit::oracle
