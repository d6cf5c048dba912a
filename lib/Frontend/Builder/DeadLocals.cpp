// A variable that nothing reads again is still in its frame, for a traceback or a callee to find.
// Carrying it round a loop would make each iteration depend on the last, so where paths join it is
// *remembered* in memory instead, and its slot holds a mark for that place.
#include "Emitter.h"

namespace pvjit::frontend {

bool Emitter::isDead(const Frame &owner, unsigned local) {
  if (local >= owner.info->firstFreeVariable || owner.code().liveLocals[owner.instruction][local])
    return false;
  // Whatever has a cell's mark may read its contents.
  for (auto [own, cell] : owner.bareCells)
    for (const Frame &frame : path.allFrames())
      if (own == local &&
          llvm::any_of(frame.slots, [&](Value slot) { return holdsMark(slot, cell); }))
        return false;
  // super() finds the first argument in the frame.
  return !owner.info->classCell || local != 0;
}

SmallVector<Value> Emitter::liveValues() {
  SmallVector<Value> values;
  for (const Frame &frame : path.allFrames())
    for (auto [index, slot] : llvm::enumerate(frame.slots))
      if (!isa<py::UnboundType>(slot.getType()) && !isDead(frame, index))
        values.push_back(slot);
  return values;
}

/// Memory keeps no reference, so something else has to have an array for as long as `owner` lasts.
bool Emitter::outlasts(Value array, const Frame &owner) {
  while (llvm::isa_and_nonnull<py::ViewOp, py::RestrideOp, py::WidenOp>(array.getDefiningOp()))
    array = array.getDefiningOp()->getOperand(0);
  if (array.getDefiningOp<py::CapturedOp>())
    return true;
  for (const Frame &frame : path.frames) {
    for (unsigned local = 0; local < frame.localCount(); ++local)
      if (frame.slots[local] == array && frame.info->isBoundOnce(local))
        return true;
    if (&frame == &owner)
      break;
  }
  return false;
}

bool Emitter::mayRemember(const Frame &owner, unsigned local) {
  Value value = owner.slots[local];
  Type type = value.getType();
  if (decisions.carriedLocals.contains({owner.function, local}) || isInlinedGenerator(value) ||
      py::holdsObject(type) || (local == 0 && owner.info->isComprehension()))
    return false;
  // An array that has an object of its own has to die when CPython's would.
  auto array = dyn_cast<py::ArrayType>(type);
  return !py::holdsArray(type) ||
         (array && array.getMayBeView() && value.getDefiningOp() && outlasts(value, owner));
}

void Emitter::remember(Frame &owner, unsigned local) {
  Value value = owner.slots[local];
  if (isRemembered(value))
    return;
  int64_t instance = owner.generator ? -detailOf(owner.generator) : &owner - path.frames.begin();
  auto [entry, isNew] =
      variables.try_emplace({owner.function, instance, local}, rememberedVariables);
  rememberedVariables += isNew ? 1 : 0;
  create<py::RememberOp>(value, entry->second);
  replaceSlot(owner, local,
              singleton(type<py::LazyType>(LazyKind::Remembered, entry->second, ArrayRef<Type>())));
}

void Emitter::rememberOrCarry(Frame &owner, unsigned local) {
  if (mayRemember(owner, local))
    remember(owner, local);
  else
    learn(decisions.carriedLocals, {owner.function, local});
}

void Emitter::rememberIfMany() {
  // Each exit would have to store them all.
  constexpr size_t few = 12;
  auto dead = llvm::filter_to_vector(llvm::seq(frame().localCount()), [&](unsigned local) {
    Value value = frame().slots[local];
    return py::isNumber(value.getType()) && !value.getDefiningOp<py::ConstantOp>() &&
           isDead(frame(), local) && mayRemember(frame(), local);
  });
  for (unsigned local : dead.size() > few ? dead : decltype(dead)())
    remember(frame(), local);
}

} // namespace pvjit::frontend
