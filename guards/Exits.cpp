// The helpers with which generated code checks its assumptions and gives up its frames.
#include "pvjit/Guards/Exits.h"

#include "Rebuild.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/GeneratorFrames.h"
#include "pvjit/Runtime/Frames/Resume.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/NumPy/NumPy.h"
#include "pvjit/Runtime/NumPy/Ownership.h"
#include "pvjit/Runtime/Values/Values.h"

namespace pvjit {
namespace {

/// Raises the exception out of frames that have no handler for it, innermost first.
void unwind(Activation &activation) {
  activation.showCallers();
  for (SuspendedFrame &frame : llvm::reverse(activation.exited))
    frame.link(activation.thread);
  ++pvjitEpoch;
  pvjitAllowCollector();
  pvjitRunFinalisers();
  for (SuspendedFrame &frame : activation.exited) {
    frame.raise(activation.thread, std::move(activation.exception),
                std::exchange(activation.isReraising, false));
    // Whoever resumed the generator that was entered ends it.
    if (PyObject *fused = frame.generator.get(); fused && fused != activation.generator) {
      replaceStopIteration(fused);
      pvjitLeaveGenerator(fused);
    }
    activation.exception = cpython::takeException();
  }
  activation.exited.clear();
  pvjitPostponeCollector(&activation.interruptFlag);
  cpython::raise(std::move(activation.exception));
}

void takeExit(NativeContext *context, NativeFrame *native, uint32_t siteIndex, const Word *words) {
  if (context->awaken)
    context = native->context = context->awaken(context);
  if (!context)
    return;
  Activation &activation = Activation::of(context);
  activation.attach();
  const Site &site = activation.tables.sites[siteIndex];
  // Otherwise a directly called function has exited, and its callers follow.
  bool isInnermost = activation.exited.empty();
  if (isInnermost) {
    activation.exception = cpython::takeException();
    // A site for an exception also serves the helpers that give a reason of their own.
    if (activation.exception || site.reason != ExitReason::Exception)
      activation.reason = activation.exception ? ExitReason::Exception : site.reason;
    if (activation.reason != ExitReason::Speculation)
      activation.blame = site.blame;
  }
  activation.leavePython(native);
  rebuild(activation, native, site, words);
  if (!isInnermost || !activation.exception)
    return;
  activation.noteRaise(site);
  if (llvm::none_of(activation.exited,
                    [](const SuspendedFrame &frame) { return frame.next().handler >= 0; })) {
    activation.reason = ExitReason::Error;
    unwind(activation);
  }
}

PyObject *catchException(NativeFrame *native, uint32_t site, uint32_t framesLeft) {
  Activation &activation = Activation::of(native->context);
  if (!activation.exited.empty() || activation.frames.hasAmendment() || !PyErr_Occurred()) {
    takeExit(&activation, native, site, nullptr);
    return nullptr;
  }
  activation.noteRaise(activation.tables.sites[site]);
  Ref exception = cpython::takeException();
  activation.enterPython(native, site, native->words());
  cpython::raise(std::move(exception));
  for (unsigned done = 0; done <= framesLeft; ++done) {
    cpython::InterpreterFrame frame = activation.frames.innermostFrame();
    if (!std::exchange(activation.isReraising, false))
      frame.addToTraceback();
    if (done == framesLeft)
      break;
    int flags = reinterpret_cast<PyCodeObject *>(frame.code())->co_flags;
    activation.frames.endInnermost();
    if ((flags & CO_GENERATOR) != 0)
      replaceStopIteration(nullptr);
  }
  exception = cpython::takeException();
  activation.leavePython(native);
  activation.frames.takeAmendment();
  return exception.release();
}

int32_t isHeld(NativeFrame *native, uint32_t siteIndex) {
  Activation &activation = Activation::of(native->context);
  const Site &site = activation.tables.sites[siteIndex];
  return int32_t(activation.frames.isHeld(native, site, site.frames.size() - 1));
}

void endFrame(NativeFrame *native, uint32_t siteIndex) {
  Activation &activation = Activation::of(native->context);
  const Site &site = activation.tables.sites[siteIndex];
  activation.attach();
  if (isHeld(native, siteIndex) == 0) {
    activation.frames.takeHeld(native, site, site.frames.size() - 1,
                               *activation.tables.siteCodes[siteIndex].back());
    return;
  }
  activation.enterPython(native, siteIndex, native->words());
  activation.frames.endInnermost();
  activation.leavePython(native);
}

/// Runs the finalisers that are waiting, and hides the frames if anything has shown them.
void settle(NativeFrame *native, uint32_t site) {
  Activation::of(native->context).finishCall(native, site, /*hasSucceeded=*/false, nullptr);
}

/// The same after a direct call, whose result has these words.
int32_t settleCall(NativeFrame *native, uint32_t hasSucceeded, uint32_t resultSite,
                   const Word *words, uint32_t releasesResult) {
  Activation &activation = Activation::of(native->context);
  return int32_t(activation.finishCall(native, native->site, hasSucceeded != 0, [&] {
    const ValueType &type = activation.tables.sites[resultSite].values.front();
    Ref result = activation.box(native, type, words);
    if (releasesResult == 0)
      releaseWords(type, words);
    return result;
  }));
}

template <bool IsMiss>
void observe(NativeContext *context, uint32_t site, PyObject *const *objects, uint32_t count) {
  Activation &activation = Activation::of(context);
  activation.observe(activation.tables.sites[site], {objects, count}, IsMiss);
}

int32_t assume(NativeContext *context, uint32_t arraySite, const Word *words) {
  Activation &activation = Activation::of(context);
  if (std::exchange(activation.checkedAt, pvjitEpoch) != pvjitEpoch &&
      !activation.assumptionsHold()) {
    activation.reason = ExitReason::Assumption;
    return 0;
  }
  for (const ValueType &type : activation.tables.sites[arraySite].values)
    if (!numpy::headerIsUnchanged(type, std::exchange(words, words + type.wordCount()))) {
      activation.reason = ExitReason::Assumption;
      return 0;
    }
  return 1;
}

bool mayGoOn(Activation &activation, NativeFrame *native, uint32_t exitSite, uint32_t arraySite,
             const Word *arrays) {
  activation.interruptFlag = cpython::interruptFlag(activation.thread);
  if (*activation.interruptFlag != 0 || pvjitIsCollectionDue() || pvjitWaitingCount != 0) {
    activation.enterPython(native, exitSite, activation.polled.data());
    bool isHandled = cpython::handleInterrupts();
    activation.leavePython(native);
    if (!isHandled)
      return false;
  }
  if (assume(&activation, arraySite, arrays) == 0)
    return false;
  const bytecode::Code &code = activation.tables.siteCodes[exitSite].back()->code;
  llvm::ArrayRef<FrameLayout> frames = activation.tables.sites[exitSite].frames;
  const bytecode::Block &block = code.blocks[code.blockOf[frames.back().instruction]];
  if (!block.isLoopHeader() || block.begin != frames.back().instruction || activation.callers ||
      !activation.isOutgrown(frames.size() == 1 && block.loopDepth == 1))
    return true;
  activation.reason = ExitReason::Transfer;
  return false;
}

/// `words` are so many of the site's, and then the arrays'. If it returns 0 it has taken the exit.
template <bool Detaches>
int32_t poll(NativeContext *context, NativeFrame *native, uint32_t exitSite, uint32_t arraySite,
             const Word *words, uint32_t count) {
  // Only standalone code that can be abandoned is ever interrupted.
  if (context->awaken)
    return 0;
  Activation &activation = Activation::of(context);
  // Not for a poll that only follows the GIL's return, or short loops would wait for it each time.
  bool isWanted =
      Detaches && (activation.detached || *cpython::interruptFlag(activation.thread) != 0);
  activation.attach();
  *native = {.context = context};
  activation.polled.assign(words, words + count);
  if (!mayGoOn(activation, native, exitSite, arraySite, words + count)) {
    takeExit(context, native, exitSite, words);
    return 0;
  }
  if (isWanted &&
      (activation.sharing.nogil ||
       numpy::freshArraysArePrivate(activation.tables.sites[arraySite].values, words + count)))
    activation.detach(native, exitSite);
  return 1;
}

int32_t mayContinue(NativeContext *context) {
  return int32_t(static_cast<Activation *>(context)->mayContinue());
}

} // namespace

llvm::ArrayRef<HelperSymbol> exitHelpers() {
  static const HelperSymbol symbols[] = {{"exit", takeExit},
                                         {"catch", catchException},
                                         {"isHeld", isHeld},
                                         {"endFrame", endFrame},
                                         {"settle", settle},
                                         {"settleCall", settleCall},
                                         {"observe", observe<false>},
                                         {"miss", observe<true>},
                                         {"assume", assume},
                                         {"poll", poll<false>},
                                         {"pollAndDetach", poll<true>},
                                         {"mayContinue", mayContinue}};
  return symbols;
}

} // namespace pvjit
