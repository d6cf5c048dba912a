// Fills a program's probes from what the evaluator meets, as the frontend expects to find them.
#pragma once

#include "Baseline/Routine.h"

#include "pvjit/Jit/Dispatch/Program.h"

namespace pvjit::tiering {

class Recorder {
public:
  explicit Recorder(Program &program) : program(program) {}

  /// For just before the step runs.
  void record(baseline::Routine &routine, baseline::Frame *frame, baseline::Step &step);
  void recordBranch(baseline::Routine &routine, baseline::Frame *frame, baseline::Step &step,
                    bool isTaken);
  /// Lets the frame's function be compiled from what has been recorded.
  void finish(baseline::Frame *frame);

private:
  /// Null if the optimiser will not compile it.
  Unit *unitOf(baseline::Frame *frame);
  void note(Unit &unit, unsigned instruction, Channel channel, llvm::ArrayRef<PyObject *> objects);

  Program &program;
  Unit *last = nullptr;
  /// By the block of a loop's header, the locals that its probe notes.
  llvm::DenseMap<const bytecode::Block *, llvm::BitVector> loopInputs;
};

} // namespace pvjit::tiering
