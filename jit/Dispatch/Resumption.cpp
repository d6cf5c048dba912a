// Sends each resumption of a generator to a version or to CPython.
#include "Driver.h"
#include "JitTuning.h"
#include "Tiering/Tiering.h"
#include "Trampoline.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/GeneratorFrames.h"
#include "pvjit/Runtime/Helpers/Primitives.h"

#include "llvm/Support/SaveAndRestore.h"

namespace pvjit {
namespace {

using cpython::InterpreterFrame;

/// Has a generator's trampoline go on at a landing pad, with this value on top of its stack.
void land(InterpreterFrame frame, unsigned pad, unsigned slotCount, Ref value) {
  frame.setSlot(slotCount, value.release());
  frame.setNext(pad, slotCount + 1);
}

} // namespace

/// One resumption, from the choice of its version on.
class Resumer {
public:
  Resumer(Program &program, Unit &unit, PyObject *generator)
      : program(program), unit(unit), generator(generator),
        function(InterpreterFrame::of(generator).function()) {}
  Resumer(const Resumer &) = delete;
  Resumer &operator=(const Resumer &) = delete;
  ~Resumer() {
    if (!again)
      return;
    again->isRunning = false;
    cpython::allowReentry(again->activation.thread, -1);
  }

  /// Whether the last resumption's version will do, which runs no Python code to find out.
  bool takeReady(PyObject *sent) {
    ReadyCall *last = unit.ready.get();
    if (!last || last->isRunning || last->activation.version.isOutdated || referenceRuns != 0 ||
        program.verdict.status == OracleStatus::Mismatch ||
        !last->activation.version.guard.assumptions().holdUnaided() || !last->activation.begin())
      return false;
    last->admission.words.assign(1, reinterpret_cast<Word>(sent));
    last->isRunning = true;
    again = last;
    thread = last->activation.thread;
    return true;
  }

  /// False if CPython has to resume it, or with an exception set if the options forbid that.
  bool select(PyObject *sent, bool isFirst) {
    thread = PyThreadState_Get();
    admission.emplace();
    if (referenceRuns != 0)
      return false;
    if (isFirst && unit.isTrampoline)
      version = program.selectForCall(thread, unit, function, sent, *admission);
    else if (!program.whyInterpreted(thread, unit))
      version = program.select(unit, 0, function, sent, *admission).version;
    program.stats.fallbackCalls +=
        isFirst && unit.isTrampoline && !version && !PyErr_Occurred() ? 1 : 0;
    if (version &&
        (!unit.ready || (!unit.ready->isRunning && &unit.ready->activation.version != version)))
      unit.ready = std::make_shared<ReadyCall>(program, thread, *version);
    return version != nullptr;
  }

  /// The generator has been entered.
  PyObject *run(bool isFirst, Consumer consumer, Program::TakeBack takeBack = nullptr) {
    llvm::SaveAndRestore resuming(unit.isResuming, true);
    uint64_t exitsBefore = program.stats.exits();
    PyObject *result = again ? runAgain(consumer, takeBack) : withRoomToNest(thread, [&] {
      return Driver(program, thread, generator)
          .run(*version, function, *admission, [] {}, takeBack);
    });
    ++program.nativeResumptions;
    if (unit.isTrampoline)
      count(isFirst, program.stats.exits() != exitsBefore);
    return result;
  }

  PyThreadState *thread = nullptr;

private:
  PyObject *runAgain(Consumer consumer, Program::TakeBack takeBack) {
    VersionActivation &activation = again->activation;
    activation.running = function;
    activation.generator = generator;
    activation.consumer = consumer;
    activation.unshownConsumers =
        consumer.native ? Activation::of(consumer.native->context).unshownConsumers + 1 : 0;
    activation.observations = 0;
    activation.checkedAt = pvjitEpoch;
    activation.countHeld(0);
    PyObject *result = activation.run(activation.version.code.entry, again->admission.words.data());
    if (activation.exited.empty())
      return result;
    activation.consumer.show();
    return Driver(program, thread, generator).carryOn(activation, takeBack);
  }

  /// A generator is one call, which has completed for as long as it has not exited.
  void count(bool isFirst, bool hasExited) {
    Stats &stats = program.stats;
    llvm::DenseSet<PyObject *> &exited = program.exitedGenerators;
    if (isFirst) {
      ++stats.nativeCalls;
      ++stats.completedCalls;
      exited.size() < tuning::mostExitedGenerators ? void(exited.erase(generator)) : exited.clear();
    }
    if (hasExited && exited.insert(generator).second && stats.completedCalls > 0)
      --stats.completedCalls;
  }

