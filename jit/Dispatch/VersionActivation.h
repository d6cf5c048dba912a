#pragma once

#include "pvjit/Jit/Dispatch/Program.h"

namespace pvjit {

/// One run of a version, or one after another.
class VersionActivation final : public Activation {
public:
  VersionActivation(Program &program, PyThreadState *thread, Version &version, PyObject *function,
                    Admission &admission);

  /// Runs the version on what has been admitted.
  PyObject *enter(llvm::function_ref<void()> release);

  PyObject *call(llvm::MutableArrayRef<PyObject *> operands, PyObject *names) override;
  PySendResult resume(PyObject *generator, PyObject *sent, PyObject **result,
                      Consumer consumer) override;
  bool mayContinue() override;
  void sampleShowing(llvm::function_ref<void()> show) override;
  ParallelKernel kernelAt(uint32_t site) override;
  bool assumptionsHold() override;
  bool isOutgrown(bool atOutermostLoop) override;
  void observe(const Site &site, llvm::ArrayRef<PyObject *> objects, bool isMiss) override;
  void noteRaise(const Site &site) override;

  Program &program;
  Version &version;
  Admission &admission;
  /// The observations that this run has made.
  uint64_t observations = 0;

private:
  Unit &unitOf(ObjectId id) const { return *static_cast<Unit *>(tables.codes.lookup(id)); }
  uint64_t observationsUntilHot() const;
  void noteMiss(Probe &probe, bool isNew);
  void warm(uint64_t count);

  /// Observations since the version was outdated.
  uint64_t overdue = 0;
};

/// All that a call needs, kept from the last one so that the next builds nothing.
struct ReadyCall {
  ReadyCall(Program &program, PyThreadState *thread, Version &version)
      : activation(program, thread, version, nullptr, admission) {}

  Admission admission;
  VersionActivation activation;
  const Unit *unit = nullptr;
  bool isRunning = false;
};

} // namespace pvjit
