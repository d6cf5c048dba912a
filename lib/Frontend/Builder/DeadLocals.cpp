#include "DeadLocals.h"

#include "Frontend/FrontendTuning.h"

namespace pvjit::frontend {
namespace {

/// Memory keeps no reference, so something else has to have an array for as long as `owner` lasts.
bool outlasts(Emitter &emitter, Value array, const Frame &owner) {
  while (llvm::isa_and_nonnull<py::ViewOp, py::RestrideOp, py::WidenOp>(array.getDefiningOp()))
    array = array.getDefiningOp()->getOperand(0);
  if (array.getDefiningOp<py::CapturedOp>())
    return true;
  for (const Frame &frame : emitter.frames().running()) {
    for (unsigned local = 0; local < frame.localCount(); ++local)
      if (frame.slots[local] == array && frame.info->isBoundOnce(local))
        return true;
    if (&frame == &owner)
      break;
  }
  return false;
}

} // namespace

bool mayRemember(Emitter &emitter, const Frame &owner, unsigned local) {
  Value value = owner.slots[local];
  Type type = value.getType();
  if (emitter.decisions().carriedLocals.contains({owner.function, local}) ||
      isInlinedGenerator(value) || py::holdsObject(type) ||
      (local == 0 && owner.info->isComprehension()))
    return false;
  // An array that has an object of its own has to die when CPython's would.
  auto array = dyn_cast<py::ArrayType>(type);
  return !py::holdsArray(type) || (array && array.getMayBeView() && value.getDefiningOp() &&
                                   outlasts(emitter, value, owner));
}

void remember(Emitter &emitter, const Frame &owner, unsigned local) {
  Value value = owner.slots[local];
  if (isRemembered(value))
    return;
  int64_t instance =
      owner.generator ? -detailOf(owner.generator) : &owner - emitter.frames().running().begin();
  unsigned number = emitter.index().numberOf(
      {emitter.progress().directFunction(), owner.function, instance, local});
  emitter.create<py::RememberOp>(value, number);
  emitter.frames().replaceSlot(owner, local,
                               emitter.ir().singleton(emitter.ir().type<py::LazyType>(
                                   LazyKind::Remembered, number, ArrayRef<Type>())));
}

void rememberOrCarry(Emitter &emitter, const Frame &owner, unsigned local) {
  if (mayRemember(emitter, owner, local))
    remember(emitter, owner, local);
  else
    emitter.decisions().add(emitter.decisions().carriedLocals, {owner.function, local});
}

void rememberIfMany(Emitter &emitter) {
  auto dead = llvm::filter_to_vector(llvm::seq(emitter.frame().localCount()), [&](unsigned local) {
    Value value = emitter.frame().slots[local];
    return py::isNumber(value.getType()) && !value.getDefiningOp<py::ConstantOp>() &&
           emitter.frames().isDead(emitter.frame(), local) &&
           mayRemember(emitter, emitter.frame(), local);
  });
  for (unsigned local : dead.size() > tuning::fewDeadNumbers ? dead : decltype(dead)())
    remember(emitter, emitter.frame(), local);
}

} // namespace pvjit::frontend
