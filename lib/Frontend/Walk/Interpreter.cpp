// Walks one frame's blocks, each after its predecessors.
#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/ControlFlow.h"
#include "Frontend/Builder/DeadLocals.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"
#include "Frontend/Builder/Lifetimes.h"
#include "Frontend/Builder/Merging.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Calls/Calls.h"
#include "Frontend/Calls/InlinedGenerators.h"
#include "Frontend/Numbers/Numbers.h"
#include "Frontend/Objects/Objects.h"
#include "Loops.h"
#include "Walk.h"

namespace pvjit::frontend {
namespace {

using bytecode::Op;

class Interpreter final : FrameWalker {
public:
  Interpreter(Emitter &emitter, bool isEntry, YieldHandler onYield = nullptr)
      : emitter(emitter), onYield(onYield), code(emitter.frame().code()),
        function(emitter.frame().function), start(emitter.frame().instruction),
        callsBefore(emitter.progress().fallibleCalls()), isEntry(isEntry),
        resumes(isEntry && start == 0 && emitter.frame().info->isGenerator),
        waiting(code.blocks.size()), visited(code.blocks.size()) {}

  Value run() {
    emitter.progress().pushWalker(this);
    if (resumes) {
      for (Edge &edge : resumeGenerator(emitter, emitter.frames().pop()))
        waiting[code.blockOf[edge.path.frames.current().instruction]].push_back(std::move(edge));
      walkFromEachEntry();
    } else {
      waiting[code.blockOf[start]].push_back(emitter.suspend());
      walk(code.order);
    }
    emitter.progress().popWalker();
    // A return was built on the guess that nothing holds the frame. Code later in its loop calls
    // out, and may have run first, so build again.
    if (wasTakenForUnheld && hasCalledOut())
      emitter.decisions().add(emitter.decisions().holdableFunctions, function);
    merge(emitter, returns);
    if (!emitter.ir().isReachable())
      return nullptr;
    Value result = emitter.frames().pop();
    emitter.frames().leave();
    return result;
  }

private:
  void walk(ArrayRef<unsigned> blocks) {
    for (unsigned block : blocks) {
      visited.set(block);
      if (!waiting[block].empty())
        interpretBlock(block);
    }
  }

  /// A generator resumes in the middle of its loops. What follows each such place is written out
  /// as far as the loop's header, so that every loop still has one way in.
  void walkFromEachEntry() {
    for (size_t rank = code.order.size(); rank-- > 0;) {
      if (waiting[code.order[rank]].empty())
        continue;
      emitter.progress().startPass(code.order[rank]);
      loops.clear();
      visited.reset();
      walk(ArrayRef(code.order).drop_front(rank));
    }
  }

  void interpretBlock(unsigned index) {
    const bytecode::Block &block = code.blocks[index];
    current = index;
    merge(emitter, waiting[index]);
    waiting[index].clear();
    unsigned first = index == code.blockOf[start] ? start : block.begin;
    emitter.moveTo(first);
    if (block.isLoopHeader() && first == block.begin && loopOverGenerator(index))
      return;
    if (block.isLoopHeader() && first == block.begin) {
      // When this header is the entry point, the dispatcher has just checked the variables' types.
      if (!isEntry || first != start)
        specialiseOnObjects(emitter, block);
      if (emitter.ir().isReachable())
        loops.try_emplace(index, emitter, block);
    }
    for (unsigned at = first; at < block.end && emitter.ir().isReachable();
         at = emitter.ir().isReachable() ? emitter.frame().instruction + 1 : at) {
      emitter.moveTo(at);
      // The module will be refused, so end each path at once.
      if (emitter.index().hasTooManyValues())
        return exitHere(emitter, ExitReason::Unsupported);
      checkFrames(emitter);
      if (startsLine(at))
        rememberIfMany(emitter);
      // Building an exception is cold, and would make a numeric function look impure. Only the
      // start of a line is sure to be a place where CPython can resume.
      if (startsLine(at) && bytecode::leadsToRaise(code, at) && !isGeneric(emitter) &&
          !emitter.findings().observes && !emitter.policy().isHot)
        leaveRestToCPython(emitter, ExitReason::Error);
      else
        interpret(code.instructions[at]);
    }
    if (emitter.ir().isReachable())
      jump(block.end);
  }

  bool startsLine(unsigned at) const {
    return at >= code.firstResumable &&
           (at == code.blocks[current].begin ||
            code.instructions[at - 1].line != code.instructions[at].line);
  }

