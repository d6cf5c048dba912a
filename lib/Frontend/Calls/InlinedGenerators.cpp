// The life of an inlined generator's frame.

#include "InlinedGenerators.h"

#include "Frontend/Builder/Lifetimes.h"
#include "Frontend/Walk/Walk.h"

namespace pvjit::frontend {
namespace {

using bytecode::Op;

/// Only saves a round: any other use makes it escape.
bool isKeptForLater(const bytecode::Instruction &next) {
  return llvm::is_contained({Op::StoreLocal, Op::StoreDeref, Op::StoreGlobal, Op::Return}, next.op);
}

} // namespace

bool mayInlineGenerator(Emitter &emitter, const FunctionInfo &info) {
  // With no handler and no `yield from`, closing the generator runs none of its code.
  bool isSimple = llvm::none_of(info.code->instructions, [](const bytecode::Instruction &each) {
    return each.op == Op::PushException || each.op == Op::Send;
  });
  return isSimple && !info.isCoroutine && info.keywordOnlyCount == 0 &&
         !emitter.decisions().escapingGenerators.contains(emitter.site()) &&
         !isKeptForLater((&emitter.instruction())[1]);
}

void makeGenerator(Emitter &emitter, Frame frame) {
  frame.origin = emitter.site();
  emitter.frames().enter(std::move(frame));
  // From 3.15 this takes a generator expression's iterator, which may fail.
  for (emitter.moveTo(0); emitter.instruction().op != Op::ReturnGenerator;
       emitter.moveTo(emitter.frame().instruction + 1)) {
    interpretSimple(emitter, emitter.instruction());
    if (!emitter.ir().isReachable())
      return;
  }
  Value generator = emitter.frames().edit().generator = emitter.ir().mark(LazyKind::Generator);
  parkGenerator(emitter);
  emitter.frames().push(generator);
}

void wakeGenerator(Emitter &emitter, Value generator) {
  emitter.frames().enter(emitter.frames().takeWaiting(generator));
  emitter.moveTo(emitter.frame().instruction + 1);
  emitter.frames().push(emitter.ir().none());
}

void parkGenerator(Emitter &emitter) {
  emitter.frames().park();
  emitter.moveTo(emitter.frame().instruction);
}

void closeGenerator(Emitter &emitter, Value generator) {
  if (!emitter.frames().findWaiting(generator))
    return;
  Frame frame = emitter.frames().takeWaiting(generator);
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
    release(emitter, slot);
}

} // namespace pvjit::frontend
