// Sends each resumption of a generator to a version or to CPython.
#include "Driver.h"

#include "pvjit/Runtime/CPython.h"
#include "pvjit/Runtime/GeneratorFrames.h"
#include "pvjit/Runtime/Primitives.h"

#include "llvm/ADT/ScopeExit.h"

namespace pvjit {

ReadyCall *Program::readyToResume(Unit &unit, PyObject *sent) {
  ReadyCall *again = unit.ready.get();
  if (!again || again->isRunning || again->activation.version.isOutdated ||
      verdict.status == OracleStatus::Mismatch)
    return nullptr;
  const Version &version = again->activation.version;

  again->admission.words.assign(1, reinterpret_cast<Word>(sent));
  return version.guard.assumptions().holdUnaided() && again->activation.begin() ? again : nullptr;
}

PySendResult Program::resume(Unit &unit, PyObject *generator, PyObject *sent, PyObject **result,
                             bool &exited, Consumer consumer) {
  if (unit.callsUntilHot > 0)
    --unit.callsUntilHot;
  PyObject *callee = unit.callsUntilHot == 0 && referenceRuns == 0
                         ? pvjitResumableFunction(generator, sent)
                         : nullptr;
  uint64_t exitsBefore = stats.exits();
  // Frames that have not been shown do not count against the recursion limit, so few may wait.
  constexpr int64_t mostUnshown = 8;
  if (consumer.activation && consumer.activation->unshownConsumers >= mostUnshown)
    consumer.show();

  PyThreadState *thread = nullptr;
  ++unit.resuming;
  llvm::scope_exit ended([&] { --unit.resuming; });
  if (ReadyCall *again = callee ? readyToResume(unit, sent) : nullptr) {
    VersionActivation &activation = again->activation;
    thread = activation.thread;
    again->isRunning = true;
    activation.running = callee;
    activation.generator = generator;
    activation.consumer = consumer;
    activation.unshownConsumers =
        consumer.activation ? consumer.activation->unshownConsumers + 1 : 0;
    activation.observations = 0;
    activation.checkedAt = pvjitDisturbanceCount;
    pvjitBeginResume(thread, generator);
    *result = static_cast<PyObject *>(
        activation.version.code.entry(&activation, again->admission.words.data()));
    activation.hideFrames();
    if (!activation.exited.empty()) {
      activation.consumer.show();
      *result = Driver(*this, thread, generator).carryOn(activation);
    }
    cpython::allowReentry(thread, -1);
    again->isRunning = false;
  } else {
    consumer.show();
    thread = PyThreadState_Get();
    Admission admission;
    Version *version = callee && !whyInterpreted(thread)
                           ? select(unit, 0, callee, sent, admission).version
                           : nullptr;
    // Compiling may have let another thread resume it.
    if (!version || !pvjitResumableFunction(generator, sent))
      return PyIter_Send(generator, sent, result);
    if (!unit.ready || (!unit.ready->isRunning && &unit.ready->activation.version != version))
      unit.ready = std::make_shared<ReadyCall>(*this, thread, *version);
    pvjitBeginResume(thread, generator);
    *result = withRoomToNest(
        thread, [&] { return Driver(*this, thread, generator).run(*version, callee, admission); });
  }

  ++nativeResumptions;
  exited = stats.exits() != exitsBefore;
  if (pvjitEndResume(thread, generator))
    return PYGEN_NEXT;
  ++pvjitDisturbanceCount;
  if (!*result)
    replaceStopIteration(generator);
  return *result ? PYGEN_RETURN : PYGEN_ERROR;
}

} // namespace pvjit
