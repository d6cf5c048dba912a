#include "Handlers.h"

#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/ControlFlow.h"
#include "Frontend/Builder/Lifetimes.h"

namespace pvjit::frontend {

void catchFailure(Emitter &emitter, Value result, bool always) {
  emitter.progress().noteFallibleCall();
  auto instructionOf = [](const Frame &each) { return each.code().instructions[each.instruction]; };
  ArrayRef<Frame> running = emitter.frames().running();
  auto catcher = llvm::find_if(llvm::reverse(running),
                               [&](const Frame &each) { return instructionOf(each).handler >= 0; });
  if (catcher == running.rend() ||
      (emitter.policy().isHot && !always &&
       !emitter.host().feedback(emitter.frame().function, emitter.frame().instruction).raises))
    return;
  bytecode::Instruction raising = instructionOf(*catcher);
  size_t left = catcher - running.rbegin(), depth = running.size() - 1 - left;
  mlir::Location location = emitter.ir().location();
  Value frames = py::stateOperand(result.getDefiningOp())->get();

  Edge succeeded = branch(emitter, emitter.create<py::FailedOp>(result));
  // The traceback keeps a comprehension's iterator.
  for (size_t index = depth + 1; index < emitter.frames().running().size(); ++index)
    if (const Frame &each = emitter.frames().running()[index];
        each.info->isComprehension() &&
        each.localCount() + each.info->iteratorDepth() < each.slots.size())
      if (Value iterator = each.slots[each.localCount() + each.info->iteratorDepth()];
          emitter.frames().findWaiting(iterator))
        box(emitter, iterator);
  Value exception = emitter.create<py::CatchOp>(left, frames);
  for (; emitter.frames().running().size() > depth + 1; emitter.frames().leave())
    while (!emitter.frame().slots.empty())
      release(emitter, emitter.frames().pop());
  while (emitter.frame().slots.size() > emitter.frame().localCount() + raising.handlerDepth)
    release(emitter, emitter.frames().pop());
  finalise(emitter);
  if (raising.handlerTakesOffset)
    emitter.frames().push(emitter.frame().code().behaviour.tagsHandlerOffsets
                              ? emitter.ir().unbound()
                              : emitter.ir().integer(raising.workOffset / 2));
  emitter.frames().push(exception);
  for (FrameWalker *walker : llvm::reverse(emitter.progress().walkers().drop_front(depth + 1)))
    walker->leaveLoops();
  emitter.progress().walkers()[depth]->jump(raising.handler);
  emitter.resume(std::move(succeeded));
  emitter.ir().setLocation(location);
}

} // namespace pvjit::frontend