  void interpret(const bytecode::Instruction &instruction) {
    switch (instruction.op) {
    case Op::Jump:
      jump(instruction.target);
      break;
    case Op::JumpIfTrue:
    case Op::JumpIfFalse:
    case Op::JumpIfTrueOrPop:
    case Op::JumpIfFalseOrPop:
    case Op::JumpIfNone:
    case Op::JumpIfNotNone:
      conditionalJump(instruction);
      break;
    case Op::ForIter:
      advanceIterator(instruction);
      break;
    case Op::Send:
      send(instruction);
      break;
    case Op::Yield:
      yield();
      break;
    case Op::ReturnConst:
      returnValue(valueOf(emitter, emitter.host().codeConstant(emitter.frame().function,
                                                               instruction.argument)),
                  0);
      break;
    case Op::Return:
      returnValue(emitter.frames().peek(), 1);
      break;
    default:
      interpretSimple(emitter, instruction);
    }
  }

  /// Runs `ifTrue`, which ends its path, where the condition holds, and carries on where it fails.
  void divert(Value condition, llvm::function_ref<void()> ifTrue) {
    if (std::optional<bool> known = constantBool(condition)) {
      if (*known)
        ifTrue();
      return;
    }
    Edge otherwise = branch(emitter, condition);
    ifTrue();
    emitter.resume(std::move(otherwise));
  }

  void conditionalJump(const bytecode::Instruction &instruction) {
    Op op = instruction.op;
    Value tested =
        op == Op::JumpIfNone || op == Op::JumpIfNotNone ? emitter.frames().peek() : nullptr;
    Value condition =
        tested ? identical(emitter, tested, emitter.ir().none()) : truthOfTop(emitter);
    if (!condition)
      return;
    if (op == Op::JumpIfFalse || op == Op::JumpIfFalseOrPop || op == Op::JumpIfNotNone)
      condition = logicalNot(emitter, condition);
    bool keepsIfJumping = op == Op::JumpIfTrueOrPop || op == Op::JumpIfFalseOrPop;
    if (!keepsIfJumping)
      drop(emitter, emitter.frames().pop());
    if (!keepsIfJumping && !constantBool(condition))
      condition = pruned(condition, instruction);
    divert(condition, [&] {
      settleOptional(tested, op == Op::JumpIfNone);
      jump(instruction.target);
    });
    settleOptional(tested, op != Op::JumpIfNone);
    if (keepsIfJumping && emitter.ir().isReachable())
      drop(emitter, emitter.frames().pop());
  }

  /// What may have been None or one other type is now known to be one of them.
  void settleOptional(Value tested, bool isNone) {
    if (!tested || !emitter.ir().isReachable() || !isa<py::UnionType>(tested.getType()))
      return;
    auto others = llvm::filter_to_vector(py::fieldsOf(tested.getType()),
                                         std::not_fn(llvm::IsaPred<py::NoneType>));
    if (others.size() == 1 && !hasIdentity(others.front()))
      emitter.frames().replaceEverywhere(
          tested,
          isNone ? emitter.ir().none()
                 : fieldOf(emitter, tested,
                           py::alternativeFor(others.front(), py::fieldsOf(tested.getType()))));
  }

  /// Whether it is worth leaving out the code at `to`. A loop that has not ended yet still will.
  bool mayPrune(unsigned to) const {
    unsigned target = code.blockOf[to];
    return bytecode::leadsToRaise(code, to) ||
           llvm::none_of(code.blocks, [&](const bytecode::Block &block) {
             return block.isLoopHeader() && block.loop[current] && !block.loop[target];
           });
  }

  /// A side that has never been taken exits, so that its unknown objects do not spoil the other's
  /// types.
  Value pruned(Value condition, const bytecode::Instruction &instruction) {
    unsigned here = emitter.frame().instruction;
    Profile profile =
        emitter.policy().isHot
            ? emitter.host().profile(emitter.frame().function, probeOf(here, Channel::Branch))
            : Profile();
    bool isOneSided = profile.count == 0 || profile.inputs.front()->size() == 1;
    if (!isOneSided || profile.count < emitter.policy().runsToPrune) {
      if (emitter.policy().isHot ? isOneSided : emitter.effects().isObserving())
        observe(emitter, box(emitter, condition), Channel::Branch);
      return condition;
    }
    bool jumps = profile.inputs.front()->front().object == TrueId;
    unsigned other = jumps ? here + 1 : instruction.target;
    if (!mayPrune(other))
      return condition;
    Edge before = emitter.forkTo(emitter.ir().block());
    emitter.moveTo(other);
    emitter.identity().beforeUnseenCode();
    Value state = checkpoint(emitter);
    emitter.resume(std::move(before));
    emitter.moveTo(here);
    emitter.create<py::ExpectOp>(
        jumps ? condition : logicalNot(emitter, condition), state,
        ArrayRef<int32_t>{int(emitter.frame().function), int(probeOf(here, Channel::Branch))},
        box(emitter, emitter.ir().boolean(!jumps)));
    return emitter.ir().boolean(jumps);
  }

