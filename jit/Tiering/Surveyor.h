// Follows one run of a function in the evaluator, with its callees, and weighs what it does.
#pragma once

#include "Baseline/Watcher.h"
#include "Recorder.h"

namespace pvjit::tiering {

/// The routine of the Python frame that is waiting for this one, or null.
baseline::Routine *callerOf(baseline::Frame *frame);

/// There is one at a time. It judges the function as it ends, and sets its countdown.
class Surveyor final : public baseline::Watcher {
public:
  /// With a program, that is also given the types that the run meets.
  static void begin(PyThreadState *thread, baseline::Frame *frame, baseline::Routine &routine,
                    Program *program);

  void see(baseline::Routine &routine, baseline::Frame *frame, baseline::Step &step) override;
  void seeBranch(baseline::Routine &routine, baseline::Frame *frame, baseline::Step &step,
                 bool isTaken) override;
  void seeEnd(baseline::Frame *frame) override;

private:
  struct Weight {
    uint32_t work, losses;
  };

  Weight weigh(baseline::Routine &routine, baseline::Frame *frame, baseline::Step &step);
  void noteCall(const baseline::Routine &callee, baseline::Frame *frame);
  void end();

  baseline::Routine *root = nullptr;
  baseline::Frame *rootFrame = nullptr;
  std::optional<Recorder> recorder;
  /// For the survey that `surveyed` is having. The keys are only addresses.
  llvm::DenseMap<const baseline::Step *, Weight> weights;
  llvm::DenseMap<const baseline::Routine *, bool> areForeign;
  const Spot *surveyed = nullptr;
};

} // namespace pvjit::tiering
