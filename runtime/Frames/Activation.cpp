#include "pvjit/Runtime/Frames/Activation.h"

#include "RuntimeTuning.h"
#include "Tiering/TieringTuning.h"
#include "pvjit/Runtime/Values/Values.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/MachineStack.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/Values/MemoryReserve.h"

namespace pvjit {

[[gnu::flatten]] bool Activation::begin() {
  thread = PyThreadState_Get();
  auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  // Thread-local variables are slow, so skip them if the frame address, and so the stack, is as
  // last time.
  if (std::exchange(lastBegunAt, here) != here)
    stackLimit = hasSmallStack() ? UINTPTR_MAX : pvjit::stackLimit();
  depthLeft = cpython::framesLeft(thread);
  interruptFlag = cpython::interruptFlag(thread);
  if (depthLeft <= 0 || here <= stackLimit || !pvjitMemoryReserve || cpython::whyNotNative(thread))
    return false;
  cpython::allowReentry(thread, 1);
  return true;
}

bool Activation::release() {
  if (detached || !cpython::hasOtherThreads(thread))
    return false;
  pvjitAllowCollector();
  detached = PyEval_SaveThread();
  return true;
}

void Activation::detach(NativeFrame *native, uint32_t site) {
  if (!cpython::hasOtherThreads(thread))
    return;
  pollIsDue = 0;
  ticker = Ticker::start([this] { pollIsDue = 1; });
  if (!ticker)
    return;
  enterPython(shownWhileDetached = native, site, polled.data(), /*keepsArrays=*/true);
  release();
  interruptFlag = reinterpret_cast<const uint8_t *>(&pollIsDue);
}

void Activation::attach() {
  if (!std::exchange(detached, nullptr))
    return;
  ticker.reset();
  PyEval_RestoreThread(thread);
  if (shownWhileDetached)
    leavePython(std::exchange(shownWhileDetached, nullptr));
  pvjitPostponeCollector(&interruptFlag);
  ++pvjitEpoch;
  pollSoon();
}

void Activation::pollSoon() {
  pollIsDue = 1;
  interruptFlag = reinterpret_cast<const uint8_t *>(&pollIsDue);
}

PyObject *Activation::run(NativeEntry entry, const Word *arguments) {
  pvjitPostponeCollector(&interruptFlag);
  auto *result = static_cast<PyObject *>(entry(this, arguments));
  heldCount = 0;
  // If native code resumed this generator, it goes on postponing the collector and runs the
  // finalisers itself.
  if (consumer.native) {
    pvjitPostponeCollector(&consumer.native->context->interruptFlag);
  } else {
    pvjitAllowCollector();
    pvjitRunFinalisers();
  }
  frames.clear();
  madeTokens.reset();
  return result;
}

void Consumer::show() {
  if (native)
    pvjitEnterPython(std::exchange(native, nullptr), site);
}

void Activation::showCallers() {
  consumer.show();
  llvm::SmallVector<NativeFrame *, 8> unshown;
  for (NativeFrame *caller = callers; caller && caller->isShown == 0; caller = caller->caller)
    unshown.push_back(caller);
  for (NativeFrame *caller : llvm::reverse(unshown))
    frames.show(caller, caller->site, caller->words());
}

void Activation::enterPython(NativeFrame *native, uint32_t site, Word *words, bool keepsArrays) {
  ++pvjitEpoch;
  auto show = [&] {
    if (consumer.native || (callers && callers->isShown == 0))
      showCallers();
    if (capturedArrays.isEmpty() || keepsArrays)
      frames.show(native, site, words);
    else
      capturedArrays.lend([&] { frames.show(native, site, words); }, callers != nullptr);
  };
  static unsigned shows = 0;
  if (native->isShown == 0) {
    ++shows % tuning::showsPerSample != 0 ? show() : sampleShowing(show);
    Tally &tally = tables.tallies[site];
    ++tally.runs;
    if (tally.runs <= tuning::firstTimedRuns || tally.runs % tuning::runsPerTimedRun == 0) {
      timed = &tally;
      timedSince = std::chrono::steady_clock::now();
    }
  }
  pvjitAllowCollector();
  pvjitRunFinalisers();
}

[[gnu::noinline]] void Activation::stopTiming() {
  bool isAmongFirst = timed->runs <= tuning::firstTimedRuns;
  (isAmongFirst ? timed->timeOfFirst : timed->time) +=
      std::chrono::steady_clock::now() - timedSince;
  timed->timedRuns += isAmongFirst ? 0 : 1;
  timed = nullptr;
}

double Tally::seconds() const {
  using Seconds = std::chrono::duration<double>;
  auto later = double(runs - std::min(runs, tuning::firstTimedRuns));
  return Seconds(timeOfFirst).count() +
         (later * (timedRuns > 0 ? Seconds(time).count() / double(timedRuns)
                                 : Seconds(timeOfFirst).count() / tuning::firstTimedRuns));
}

bool Activation::leavePython(NativeFrame *native) {
  if (frames.innermost() != native)
    return !frames.hasAmendment();
  if (timed)
    stopTiming();
  pvjitRunFinalisers();
  if (!capturedArrays.isEmpty())
    capturedArrays.reclaim([&] { return assumptionsHold(); });
  pvjitPostponeCollector(&interruptFlag);
  return frames.hide();
}

bool Activation::finishCall(NativeFrame *native, uint32_t site, bool hasSucceeded,
                            llvm::function_ref<Ref()> result) {
  // A direct callee that has exited leaves its frames to be finished first.
  if (pvjitWaitingCount != 0 && exited.empty())
    enterPython(native, site, native->words());
  // On 3.11 this runs the exception's constructor. If that fails too, its own traceback stands.
  if (Ref kind = Ref::borrow(hasSucceeded ? nullptr : PyErr_Occurred())) {
    Ref raised = cpython::takeException();
    Ref traceback = Ref::steal(PyException_GetTraceback(raised.get()));
    isReraising |= PyErr_GivenExceptionMatches(raised.get(), kind.get()) == 0 && traceback &&
                   PyTraceBack_Check(traceback.get());
    cpython::raise(std::move(raised));
  }
  bool mayGoOn = leavePython(native);
  if (!hasSucceeded || !tables.sites[site].awaitsCall() ||
      (mayGoOn && !cpython::whyNotNative(thread)))
    return hasSucceeded;
  returned = result();
  followsCall = true;
  reason = ExitReason::Assumption;
  return false;
}

Ref Activation::box(NativeFrame *native, const ValueType &type, const Word *words) {
  return Boxer(*this, native).boxAt(type, words);
}

Ref Activation::recall(NativeFrame *native, const ValueType &mark) {
  if (mark.lazyKind == LazyKind::Argument)
    return Ref::borrow(static_cast<PyObject *>(numbers[mark.detail]));
  // The first word is one more than the site that has its type, or 0 if it is unbound.
  const Word *words = native->words() + mark.detail;
  return *words == 0 ? Ref() : box(native, tables.sites[*words - 1].values[0], words + 1);
}

} // namespace pvjit

void pvjitEnterPython(void *frame, uint32_t site) {
  if (auto *native = static_cast<pvjit::NativeFrame *>(frame))
    pvjit::Activation::of(native->context).enterPython(native, site, native->words());
}
