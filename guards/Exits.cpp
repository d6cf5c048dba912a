// The helpers with which generated code checks its assumptions and gives up its frames.
#include "pvjit/Guards/Exits.h"

#include "pvjit/Runtime/CPython.h"
#include "pvjit/Runtime/NumPy.h"
#include "pvjit/Runtime/Values.h"

#include "llvm/ADT/SmallVectorExtras.h"

namespace pvjit {
namespace {

SuspendedFrame suspend(const Activation &activation, const FrameLayout &layout,
                       llvm::ArrayRef<int> slots, llvm::ArrayRef<Ref> values) {
  SuspendedFrame frame{Ref::borrow(activation.functionOf(layout)),
                       activation.tables.codes.lookup(layout.function), layout.instruction};
  for (int slot : slots)
    frame.slots.push_back(slot < 0 ? Ref() : values[slot]);
  // Native code finds these through the function instead.
  unsigned firstFree = frame.code->info.firstFreeVariable;
  for (unsigned local = firstFree; local < layout.localCount; ++local)
    frame.slots[local] = Ref::borrow(
        PyTuple_GET_ITEM(PyFunction_GET_CLOSURE(frame.function.get()), local - firstFree));
  return frame;
}

/// A site for an exception also serves a helper that leaves its instruction to CPython.
ExitReason reasonFor(const Activation &activation, const Site &site) {
  if (activation.exception)
    return ExitReason::Exception;
  return site.reason == ExitReason::Exception ? activation.reason : site.reason;
}

void takeExit(NativeContext *context, uint32_t siteIndex, const Word *words) {
  auto &activation = *static_cast<Activation *>(context);
  activation.attach();
  const Site &site = activation.tables.sites[siteIndex];
  if (site.reason != ExitReason::Unwind) {
    activation.exception = cpython::takeException();
    activation.reason = reasonFor(activation, site);
    activation.blame = site.blame;
  }

  Boxer boxer(activation.tables.objects.data(), words);
  auto values =
      llvm::map_to_vector<16>(site.values, [&](const ValueType &type) { return boxer.box(type); });
  if (PyErr_Occurred())
    Py_FatalError("pvjit: no memory to rebuild a frame");
  llvm::ArrayRef<int> slots = site.slots;
  for (const FrameLayout &layout : llvm::reverse(site.frames)) {
    unsigned count = layout.localCount + layout.stackCount;
    activation.exited.push_back(suspend(activation, layout, slots.take_back(count), values));
    slots = slots.drop_back(count);
  }
  for (Word owned : llvm::ArrayRef(boxer.position(), site.ownedCount))
    Py_XDECREF(objectIn(owned));
}

int32_t assume(NativeContext *context, uint32_t /*exitSite*/, uint32_t arraySite,
               const Word *words) {
  auto &activation = *static_cast<Activation *>(context);
  if (!activation.assumptionsHold())
    return 0;
  for (const ValueType &type : activation.tables.sites[arraySite].values)
    if (!numpy::headerIsUnchanged(type, std::exchange(words, words + type.wordCount())))
      return 0;
  return 1;
}

int32_t poll(NativeContext *context, uint32_t exitSite, uint32_t arraySite, const Word *words) {
  auto &activation = *static_cast<Activation *>(context);
  activation.attach();
  activation.interruptFlag = cpython::interruptFlag(activation.thread);
  activation.showFrames(activation.tables.sites[exitSite]);
  return cpython::handleInterrupts() ? assume(context, exitSite, arraySite, words) : 0;
}

int32_t pollAndDetach(NativeContext *context, uint32_t exitSite, uint32_t arraySite,
                      const Word *words) {
  auto &activation = *static_cast<Activation *>(context);
  // Not for a poll that only follows the GIL's return, or short loops would wait for it each time.
  bool isWanted = activation.detached || *cpython::interruptFlag(activation.thread) != 0;
  int32_t holds = poll(context, exitSite, arraySite, words);
  if (holds != 0 && isWanted)
    activation.detach();
  return holds;
}

int32_t mayContinue(NativeContext *context) {
  return int32_t(static_cast<Activation *>(context)->mayContinue());
}

} // namespace

llvm::ArrayRef<HelperSymbol> exitHelpers() {
  static const HelperSymbol symbols[] = {{"exit", takeExit},
                                         {"assume", assume},
                                         {"poll", poll},
                                         {"pollAndDetach", pollAndDetach},
                                         {"mayContinue", mayContinue}};
  return symbols;
}

} // namespace pvjit
