#include "VersionActivation.h"

#include "JitTuning.h"
#include "Tiering/Precedents.h"
#include "Tiering/Tiering.h"

#include "pvjit/ABI/Limits.h"
#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/MachineStack.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/NumPy/NumPy.h"
#include "pvjit/Runtime/Random/Random.h"
#include "pvjit/Runtime/Values/MemoryReserve.h"

namespace pvjit {

namespace {

/// What NumPy's own code would lose on an object, in observations.
uint64_t weightOf(PyObject *object) {
  if (numpy::arrayType(object)) {
    numpy::Extent extent = numpy::extentOf(object);
    return tuning::observationsPerArray +
           ((extent.end - extent.begin) / tuning::bytesPerObservation);
  }
  bool isSource =
      random::isNumPySource(object) || Py_IS_TYPE(object, random::classOf(RandomSource::Random));
  return isSource                    ? tuning::observationsPerArray
         : numpy::scalarType(object) ? tuning::observationsPerScalar
                                     : 0;
}

} // namespace

VersionActivation::VersionActivation(Program &program, PyThreadState *thread, Version &version,
                                     PyObject *function, Admission &admission)
    : Activation(thread, version.tables, function), program(program), version(version),
      admission(admission) {
  objects = reinterpret_cast<void *const *>(version.tables.objects.data());
  interruptFlag = cpython::interruptFlag(thread);

  stackLimit = pvjit::stackLimit();
  depthLeft = cpython::framesLeft(thread);
  sharing = program.sharing;
}

[[gnu::flatten]] PyObject *VersionActivation::enter(llvm::function_ref<void()> release) {
  captured = admission.words.data() + version.guard.slotWords();
  numbers = reinterpret_cast<void *const *>(admission.numbers.data());
  capturedArrays.reset(admission.captured);
  bool ownsNumbers = false;
  // Native code has only the addresses of the numbers' objects, so they must outlive the arguments.
  auto keepNumbers = [&] {
    llvm::for_each(admission.numbers, pvjitRetainOptional);
    ownsNumbers = true;
    release();
  };
  releaseArguments = keepNumbers;
  PyObject *result = run(version.code.entry, admission.words.data());
  if (ownsNumbers)
    llvm::for_each(admission.numbers, pvjitReleaseOptional);
  if (!admission.captured.empty())
    admission.captured.clear();
  return result;
}

PyObject *VersionActivation::call(llvm::MutableArrayRef<PyObject *> operands, PyObject *names) {
  return program.callFromNative(operands, names, version);
}

PySendResult VersionActivation::resume(PyObject *generator, PyObject *sent, PyObject **result,
                                       Consumer consumer) {
  return program.resume(generator, sent, result, consumer);
}

ParallelKernel VersionActivation::kernelAt(uint32_t site) {
  if (!tables.kernels[site]) {
    attach();
    runWithAmpleStack([&] { program.compileKernelOf(version, site); });
  }
  return tables.kernels[site];
}

bool VersionActivation::mayContinue() {
  return ++program.checksVisited % program.options.testing.exitPeriod != 0;
}

void VersionActivation::sampleShowing(llvm::function_ref<void()> show) {
  Unit &unit = unitOf(RootFunctionId);
  if (!unit.isOnBaseline || !version.isHot || unit.isGivenBack)
    return show();
  tiering::Clock::time_point started = tiering::policy().now();
  show();
  if (!tiering::policy().showsTooMuch(version.showing, started))
    return;
  unit.isGivenBack = version.isOutdated = true;
  cpython::NoCollection noFinalisers;
  cpython::SavedException saved;
  tiering::remember(unit.object, program.options, tiering::Precedent::GivenBack);
}

uint64_t VersionActivation::observationsUntilHot() const {
  if (version.suitsBaseline)
    return tuning::observationsUntilBaseline;
  return (program.options.testing.eager ? tuning::eagerObservationsUntilHot
                                        : tuning::observationsUntilHot)
         << (version.generation / tuning::recompilesPerHotDoubling);
}

bool VersionActivation::isOutgrown(bool atOutermostLoop) {
  // A short run can end as it is, and the next will have the better code.
  uint64_t patience = observationsUntilHot() / (version.isHot ? 1 : tuning::coldOsrDivisor);
  // OSR in an inner loop would need a version for each loop around it, so an outer one is waited
  // for.
  return version.isOutdated && observations >= patience &&
         (atOutermostLoop || overdue >= patience) &&
         version.generation < limits::recompilesPerEntry;
}

void VersionActivation::observe(const Site &site, llvm::ArrayRef<PyObject *> objects, bool isMiss) {
  auto [id, number] = *site.probe;
  auto channel = Channel(number % channelCount);
  bool isNew = program.note(unitOf(id), number, objects);
  if (isMiss) {
    reason = ExitReason::Speculation;
    blame.emplace(id, number / channelCount);
    noteMiss(unitOf(id).probes[number], isNew);
    return;
  }
  // NumPy's objects gain so much from native code that a loop should not wait, and that elsewhere
  // each counts for many.
  uint64_t weight = 1;
  for (PyObject *object : objects)
    weight += object ? weightOf(object) : 0;
  bool meetsNumPy = weight > 1 && channel == Channel::LoopEntry && !version.isHot;
  version.suitsBaseline &= weight < tuning::observationsPerArray && !meetsNumPy;
  warm(meetsNumPy ? observationsUntilHot() : weight);
}

void VersionActivation::warm(uint64_t count) {
  Unit &unit = unitOf(RootFunctionId);
  observations += count;
  uint64_t &total = version.isHot ? version.observations : unit.observations;
  total += count;
  if (total < observationsUntilHot())
    return;
  if (!version.suitsBaseline)
    unit.isHot = true;
  else if (!unit.isOnBaseline)
    Program::moveToBaseline(unit);
  version.isOutdated = true;
  overdue += count;
  if (isOutgrown(/*atOutermostLoop=*/true))
    pollSoon();
}

void VersionActivation::noteMiss(Probe &probe, bool isNew) {
  if (!isNew && probe.changedAtEpoch <= version.compiledAtEpoch &&
      ++probe.blindMisses == tuning::blindMissesUntilUnreliable)
    probe.changedAtEpoch = ++program.feedbackEpoch;
  // Each compilation has to be paid for by more exits than the last.
  unsigned enough = program.options.testing.eager
                        ? 1
                        : (1 + (version.weight / tuning::millisecondsPerMiss))
                              << std::min(version.generation / tuning::recompilesPerMissDoubling,
                                          tuning::mostMissDoublings);
  if (probe.changedAtEpoch > version.compiledAtEpoch && ++version.misses >= enough) {
    version.isOutdated = true;
  }
}

void VersionActivation::noteRaise(const Site &site) {
  SiteHistory &history =
      unitOf(site.frames.back().function).history[site.frames.back().instruction];
  if (!std::exchange(history.feedback.raises, true))
    history.changedAtEpoch = ++program.feedbackEpoch;
}

bool VersionActivation::assumptionsHold() {
  const Assumptions &assumptions = version.guard.assumptions();
  if ((version.isOutdated && unitOf(RootFunctionId).isGivenBack) || capturedArrays.haveLostOne() ||
      !pvjitMemoryReserve || !assumptions.warningsAreAsAssumed() || cpython::whyNotNative(thread))
    return false;
  const Assumption *failed = assumptions.recheck(function(), admission.captured);
  if (failed) {
    program.noteChange(failed->source, /*inMidCall=*/true);
    version.isOutdated = true;
  }
  return !failed;
}

} // namespace pvjit