  Program &program;
  Unit &unit;
  PyObject *generator, *function;
  ReadyCall *again = nullptr;
  Version *version = nullptr;
  std::optional<Admission> admission;
};

Unit *Program::unitToResume(InterpreterFrame frame, bool isOwn) {
  Unit *unit = lastResumed;
  if (!unit || isOwn || !unit->isFor(frame.function(), frame.code()))
    unit =
        isOwn || ownFunction(frame.function()) ? unitOf(frame.function(), frame.code()) : nullptr;
  if (!unit || isOwn)
    return unit;
  lastResumed = unit;
  if (unit->callsUntilHot > 0)
    --unit->callsUntilHot;
  // CPython passes an item up through a recursion several times as fast.
  return unit->callsUntilHot == 0 && (!unit->isResuming || unit->info.isCoroutine) ? unit : nullptr;
}

PySendResult Program::resume(PyObject *generator, PyObject *sent, PyObject **result,
                             Consumer consumer) {
  auto inCPython = [&] {
    consumer.show();
    return PyIter_Send(generator, sent, result);
  };
  if (!pvjitIsResumable(generator, sent))
    return inCPython();
  InterpreterFrame frame = InterpreterFrame::of(generator);
  // A trampoline's code owns its program, which must outlive this resumption.
  Ref code = Ref::borrow(frame.code());
  Program *owner = programOfCode(code.get());
  if (!owner && isTiered) {
    consumer.show();
    if (tiering::Visit visit(*this); visit)
      return baseline::send(PyThreadState_Get(), generator, sent, result);
  }
  Program &program = owner ? *owner : *this;
  Unit *unit = program.unitToResume(frame, owner != nullptr);
  if (!unit || !unit->refusal.empty())
    return inCPython();
  if (Activation::of(consumer.native->context).unshownConsumers >= tuning::mostUnshownConsumers)
    consumer.show();
  bool isFirst =
      frame.nextOffset() <= unit->code.instructions[unit->code.resumePoints.begin()->first].offset;
  Resumer resumer(program, *unit, generator);
  if (!resumer.takeReady(sent)) {
    consumer.show();
    // A trampoline selects its own version when CPython resumes it. Compiling may have let another
    // thread resume the generator.
    if (owner || !resumer.select(sent, isFirst) || !pvjitIsResumable(generator, sent))
      return inCPython();
  }
  pvjitBeginResume(resumer.thread, generator);
  *result = resumer.run(isFirst, consumer);
  if (!*result)
    replaceStopIteration(generator);
  if (pvjitEndResume(resumer.thread, generator))
    return PYGEN_NEXT;
  ++pvjitEpoch;
  return *result ? PYGEN_RETURN : PYGEN_ERROR;
}

bool Program::resumeInPlace(PyThreadState *thread, InterpreterFrame frame) {
  PyObject *generator = frame.generator();
  Unit *unit = unitOf(frame.function(), frame.code());
  if (!unit)
    return true;
  root = unit;
  const bytecode::Code &code = unit->code;
  if (!unit->refusal.empty() || cpython::isMonitored(frame.code())) {
    noteFallback(unit->refusal.empty() ? isWatched : unit->refusal);
    return true;
  }
  auto point = std::prev(code.resumePoints.upper_bound(code.instructionAt(frame.offset())));
  // The first time, what was sent has been dropped already.
  bool isFirst = point == code.resumePoints.begin();
  unsigned count = frame.slotCount() - (isFirst ? 0 : 1);
  PyObject *sent = isFirst ? Py_None : frame.slot(count);
  Resumer resumer(*this, *unit, generator);
  if (!resumer.takeReady(sent) && !resumer.select(sent, isFirst))
    return !PyErr_Occurred();

  Ref owned = isFirst ? Ref() : frame.take(count), result;
  frame.setNext(code.instructions[point->first].offset, count);
  pvjitEnterGenerator(generator);
  std::optional<SuspendedFrame> rest;
  frame.setAside(thread, [&] {
    result =
        Ref::steal(resumer.run(isFirst, {}, [&](SuspendedFrame &suspended, bool needsInterpreter) {
          if (needsInterpreter)
            rest = std::move(suspended);
          return needsInterpreter;
        }));
  });
  if (rest) {
    putSlotsBack(*rest);
    frame.setNext(code.landingPads[rest->instruction], rest->slots.size());
  } else if (pvjitHasYielded(generator)) {
    pvjitUndoSuspend(generator);
    land(frame, code.landingPads[code.instructionAt(frame.nextOffset()) - 1], frame.slotCount(),
         std::move(result));
  } else if (result) {
    land(frame, code.landingPads.end()[-2], code.raw.localCount, std::move(result));
  } else {
    replaceStopIteration(generator);
    land(frame, code.landingPads.back(), code.raw.localCount, cpython::takeException());
  }
  return true;
}

} // namespace pvjit
