// A generator keeps its state in CPython's own frame for it. Native code takes the slots out when
// it resumes and puts them back when it yields, so CPython can carry on from any `yield`, and
// `throw`, `close` and the cycle collector need nothing new.
#include "Frontend/Objects/Objects.h"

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
  Type type = emitter.objectType();
  return emitter.make("TakeSlot", isBound ? type : py::join(type, emitter.unbound().getType()),
                      {generator, emitter.integer(slot)});
}

} // namespace

std::vector<Edge> resumeGenerator(Emitter &emitter, Value sent) {
  const bytecode::Code &code = emitter.frame().code();
  Value generator = emitter.create<py::RunningOp>(true),
        offset = emitter.read("ResumeOffset", emitter.sizeType(), generator);
  std::vector<Edge> edges;
  for (auto [point, depth] : code.resumePoints) {
    std::optional<Edge> others;
    if (point != code.resumePoints.rbegin()->first)
      others = emitter.branch(compareInts(emitter, Comparison::Eq, offset,
                                          emitter.integer(code.instructions[point].offset)));
    emitter.moveTo(point);
    for (unsigned local = 0; local < emitter.frame().info->firstFreeVariable; ++local)
      emitter.replaceSlot(
          local, takeSlot(emitter, generator, local, isSurelyBound(emitter.frame(), local)));
    // Anything else on the stack may be the NULL beside something that is about to be called.
    unsigned width = code.behaviour.iteratorSlots;
    bool hasOnlyIterators = iteratorsAt(code, point) * width == depth - 1;
    for (unsigned slot = 0; slot + 1 < depth; ++slot)
      emitter.push(
          hasOnlyIterators && slot % width != 0
              ? emitter.unbound()
              : takeSlot(emitter, generator, code.raw.localCount + slot, hasOnlyIterators));
    emitter.push(sent);
    edges.push_back(emitter.suspend());
    if (others)
      emitter.resume(std::move(*others));
  }
  return edges;
}

void suspendGenerator(Emitter &emitter) {

  Value generator = emitter.create<py::RunningOp>(true);

  emitter.replaceSlot(emitter.frame().slots.size() - 1, emitter.box(emitter.peek()));
  auto &slots = emitter.frame().slots;
  auto count = unsigned(slots.size() - 1);
  for (unsigned slot = 0; slot < count; ++slot)
    // Above the locals, the frame may hold anything.
    if (slot >= emitter.frame().localCount() || (slot < emitter.frame().info->firstFreeVariable &&
                                                 !isa<py::UnboundType>(slots[slot].getType())))
      emitter.act("PutSlot", nullptr, {generator, emitter.integer(slot), emitter.box(slots[slot])},
                  /*takes=*/true);
  unsigned next = emitter.frame().instruction + 1;
  emitter.act("Suspend", nullptr,
              {generator, emitter.integer(emitter.frame().code().instructions[next].offset),
               emitter.integer(count),
               emitter.boolean(isDelegating(emitter.frame().code(), next))});
  Value yielded = emitter.pop();
  slots.assign(emitter.frame().localCount(), emitter.unbound());
  emitter.push(yielded);
}

} // namespace pvjit::frontend