  void yield() {
    if (!onYield) {
      suspendGenerator(emitter);
      leaveLoops();
      returns.push_back(emitter.suspend());
    } else if (Value isDone = yieldToConsumer()) {
      divert(isDone, [&] {
        leaveLoops();
        Value generator = emitter.frame().generator;
        Frame ended{emitter.frame().function, emitter.frame().info, emitter.frame().instruction};
        parkGenerator(emitter);
        closeGenerator(emitter, generator);
        ended.slots.assign(ended.localCount(), emitter.ir().unbound());
        emitter.frames().enter(std::move(ended));
        emitter.frames().push(emitter.ir().none());
        returns.push_back(emitter.suspend());
      });
    }
  }

  Value yieldToConsumer() {
    // Only a real generator can keep a frame object while it waits.
    if (mayBeHeld()) {
      if (generality(emitter) == Feedback::Generic)
        emitter.decisions().add(emitter.decisions().escapingGenerators, emitter.frame().origin);
      guard(emitter, logicalNot(emitter, emitter.create<py::HeldOp>(currentState(emitter))),
            ExitReason::Inexact);
    }
    unsigned calls = emitter.progress().fallibleCalls();
    Value isDone = onYield();
    callsBefore += emitter.progress().fallibleCalls() - calls;
    return isDone;
  }

  /// If the loop at this header is over an inlined generator, interprets all of it.
  bool loopOverGenerator(unsigned header) {
    const bytecode::Instruction &test = emitter.instruction();
    const Frame *source =
        test.op == Op::ForIter ? emitter.frames().findWaiting(iteratorSlot()) : nullptr;
    // Each further `yield` would need a copy of the body.
    if (!source || source->code().resumePoints.size() != 2)
      return false;
    Value generator = iteratorSlot();
    interpretGenerator(emitter, generator, [&]() -> Value {
      walkBodyAtYield(header, generator);
      return nullptr;
    });
    if (emitter.ir().isReachable()) {
      popIterator();
      jump(test.target);
    }
    return true;
  }

  void walkBodyAtYield(unsigned header, Value generator) {
    Value item = outliving(emitter, emitter.frames().peek());
    emitter.frames().pop();
    parkGenerator(emitter);
    GeneratorLoop &loop = generatorLoops[header] = {emitter.progress().popWalker()};
    emitter.frames().push(item);
    jump(code.blocks[header].end);
    walk(llvm::filter_to_vector(code.order, [&](unsigned block) {
      return block != header && code.blocks[header].loop[block];
    }));
    current = header;
    emitter.progress().pushWalker(loop.source);
    merge(emitter, loop.repeats);
    generatorLoops.erase(header);
    if (emitter.ir().isReachable() && emitter.frames().findWaiting(generator))
      wakeGenerator(emitter, generator);
    else if (emitter.ir().isReachable())
      exitHere(emitter, ExitReason::Error);
  }

  void send(const bytecode::Instruction &instruction) {
    replaceTop(emitter, 1,
               callPrimitive(
                   emitter, Primitive::Send,
                   {emitter.frames().peek(code.behaviour.iteratorSlots), emitter.frames().peek()}));
    divert(isSame(emitter, emitter.frames().peek(), ExhaustedId), [&] {
      replaceTop(emitter, instruction.extra == 1 ? 1 : 2,
                 callPrimitive(emitter, Primitive::Returned, {}));
      jump(instruction.target);
    });
  }

  Value iteratorSlot() { return emitter.frames().peek(code.behaviour.iteratorSlots - 1); }

  Value popIterator() {
    if (code.behaviour.iteratorSlots > 1)
      emitter.frames().pop();
    return emitter.frames().pop();
  }

  void advanceIterator(const bytecode::Instruction &instruction) {
    auto finish = [&] {
      drop(emitter, popIterator());
      jump(instruction.target);
    };
    Value iterator = iteratorSlot();
    if (!py::isLazy(iterator.getType(), LazyKind::Iterator)) {
      Value item = callPrimitive(emitter, Primitive::Next, iterator);
      divert(isSame(emitter, item, ExhaustedId), finish);
      emitter.frames().push(item);
      return;
    }
    Value sequence = fieldOf(emitter, iterator, 0);
    Value position = fieldOf(emitter, iterator, 1);
    Edge exhausted =
        branch(emitter, emitter.create<py::HasNextOp>(position, sequenceLength(emitter, sequence)));
    Edge body = emitter.suspend();
    emitter.resume(std::move(exhausted));
    finish();
    emitter.resume(std::move(body));
    Value item = sequenceItem(emitter, sequence, position);
    Value next =
        uncheckedBinary(emitter, BinaryKind::Add, position, emitter.ir().integer(1), {63, false});
    unsigned slots = code.behaviour.iteratorSlots;
    replaceTop(emitter, slots, emitter.ir().lazy(LazyKind::Iterator, 0, {sequence, next}));
    if (slots > 1)
      emitter.frames().push(emitter.ir().unbound());
    emitter.frames().push(item);
  }

