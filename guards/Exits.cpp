// The helpers with which generated code checks its assumptions and gives up its frames.
#include "pvjit/Guards/Exits.h"

#include "Rebuild.h"

#include "pvjit/Runtime/CPython.h"
#include "pvjit/Runtime/GeneratorFrames.h"
#include "pvjit/Runtime/NumPy.h"
#include "pvjit/Runtime/Ownership.h"
#include "pvjit/Runtime/Primitives.h"
#include "pvjit/Runtime/Resume.h"
#include "pvjit/Runtime/Values.h"

namespace pvjit {
namespace {

/// Gives the site's innermost frames, which have just been rebuilt, their shadows if those are
/// held.
void takeHeldFrames(Activation &activation, const Site &site,
                    llvm::MutableArrayRef<SuspendedFrame> frames) {
  size_t depth = activation.firstShadow() + site.frames.size();
  for (SuspendedFrame &frame : frames)
    frame.held = activation.shadows.takeHeld(--depth, *frame.code);
}

void dropStack(SuspendedFrame &frame) {
  restoreIterator(frame);
  while (frame.slots.size() > frame.code->code.raw.localCount)
    frame.slots.pop_back();
}

/// Raises the exception out of frames that have no handler for it. As in CPython, their variables
/// live as long as the traceback.
void unwind(Activation &activation, Ref exception, std::vector<SuspendedFrame> &frames) {
  for (SuspendedFrame &frame : frames) {
    const PythonCode &code = *frame.code;
    dropStack(frame);
    bool needsEntry = !std::exchange(activation.isReraising, false);
    if (needsEntry && !frame.held)
      frame.held = cpython::newShadowFrame(code.object, code.globals);
    cpython::raise(std::move(exception));
    if (needsEntry)
      cpython::addTraceback(frame.held.get(), code.code.instructions[frame.instruction].workOffset);
    if (frame.generator)
      replaceStopIteration(frame.generator.get());
    exception = cpython::takeException();
    if (Ref held = std::move(frame.held); held && Py_REFCNT(held.get()) > 1)
      cpython::giveLocals(held.get(), frame.slots);
    if (code.code.behaviour.dropsInReverse)
      std::ranges::reverse(frame.slots);
    for (Ref &local : frame.slots)
      local = {};
    if (frame.generator)
      pvjitLeaveGenerator(frame.generator.get());
  }
  frames.clear();
  ++pvjitDisturbanceCount;
  cpython::raise(std::move(exception));
}

void takeExit(NativeContext *context, uint32_t siteIndex, const Word *words) {
  auto &activation = *static_cast<Activation *>(context);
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
  llvm::SmallVector<Word, 64> all = wordsOf(site, words);
  rebuild(activation, site, all, site.frames.size(), activation.exited);
  takeHeldFrames(activation, site,
                 llvm::MutableArrayRef(activation.exited).take_back(site.frames.size()));
  for (Word reference : llvm::ArrayRef(all).take_back(site.ownedCount))
    Py_XDECREF(objectIn(reference));
  if (!isInnermost || !activation.exception)
    return;
  activation.noteRaise(site);
  if (llvm::none_of(activation.exited, [](const SuspendedFrame &frame) {
        return frame.code->code.instructions[frame.instruction].handler >= 0;
      })) {
    activation.reason = ExitReason::Error;
    unwind(activation, std::move(activation.exception), activation.exited);
  }
}

PyObject *catchException(NativeContext *context, uint32_t siteIndex, const Word *words,
                         uint32_t framesLeft) {
  auto &activation = *static_cast<Activation *>(context);
  if (!activation.exited.empty() || !PyErr_Occurred()) {
    takeExit(context, siteIndex, words);
    return nullptr;
  }
  const Site &site = activation.tables.sites[siteIndex];
  activation.noteRaise(site);
  Ref exception = cpython::takeException();
  activation.showFrames(siteIndex);
  if (framesLeft > 0) {
    size_t depth = activation.shadows.size() - framesLeft;
    std::vector<SuspendedFrame> frames;
    rebuild(activation, site, wordsOf(site, words), framesLeft, frames);
    takeHeldFrames(activation, site, frames);
    activation.shadows.truncate(depth);
    unwind(activation, std::move(exception), frames);
  } else {
    cpython::raise(std::move(exception));
  }
  // As in CPython, the traceback gets the frame that is running.
  if (!std::exchange(activation.isReraising, false))
    PyTraceBack_Here(PyEval_GetFrame());
  return cpython::takeException().release();
}

int32_t isHeld(NativeContext *context, uint32_t inlinedDepth) {
  auto &activation = *static_cast<Activation *>(context);
  return int32_t(activation.shadows.isHeldFrom(activation.firstShadow() + inlinedDepth));
}

/// Native code goes on to drop its own references.
void bequeath(NativeContext *context, uint32_t siteIndex, const Word *words) {
  auto &activation = *static_cast<Activation *>(context);
  activation.attach();
  const Site &site = activation.tables.sites[siteIndex];
  std::vector<SuspendedFrame> frames;
  rebuild(activation, site, wordsOf(site, words), 1, frames);
  takeHeldFrames(activation, site, frames);
  SuspendedFrame &frame = frames.front();
  dropStack(frame);
  if (frame.held)
    cpython::giveLocals(frame.held.get(), frame.slots);
  if (frame.generator)
    pvjitLeaveGenerator(frame.generator.get());
}

template <bool IsMiss>
void observe(NativeContext *context, uint32_t site, PyObject *const *objects, uint32_t count) {
  auto &activation = *static_cast<Activation *>(context);
  activation.observe(activation.tables.sites[site], {objects, count}, IsMiss);
}

int32_t assume(NativeContext *context, uint32_t /*frameSite*/, uint32_t arraySite,
               const Word *words) {
  auto &activation = *static_cast<Activation *>(context);
  if (std::exchange(activation.checkedAt, pvjitDisturbanceCount) != pvjitDisturbanceCount &&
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

int32_t poll(NativeContext *context, uint32_t exitSite, uint32_t arraySite, const Word *words) {
  auto &activation = *static_cast<Activation *>(context);
  activation.attach();
  activation.interruptFlag = cpython::interruptFlag(activation.thread);
  if (*activation.interruptFlag != 0) {
    pvjitEnterPython(context, exitSite);
    if (!cpython::handleInterrupts())
      return 0;
  }
  if (assume(context, exitSite, arraySite, words) == 0)
    return 0;
  const bytecode::Code &code = activation.tables.siteCodes[exitSite].back()->code;
  llvm::ArrayRef<FrameLayout> frames = activation.tables.sites[exitSite].frames;
  const bytecode::Block &block = code.blocks[code.blockOf[frames.back().instruction]];
  if (!block.isLoopHeader() || block.begin != frames.back().instruction || context->callers ||
      !activation.isOutgrown(frames.size() == 1 && block.loopDepth == 1))
    return 1;
  activation.reason = ExitReason::Transfer;
  return 0;
}

int32_t pollAndDetach(NativeContext *context, uint32_t exitSite, uint32_t arraySite,
                      const Word *words) {
  auto &activation = *static_cast<Activation *>(context);
  // Not for a poll that only follows the GIL's return, or short loops would wait for it each time.
  bool isWanted = activation.detached || *cpython::interruptFlag(activation.thread) != 0;
  int32_t holds = poll(context, exitSite, arraySite, words);
  if (holds != 0 && isWanted &&
      (activation.sharing.nogil ||
       numpy::freshArraysArePrivate(activation.tables.sites[arraySite].values, words)))
    activation.detach();
  return holds;
}

int32_t mayContinue(NativeContext *context) {
  return int32_t(static_cast<Activation *>(context)->mayContinue());
}

} // namespace

llvm::ArrayRef<HelperSymbol> exitHelpers() {
  static const HelperSymbol symbols[] = {{"exit", takeExit},
                                         {"catch", catchException},
                                         {"isHeld", isHeld},
                                         {"bequeath", bequeath},
                                         {"observe", observe<false>},
                                         {"miss", observe<true>},
                                         {"assume", assume},
                                         {"poll", poll},
                                         {"pollAndDetach", pollAndDetach},
                                         {"mayContinue", mayContinue}};
  return symbols;
}

} // namespace pvjit
