// A generator keeps its state in CPython's own frame for it. Native code takes the slots out when
// it resumes and puts them back when it yields, so CPython can carry on from any `yield`, and
// `throw`, `close` and the cycle collector need nothing new.
#include "Calls.h"
#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/ControlFlow.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Numbers/Numbers.h"

namespace pvjit::frontend {
namespace {

using bytecode::Op;

bool isSurelyBound(const Frame &frame, unsigned local) {
  const bytecode::Code &code = frame.code();
  bool isParameter = local < frame.info->positionalCount + frame.info->keywordOnlyCount;
  return code.liveLocals[frame.instruction][local] &&
         (isParameter || !code.liveLocals[code.firstResumable][local]) &&
         llvm::none_of(code.instructions, [&](const bytecode::Instruction &each) {
           return (each.op == Op::DeleteLocal || each.op == Op::TakeLocal) &&
                  unsigned(each.argument) == local;
         });
}

bool isDelegating(const bytecode::Code &code, unsigned point) {
  return point >= 2 && code.instructions[point - 2].op == Op::Send;
}

/// The iterators of the loops around it, and what it is delegating to.
unsigned iteratorsAt(const bytecode::Code &code, unsigned point) {
  bool hasFirstAlready = point >= 2 && code.precedesGenerator(point - 1) &&
                         code.instructions[point - 2].op == Op::GetIter;
  return unsigned(isDelegating(code, point) || hasFirstAlready) +
         llvm::count_if(ArrayRef(code.instructions).take_front(point),
                        [&](const bytecode::Instruction &each) {
                          return each.op == Op::ForIter && each.target > int(point);
                        });
}

Value takeSlot(Emitter &emitter, Value generator, unsigned slot, bool isBound) {
  return callPrimitive(emitter, isBound ? Primitive::TakeBoundSlot : Primitive::TakeSlot,
                       {generator, emitter.ir().integer(slot)});
}

} // namespace

std::vector<Edge> resumeGenerator(Emitter &emitter, Value sent) {
  const bytecode::Code &code = emitter.frame().code();
  Value generator = emitter.create<py::RunningOp>(true),
        offset = callPrimitive(emitter, Primitive::ResumeOffset, generator);
  std::vector<Edge> edges;
  for (auto [point, depth] : code.resumePoints) {
    std::optional<Edge> others;
    if (point != code.resumePoints.rbegin()->first)
      others = branch(emitter, compareInts(emitter, Comparison::Eq, offset,
                                           emitter.ir().integer(code.instructions[point].offset)));
    emitter.moveTo(point);
    for (unsigned local = 0; local < emitter.frame().info->firstFreeVariable; ++local)
      emitter.frames().replaceSlot(
          local, takeSlot(emitter, generator, local, isSurelyBound(emitter.frame(), local)));
    // Anything else on the stack may be the NULL beside something that is about to be called.
    unsigned width = code.behaviour.iteratorSlots;
    bool hasOnlyIterators = iteratorsAt(code, point) * width == depth - 1;
    for (unsigned slot = 0; slot + 1 < depth; ++slot)
      emitter.frames().push(
          hasOnlyIterators && slot % width != 0
              ? emitter.ir().unbound()
              : takeSlot(emitter, generator, code.raw.localCount + slot, hasOnlyIterators));
    emitter.frames().push(sent);
    edges.push_back(emitter.suspend());
    if (others)
      emitter.resume(std::move(*others));
  }
  return edges;
}

void suspendGenerator(Emitter &emitter) {

  Value generator = emitter.create<py::RunningOp>(true);

  emitter.frames().replaceSlot(emitter.frame().slots.size() - 1,
                               box(emitter, emitter.frames().peek()));
  const auto &slots = emitter.frame().slots;
  auto count = unsigned(slots.size() - 1);
  for (unsigned slot = 0; slot < count; ++slot)
    // Above the locals, the frame may hold anything.
    if (slot >= emitter.frame().localCount() || (slot < emitter.frame().info->firstFreeVariable &&
                                                 !isa<py::UnboundType>(slots[slot].getType())))
      callPrimitive(emitter, Primitive::PutSlot,
                    {generator, emitter.ir().integer(slot), slots[slot]});
  unsigned next = emitter.frame().instruction + 1;
  callPrimitive(emitter, Primitive::Suspend,
                {generator, emitter.ir().integer(emitter.frame().code().instructions[next].offset),
                 emitter.ir().integer(count),
                 emitter.ir().boolean(isDelegating(emitter.frame().code(), next))});
  Value yielded = emitter.frames().pop();
  emitter.frames().edit().slots.assign(emitter.frame().localCount(), emitter.ir().unbound());
  emitter.frames().push(yielded);
}

} // namespace pvjit::frontend