  bool hasCalledOut() const { return emitter.progress().fallibleCalls() != callsBefore; }

  /// Whether a traceback or a callee may have kept the frame.
  bool mayBeHeld() {
    bool may = hasCalledOut() || (isEntry && start != 0) ||
               emitter.decisions().holdableFunctions.contains(function);
    wasTakenForUnheld |= !may;
    return may;
  }

  void returnValue(Value result, unsigned operandCount) {
    // A direct caller relies on the assumptions still holding when this returns.
    if (emitter.progress().directFunction() && emitter.frames().running().size() == 1)
      recheckAssumptions(emitter);
    // As in CPython, the variables outlive the call if its frame does.
    if (mayBeHeld())
      emitter.create<py::EndFrameOp>(currentState(emitter));
    replaceTop(emitter, operandCount, outliving(emitter, result));
    for (unsigned done = 0, count = emitter.frame().localCount(); done < count; ++done) {
      unsigned local = code.behaviour.dropsInReverse ? count - 1 - done : done;
      // Each local is unbound before it is released, since in CPython its finaliser no longer finds
      // it.
      release(emitter, emitter.frames().replaceSlot(local, emitter.ir().unbound()));
    }
    emitter.frames().edit().bareCells.clear();
    returns.push_back(emitter.suspend());
  }

  void leaveLoops() override { leaveLoopsFor(std::nullopt); }

  void leaveLoopsFor(std::optional<unsigned> target) {
    auto headers = llvm::to_vector_of<unsigned>(llvm::concat<const unsigned>(
        llvm::make_first_range(loops), llvm::make_first_range(generatorLoops)));
    // An inner loop has fewer blocks, and is left first.
    llvm::erase_if(headers, [&](unsigned header) {
      const llvm::BitVector &blocks = code.blocks[header].loop;
      return !blocks[current] || (target && blocks[*target]);
    });
    llvm::sort(headers, [&](unsigned a, unsigned b) {
      return code.blocks[a].loop.count() < code.blocks[b].loop.count();
    });
    for (unsigned header : headers)
      generatorLoops.contains(header) ? generatorLoops[header].source->leaveLoops()
                                      : loops.at(header).leave();
  }

  void jump(unsigned instruction) override {
    unsigned target = code.blockOf[instruction];
    emitter.moveTo(instruction);
    checkFrames(emitter);
    leaveLoopsFor(target);
    if (emitter.frame().info->isModule && !code.blocks[target].inLoop())
      leaveRestToCPython(emitter, ExitReason::Unsupported);
    else if (auto loop = loops.find(target); loop != loops.end())
      loop->second.repeat();
    else if (auto inlined = generatorLoops.find(target); inlined != generatorLoops.end())
      inlined->second.repeats.push_back(emitter.suspend());
    else if (visited[target] && !resumes)
      // This is the header of a loop around the entry point. Transfer to the version that starts
      // there, which has the whole loop.
      leaveRestToCPython(emitter, ExitReason::Transfer);
    else
      waiting[target].push_back(emitter.suspend());
  }

  Emitter &emitter;
  YieldHandler onYield;
  const bytecode::Code &code;
  ObjectId function;
  unsigned start;
  unsigned callsBefore;
  bool isEntry;
  bool resumes;
  bool wasTakenForUnheld = false;
  unsigned current = 0;
  std::vector<std::vector<Edge>> waiting;
  llvm::BitVector visited;
  std::map<unsigned, Loop> loops;
  /// A loop whose body is being written out at a generator's `yield`.
  struct GeneratorLoop {
    FrameWalker *source;
    std::vector<Edge> repeats;
  };
  std::map<unsigned, GeneratorLoop> generatorLoops;
  std::vector<Edge> returns;
};

} // namespace

void interpretGenerator(Emitter &emitter, Value generator, YieldHandler onYield) {
  wakeGenerator(emitter, generator);
  if (Value result = Interpreter(emitter, /*isEntry=*/false, onYield).run()) {
    emitter.moveTo(emitter.frame().instruction);
    drop(emitter, result);
  }
}

Value interpretFrame(Emitter &emitter, bool isEntry) { return Interpreter(emitter, isEntry).run(); }

} // namespace pvjit::frontend
