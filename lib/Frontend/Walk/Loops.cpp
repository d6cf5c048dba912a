#include "Loops.h"

#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/DeadLocals.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Lifetimes.h"
#include "Frontend/Builder/Merging.h"
#include "Frontend/Numbers/Numbers.h"
#include "Speculation.h"

#include "pvjit/Bytecode/Loops.h"

namespace pvjit::frontend {
namespace {

constexpr IntBound turnBound{63, false};

std::vector<unsigned> contextOf(Emitter &emitter) {
  std::vector<unsigned> context = {emitter.progress().directFunction().value_or(RootFunctionId),
                                   emitter.progress().pass()};
  for (const Frame &frame : emitter.frames().all())
    context.insert(context.end(), {frame.function, frame.instruction});
  return context;
}

} // namespace

Loop::Loop(Emitter &emitter, const bytecode::Block &source)
    : emitter(emitter), source(source), known(emitter.decisions().loopTypes[contextOf(emitter)]),
      pinsOutside(emitter.origins().pins().size()) {
  finalise(emitter);
  recheckAssumptions(emitter);
  llvm::BitVector assigned =
      localsTouched(emitter.frame().code(), source, bytecode::Op::StoreLocal);
  assigned |= localsTouched(emitter.frame().code(), source, bytecode::Op::StoreDeref);
  forEachDeadLocal([&](const Frame &owner, unsigned local) {
    // Another frame's variables change only if the loop is an inlined generator's.
    bool mayChange = &owner == &emitter.frame() ? assigned[local] : bool(emitter.frame().generator);
    if (mayChange && mayRemember(emitter, owner, local))
      remember(emitter, owner, local);
  });
  if (SmallVector<Value> values = flatten(emitter); types.size() != values.size())
    guessWhatVaries(values);
  materializeShared(emitter, [&](size_t slot) { return bool(types[slot]); });
  // Box first: that may give a number in another slot its origin, which the rest must see.
  for (auto [type, value] : llvm::zip(types, flatten(emitter)))
    if (Type joined = type ? py::join(type, value.getType()) : nullptr;
        joined && py::holdsObject(joined) && py::numberCountOf(value.getType()) > 0 &&
        !py::widensTo(value.getType(), joined))
      box(emitter, value);
  emitter.identity().pinAll();
  header = emitter.ir().newBlock();
  SmallVector<Value> entering = flatten(emitter);
  dead = deadSlots(emitter);
  for (auto [type, value] : llvm::zip(types, entering)) {
    if (type)
      type = py::loosen(py::join(type, value.getType()));
    atHeader.push_back(type ? header->addArgument(type, emitter.ir().location()) : value);
    originsAtHeader.push_back(emitter.identity().originsOf(value, atHeader.back().getType()));
  }
  widenOrigins(entering, /*isEntering=*/true);
  for (auto [place, carrier] : known.origins)
    originsAtHeader[place.first][place.second] =
        header->addArgument(carrier, emitter.ir().location());
  // Tokens need a count of the iterations. A counted loop has one already, in its position.
  unsigned depth = emitter.frame().code().behaviour.iteratorSlots;
  bool isCounted = emitter.instruction().op == bytecode::Op::ForIter &&
                   py::isLazy(emitter.frames().peek(depth - 1).getType(), LazyKind::Iterator);
  if (!isCounted)
    turn = header->addArgument(emitter.ir().type<py::IntType>(turnBound), emitter.ir().location());
  jumpToHeader(entering, emitter.ir().integer(0));
  emitter.resume(emitter.forkTo(header));
  emitter.origins().enterLoop(isCounted ? atHeader.end()[-int(depth)] : turn);
  // The header is also reached from the back edge, where facts from before the loop may no longer
  // hold.
  forgetWhatMayChange(emitter);
  emitter.effects().setObserving(false);
  unflatten(emitter, atHeader);
  for (auto [slot, value] : llvm::enumerate(atHeader))
    if (dead[slot])
      continue;
    else if (types[slot])
      emitter.identity().define(value, originsAtHeader[slot]);
    else if (originsAtHeader[slot] != emitter.identity().originsOf(value))
      emitter.identity().update(value, originsAtHeader[slot]);
  if (emitter.policy().isHot)
    emitter.create<py::LoopHeaderOp>(currentState(emitter));
}

void Loop::forEachDeadLocal(llvm::function_ref<void(const Frame &, unsigned)> visit) {
  for (const Frame &owner : emitter.frames().all())
    for (unsigned local = 0; local < owner.localCount(); ++local)
      if (emitter.frames().isDead(owner, local))
        visit(owner, local);
}

void Loop::widenOrigins(ArrayRef<Value> values, bool isEntering) {
  // A type may have lost numbers since the last round.
  std::erase_if(known.origins, [&](const auto &entry) {
    auto [slot, index] = entry.first;
    return slot >= atHeader.size() || index >= originsAtHeader[slot].size();
  });
  for (auto [slot, value] : llvm::enumerate(values)) {
    if (dead[slot] || !py::widensTo(value.getType(), atHeader[slot].getType()))
      continue;
    for (auto [index, origin] :
         llvm::enumerate(emitter.identity().originsOf(value, atHeader[slot].getType()))) {
      auto found = known.origins.find({slot, index});
      Type old = found == known.origins.end() ? nullptr : found->second;
      Value expected = originsAtHeader[slot][index];
      if (!old && (isEntering ? !types[slot] || !origin : origin == expected))
        continue;
      Type carrier = emitter.identity().carrierOf(
          origin, old ? old : emitter.identity().carrierOf(expected, nullptr));
      known.origins[{slot, index}] = carrier;
      emitter.decisions().outdated |= !isEntering && carrier != old;
    }
  }
}

/// Only saves rounds: `repeat` finds whatever this misses.
void Loop::guessWhatVaries(ArrayRef<Value> values) {
  types.assign(values.size(), nullptr);
  const Frame &frame = emitter.frame();
  size_t iterators = llvm::count_if(
      frame.slots, [](Value slot) { return py::isLazy(slot.getType(), LazyKind::Iterator); });
  size_t firstLocal = values.size() - frame.slots.size() - iterators;
  llvm::BitVector assigned = localsTouched(frame.code(), source, bytecode::Op::StoreLocal);
  assigned &= frame.code().liveLocals[frame.instruction];
  llvm::BitVector inCells = localsTouched(frame.code(), source, bytecode::Op::StoreDeref);
  for (unsigned local : llvm::make_first_range(frame.bareCells))
    assigned[local] = inCells[local];
  for (unsigned local : assigned.set_bits())
    types[firstLocal + local] = values[firstLocal + local].getType();
  if (unsigned depth = frame.code().behaviour.iteratorSlots;
      emitter.instruction().op == bytecode::Op::ForIter &&
      py::isLazy(emitter.frames().peek(depth - 1).getType(), LazyKind::Iterator))
    *(types.end() - depth) = values.end()[-int(depth)].getType();
}

void Loop::jumpToHeader(ArrayRef<Value> values, Value nextTurn) {
  SmallVector<Value> operands;
  for (auto [type, value] : llvm::zip(types, values))
    if (type)
      operands.push_back(coerce(emitter, value, type));
  for (auto [value, argument] : llvm::zip(values, atHeader))
    emitter.identity().notePassed(value, argument);
  // A value that does not fit its header type gets no origin. The module will be built again
  // anyway.
  for (auto [place, carrier] : known.origins) {
    Type type = atHeader[place.first].getType();
    operands.push_back(emitter.identity().carry(
        py::widensTo(values[place.first].getType(), type)
            ? emitter.identity().originsOf(values[place.first], type)[place.second]
            : nullptr,
        carrier));
  }
  if (turn)
    operands.push_back(coerce(emitter, nextTurn, turn.getType()));
  emitter.create<mlir::cf::BranchOp>(header, operands);
  emitter.ir().endPath();
}

void Loop::repeat() {
  finalise(emitter);
  // If a generator has escaped, the slots no longer match the header. The module will be built
  // again, so just end this path.
  auto isLost = [&] {
    if (flatten(emitter).size() != atHeader.size())
      exitHere(emitter, ExitReason::Error);
    return !emitter.ir().isReachable();
  };
  if (isLost())
    return;
  size_t first = 0;
  for (const Frame &owner : emitter.frames().all()) {
    for (unsigned local = 0; local < owner.localCount(); ++local) {
      if (isRemembered(atHeader[first]) && emitter.frames().isDead(owner, local))
        rememberOrCarry(emitter, owner, local);
      else if (isRemembered(atHeader[first]) != isRemembered(owner.slots[local]))
        emitter.decisions().add(emitter.decisions().carriedLocals, {owner.function, local});
      first += py::isLazy(owner.slots[local].getType(), LazyKind::Iterator) ? 2 : 1;
    }
    for (Value slot : ArrayRef(owner.slots).drop_front(owner.localCount()))
      first += py::isLazy(slot.getType(), LazyKind::Iterator) ? 2 : 1;
  }
  recheckAssumptions(emitter);
  emitter.create<py::PollOp>(currentState(emitter), mlir::ValueRange());
  materializeShared(emitter, [&](size_t slot) { return bool(types[slot]); });
  if (isLost())
    return;
  SmallVector<Value> values = flatten(emitter);
  for (auto [type, value, expected] : llvm::zip(types, values, atHeader)) {
    if (!type && value == expected)
      continue;
    Type wider = py::loosen(py::join(type ? type : expected.getType(), value.getType()));
    emitter.decisions().outdated |= std::exchange(type, wider) != wider;
  }
  // Boxing one slot may give another's number its object.
  for (auto [type, value] : llvm::zip(types, values))
    if (type && py::holdsObject(type) && !py::widensTo(value.getType(), type))
      value = coerce(emitter, value, type);
  widenOrigins(values, /*isEntering=*/false);
  jumpToHeader(values, turn ? uncheckedBinary(emitter, BinaryKind::Add, turn,
                                              emitter.ir().integer(1), turnBound)
                            : nullptr);
}

void Loop::leave() {
  // Blocks are made in order, so those from the header on are the loop's.
  llvm::DenseSet<mlir::Block *> inside;
  for (mlir::Block *block = header; block; block = block->getNextNode())
    inside.insert(block);

  SmallVector<Value> values = flatten(emitter);
  mlir::Block *landing = emitter.ir().newBlock();
  llvm::MapVector<Value, Value> passed;
  auto pass = [&](Value value) {
    if (!value || !inside.contains(value.getParentBlock()))
      return value;
    Value &argument = passed[value];
    if (!argument)
      argument = landing->addArgument(value.getType(), value.getLoc());
    return argument;
  };
  Identity &identity = emitter.identity();
  SmallVector<Value> released(emitter.origins().pins().drop_front(pinsOutside));
  llvm::BitVector isDead = deadSlots(emitter);
  std::vector<NumberOrigins> origins(values.size());
  for (auto [slot, value] : llvm::enumerate(values))
    for (Value origin : isDead[slot] ? NumberOrigins() : identity.originsOf(value)) {
      // An address owns nothing, and its object may die with the loop's values, so take a
      // reference.
      if (origin && !released.empty() && isa<py::IntType>(origin.getType()) &&
          inside.contains(origin.getParentBlock()))
        origin = identity.carry(
            origin, py::join(emitter.ir().unbound().getType(), emitter.ir().objectType()));
      origins[slot].push_back(pass(origin));
    }
  for (Value pin : released)
    emitter.create<py::KeepAliveOp>(pin);

  for (Value &value : values) {
    Value inner = std::exchange(value, pass(value));
    identity.notePassed(inner, value);
  }
  emitter.create<mlir::cf::BranchOp>(landing, llvm::to_vector(passed.keys()));
  emitter.resume(emitter.forkTo(landing));
  auto isInside = [&](Value value) { return inside.contains(value.getParentBlock()); };
  emitter.origins().leaveLoop(pinsOutside, isInside);
  for (auto [value, own] : llvm::zip(values, origins))
    if (own.empty())
      continue;
    else if (value.getParentBlock() == landing)
      identity.define(value, own);
    else if (own != identity.originsOf(value))
      identity.update(value, own);
  // After the loop, its values may be used only through the landing block, so forget facts about
  // them.
  forgetWhatMayChange(emitter);
  emitter.facts().forgetValues(isInside);
  unflatten(emitter, values);
}

void specialiseOnObjects(Emitter &emitter, const bytecode::Block &loop) {
  const Frame &frame = emitter.frame();
  llvm::BitVector used = localsReadOnEntry(frame.code(), loop);
  SmallVector<size_t> slots;
  llvm::append_range(slots, used.set_bits());
  if (llvm::none_of(slots, [&](size_t slot) {
        return isObject(frame.slots[slot]) && !isSettledObject(emitter, frame.slots[slot]);
      }))
    return;
  Speculation speculation(emitter, slots, Channel::LoopEntry);
  // Poll, so that a probe which has met an array can move this call to a better version before the
  // loop.
  if (emitter.progress().isCold() && !emitter.policy().isHot)
    emitter.create<py::PollOp>(currentState(emitter), mlir::ValueRange());
  speculation.narrow(
      llvm::filter_to_vector(llvm::seq<unsigned>(slots.size()),
                             [&](unsigned input) { return speculation.isAlwaysNumeric(input); }),
      [] {});
}

} // namespace pvjit::frontend
