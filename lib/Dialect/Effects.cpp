#include "pvjit/Dialect/Effects.h"

#include "pvjit/Dialect/TypeRules.h"

using namespace mlir;

namespace pvjit::py {
namespace {

/// In the order of Storage.
ArrayRef<SideEffects::Resource *> heapResources() {
  using enum Storage;
  static const std::array<SideEffects::Resource *, Resources::count> resources = {
      Heap<Sequences>::get(),
      Heap<Tables>::get(),
      Heap<Attributes>::get(),
      Heap<Cells>::get(),
      Heap<Frames>::get(),
      Heap<Headers>::get(),
      SideEffects::DefaultResource::get()};
  return resources;
}

bool hasDistinctObject(Type type) {
  return numberCountOf(type) > 0 || holdsReference(type) || !fieldsOf(type).empty() ||
         isUnallocated(type);
}

bool createsIdentity(Operation *op) {
  Type type = op->getResult(0).getType();
  if (op->hasTrait<CreatesIdentity>())
    return hasDistinctObject(type) && !isBorrowedBox(op);
  // Its result has references of its own, which Python code could count while they last.
  return holdsObject(type) && !sharesOperands(op);
}

} // namespace

void getValueEffects(Operation *op, SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (stateOperand(op))
    effects.emplace_back(MemoryEffects::Write::get(), Control::get());
  // Python code may reshape an array in place.
  if (isa<UnboxOp>(op) && holdsArray(op->getResult(0).getType()))
    effects.emplace_back(MemoryEffects::Read::get(), Heap<Storage::Headers>::get());
  if (createsIdentity(op))
    effects.emplace_back(MemoryEffects::Allocate::get(), op->getOpResult(0));
}

void PrimitiveOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  const PrimitiveInfo &info = getInfo();
  for (Storage storage : info.reads)
    effects.emplace_back(MemoryEffects::Read::get(), heapResources()[size_t(storage)]);
  for (Storage storage : info.writes)
    effects.emplace_back(MemoryEffects::Write::get(), heapResources()[size_t(storage)]);
  if (info.isSlow)
    effects.emplace_back(MemoryEffects::Write::get(), Control::get());
  if (info.result != PrimitiveInfo::Result::Borrowed && getResult() &&
      hasDistinctObject(getResult().getType()))
    effects.emplace_back(MemoryEffects::Allocate::get(), getOperation()->getOpResult(0));
}

bool isObservable(Operation *op) {
  auto asked = dyn_cast<ObservableOp>(op);
  return asked && asked.isObservable();
}

bool borrows(Operation *op) {
  auto asked = dyn_cast<BorrowingOp>(op);
  return asked && asked.borrows();
}

bool isSlow(Operation *op) {
  auto asked = dyn_cast<SlowOp>(op);
  return asked && asked.isSlow();
}

bool showsFrames(Operation *op) {
  auto asked = dyn_cast<FrameShowingOp>(op);
  return asked && asked.showsFrames();
}

bool needsGil(Operation *op) { return op->hasTrait<NeedsGil>() || isSlow(op); }

bool mayRunEarly(Operation *op) {
  auto binary = dyn_cast<BinaryOp>(op);
  if (!binary)
    return op->hasTrait<Cheap>();
  using enum BinaryKind;
  return isa<IntType>(binary.getType()) &&
         (!binary.getState() || llvm::is_contained({Add, Sub, Mul}, binary.getKind()));
}

bool isPure(Operation *op) {
  Effects effects(op);
  // A state reads everything only so that it is not merged with an earlier one.
  return isa<StateOp>(op) || (effects.onlyReads() && effects.reads.isEmpty());
}

Resources Resources::of(SideEffects::Resource *resource) {
  if (resource == Control::get())
    return {};
  if (resource == SideEffects::DefaultResource::get())
    return all();
  // Storage::Anything is all the bits and has none of its own, so array elements use its number.
  return Resources(1U << (resource == Elements::get()
                              ? size_t(Storage::Anything)
                              : llvm::find(heapResources(), resource) - heapResources().begin()));
}

Effects::Effects(Operation *op) {
  auto declared = dyn_cast<MemoryEffectOpInterface>(op);
  if (!declared) {
    reads = writes = Resources::all();
    isOrdered = true;
    return;
  }
  SmallVector<MemoryEffects::EffectInstance, 4> effects;
  declared.getEffects(effects);
  for (const MemoryEffects::EffectInstance &effect : effects) {
    bool isWrite = isa<MemoryEffects::Write>(effect.getEffect());
    if (isa<MemoryEffects::Allocate>(effect.getEffect()))
      createsIdentity = true;
    else
      (isWrite ? writes : reads) |= Resources::of(effect.getResource());
    isOrdered |= isWrite && effect.getResource() == Control::get();
  }
}

} // namespace pvjit::py
