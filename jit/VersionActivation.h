#pragma once

#include "pvjit/Jit/Program.h"

namespace pvjit {

/// One run of a version, or one after another.
class VersionActivation final : public Activation {
public:
  VersionActivation(Program &program, PyThreadState *thread, Version &version, PyObject *function,
                    Admission &admission);

  PyObject *call(PyObject *callee, PyObject *const *arguments, size_t count,
                 PyObject *names) override;
  Ref wrap(Ref generator, PythonCode &code) override;
  bool mayContinue() override;
  ParallelKernel kernelAt(uint32_t site) override;
  bool assumptionsHold() override;
  bool isOutgrown(bool atOutermostLoop) override;
  void observe(const Site &site, llvm::ArrayRef<PyObject *> objects, bool isMiss) override;
  void noteRaise(const Site &site) override;

  Program &program;
  Version &version;
  Admission &admission;
  /// In this run.
  uint64_t observations = 0;
  /// The innermost run on this thread that has called through the dispatcher.
  static thread_local VersionActivation *calling;

private:
  Unit &unitOf(ObjectId id) const { return *static_cast<Unit *>(tables.codes.lookup(id)); }
  uint64_t observationsUntilHot() const;
  void noteMiss(Probe &probe, bool isNew);
  void warm(uint64_t count, bool isOwn);
  void setSteady(bool isSteady);

  /// Observations since the version was outdated.
  uint64_t overdue = 0;
  /// While this is `calling`, the one that was before it.
  VersionActivation *caller = nullptr;
};

/// All that a call needs, kept from the last one so that the next builds nothing.
struct ReadyCall {
  ReadyCall(Program &program, PyThreadState *thread, Version &version)
      : activation(program, thread, version, program.function, admission) {}

  Admission admission;
  VersionActivation activation;
  PyObject *code = nullptr;
  size_t argumentCount = 0;
  bool isRunning = false;
};

} // namespace pvjit
