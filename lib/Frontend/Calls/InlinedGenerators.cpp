// The life of an inlined generator's frame.

#include "InlinedGenerators.h"

namespace pvjit::frontend {
namespace {

using bytecode::Op;

/// Only saves a round: any other use makes it escape.
bool isKeptForLater(const bytecode::Instruction &next) {
  return llvm::is_contained({Op::StoreLocal, Op::StoreDeref, Op::StoreGlobal, Op::Return}, next.op);
}

} // namespace

bool mayFuse(Emitter &emitter, const FunctionInfo &info) {
  // Without these, closing it runs none of its code.
  bool isSimple = llvm::none_of(info.code->instructions, [](const bytecode::Instruction &each) {
    return each.op == Op::PushException || each.op == Op::Send;
  });
  return isSimple && !info.isCoroutine && info.keywordOnlyCount == 0 &&
         !emitter.decisions.escapingGenerators.contains(emitter.site()) &&
         !isKeptForLater((&emitter.instruction())[1]);
}

void makeGenerator(Emitter &emitter, Frame frame) {
  frame.origin = emitter.site();
  emitter.path.frames.push_back(std::move(frame));
  // From 3.15 this takes a generator expression's iterator, which may fail.
  for (emitter.moveTo(0); emitter.instruction().op != Op::ReturnGenerator;
       emitter.moveTo(emitter.frame().instruction + 1)) {
    interpretSimple(emitter, emitter.instruction());
    if (!emitter.isReachable())
      return;
  }
  Value generator = emitter.frame().generator = emitter.mark(LazyKind::Generator);
  parkGenerator(emitter);
  emitter.push(generator);
}

const Frame *waitingFrameOf(Emitter &emitter, Value generator) {
  const Frame *found = llvm::find_if(
      emitter.path.waiting, [&](const Frame &frame) { return frame.generator == generator; });
  return found == emitter.path.waiting.end() ? nullptr : found;
}

Frame takeWaiting(Emitter &emitter, Value generator) {
  const Frame *found = waitingFrameOf(emitter, generator);
  Frame frame = *found;
  emitter.path.waiting.erase(found);
  emitter.forgetState();
  return frame;
}

void wakeGenerator(Emitter &emitter, Value generator) {
  emitter.path.frames.push_back(takeWaiting(emitter, generator));
  emitter.moveTo(emitter.frame().instruction + 1);
  emitter.push(emitter.none());
}

void parkGenerator(Emitter &emitter) {
  Frame frame = emitter.path.frames.pop_back_val();
  Frame *later = llvm::partition_point(emitter.path.waiting, [&](const Frame &other) {
    return detailOf(other.generator) < detailOf(frame.generator);
  });
  emitter.path.waiting.insert(later, std::move(frame));
  emitter.moveTo(emitter.frame().instruction);
}

void closeGenerator(Emitter &emitter, Value generator) {
  if (!waitingFrameOf(emitter, generator))
    return;
  Frame frame = takeWaiting(emitter, generator);
  if (frame.code().behaviour.dropsInReverse) {
    // CPython has the iterator in its variable too, and drops that last.
    if (frame.info->isComprehension() && isa<py::UnboundType>(frame.slots[0].getType()) &&
        frame.slots.size() > frame.localCount())
      std::swap(frame.slots[0], frame.slots[frame.localCount()]);
    std::ranges::reverse(frame.slots);
  } else if (frame.code().behaviour.unwindsOnClose) {
    std::ranges::reverse(llvm::MutableArrayRef(frame.slots).drop_front(frame.localCount()));
    std::ranges::rotate(frame.slots, frame.slots.begin() + frame.localCount());
  }
  for (Value slot : frame.slots)
    emitter.release(slot);
}

} // namespace pvjit::frontend
