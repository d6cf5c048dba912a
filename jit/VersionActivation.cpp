#include "VersionActivation.h"

#include "pvjit/Runtime/CPython.h"
#include "pvjit/Runtime/MachineStack.h"

namespace pvjit {

VersionActivation::VersionActivation(Program &program, PyThreadState *thread, Version &version,
                                     PyObject *function, Admission &admission)
    : Activation(thread, version.tables, function), program(program), version(version),
      admission(admission) {
  objects = reinterpret_cast<void *const *>(version.tables.objects.data());
  interruptFlag = cpython::interruptFlag(thread);
  captured = admission.words.data() + version.guard.slotWords();
  stackLimit = pvjit::stackLimit();
  depthLeft = cpython::framesLeft(thread);
  sharing = program.sharing;
}

PyObject *VersionActivation::call(PyObject *callee, PyObject *const *arguments, size_t count,
                                  PyObject *names) {
  return program.callFromNative(callee, {arguments, count, names});
}

ParallelKernel VersionActivation::kernelAt(uint32_t site) {
  if (!tables.kernels[site]) {
    attach();
    program.compileKernelOf(version, site);
  }
  return tables.kernels[site];
}

bool VersionActivation::mayContinue() {
  return ++program.checksVisited % program.options.testing.exitPeriod != 0;
}

bool VersionActivation::assumptionsHold() {
  const Assumptions &assumptions = version.guard.assumptions();
  if (program.isPaused || !assumptions.warningsAreAsAssumed() || cpython::isTracing(thread))
    return false;
  const Assumption *failed = assumptions.recheck(function, admission.captured);
  if (failed) {
    program.noteChange(failed->source, /*inMidCall=*/true);
    version.isOutdated = true;
  }
  return !failed;
}

} // namespace pvjit
