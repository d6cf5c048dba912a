#include "VersionActivation.h"

#include "pvjit/ABI/Limits.h"
#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/MachineStack.h"
#include "pvjit/Runtime/Values/MemoryReserve.h"
#include "pvjit/Runtime/NumPy/NumPy.h"
#include "pvjit/Runtime/Helpers/Primitives.h"

namespace pvjit {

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
  capturedArrays = CapturedArrays(admission.captured);
  bool ownsNumbers = false;
  // Native code has only their addresses.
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
  return program.callFromNative(operands, names, this);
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

uint64_t VersionActivation::observationsUntilHot() const {
  return (program.options.testing.eager ? limits::eagerObservationsUntilHot
                                        : limits::observationsUntilHot)
         << (version.generation / 3);
}

bool VersionActivation::isOutgrown(bool atOutermostLoop) {
  // A short run can end as it is, and the next will have the better code.
  uint64_t patience = observationsUntilHot() / (version.isHot && !version.isDraft ? 1 : 4);
  // Moving on in an inner loop would take a version for each loop around it.
  return version.isOutdated && observations >= patience &&
         (atOutermostLoop || overdue >= patience) &&
         version.generation < limits::recompilesPerEntry;
}

void VersionActivation::observe(const Site &site, llvm::ArrayRef<PyObject *> objects, bool isMiss) {
  auto [id, number] = *site.probe;
  auto channel = Channel(number % channelCount);
  Probe &probe = unitOf(id).probes[number];
  bool isNew = probe.note(objects, channel, program, unitOf(id).globals);
  if (isNew)
    probe.changedAt = ++program.lessonCount;
  version.hasLearned |= isNew && (isMiss || channel != Channel::Branch);
  if (isMiss) {
    reason = ExitReason::Speculation;
    blame.emplace(id, number / channelCount);
    noteMiss(probe, isNew);
    return;
  }
  // NumPy's objects gain so much from native code that a loop should not wait.
  auto isNumPy = [](PyObject *object) {
    return object && (numpy::arrayType(object) || numpy::scalarType(object));
  };
  uint64_t weight =
      channel == Channel::Turn ? limits::observationsPerTurn
      : channel == Channel::LoopEntry && !version.isHot && llvm::any_of(objects, isNumPy)
          ? observationsUntilHot()
          : 1;
  warm(weight, /*isOwn=*/true);
  // A caller that becomes hot takes its callees with it, which saves compiling each for itself.
  constexpr uint64_t batch = 1024;
  if (++program.observationCount % batch != 0 || generator)
    return;
  VersionActivation *outermost = nullptr;
  for (VersionActivation *each = caller; each && !each->version.isHot;
       each = each->generator ? nullptr : each->caller)
    outermost = each;
  if (outermost)
    outermost->warm(batch, /*isOwn=*/false);
}

void VersionActivation::warm(uint64_t count, bool isOwn) {
  constexpr uint64_t patienceOfCallee = 4;
  Unit &unit = unitOf(RootFunctionId);
  observations += count;
  uint64_t total = (version.isHot ? version.observations : unit.observations) += count;
  bool waitsForCaller = isOwn && caller && !generator && !program.options.testing.eager &&
                        observations < observationsUntilHot();
  if (total < observationsUntilHot() * (waitsForCaller ? patienceOfCallee : 1))
    return;
  if (!version.isOutdated && version.isHot)
    setSteady(!version.hasLearned);
  unit.isHot = version.isOutdated = true;
  overdue += count;
  if (isOutgrown(/*atOutermostLoop=*/true))
    pollSoon();
}

void VersionActivation::setSteady(bool isSteady) {
  unitOf(RootFunctionId).isSteady = isSteady;
  program.isLearning = !isSteady;
}

void VersionActivation::noteMiss(Probe &probe, bool isNew) {
  if (!isNew && probe.changedAt <= version.lessonsKnown &&
      ++probe.blindMisses == Probe::blindMissesUntilUnreliable)
    probe.changedAt = ++program.lessonCount;
  // Each compilation has to be paid for by more exits than the last.
  constexpr unsigned steepest = 4, millisecondsPerMiss = 16;
  unsigned enough = program.options.testing.eager
                        ? 1
                        : (1 + (version.weight / millisecondsPerMiss))
                              << std::min(version.generation / 2, steepest);
  if (probe.changedAt > version.lessonsKnown && ++version.misses >= enough) {
    version.isOutdated = true;
    setSteady(false);
  }
}

void VersionActivation::noteRaise(const Site &site) {
  SiteHistory &history =
      unitOf(site.frames.back().function).history[site.frames.back().instruction];
  if (!std::exchange(history.feedback.raises, true))
    history.learnedAt = ++program.lessonCount;
}

bool VersionActivation::assumptionsHold() {
  const Assumptions &assumptions = version.guard.assumptions();
  if (program.isPaused || capturedArrays.haveLostOne() || !pvjitMemoryReserve || !assumptions.warningsAreAsAssumed() ||
      cpython::whyNotNative(thread))
    return false;
  const Assumption *failed = assumptions.recheck(function(), admission.captured);
  if (failed) {
    program.noteChange(failed->source, /*inMidCall=*/true);
    version.isOutdated = true;
  }
  return !failed;
}

} // namespace pvjit
