// The NativeFrame, from which the runtime shows a function's Python frames while other code runs.
//
// A value that it may need is stored there once, where it is defined. A call then costs only the
// number of its site, and so does the exit that follows if it fails.
#include "Lowering.h"

namespace pvjit::lowering {
namespace {

constexpr unsigned headerWords = sizeof(NativeFrame) / sizeof(Word);

Value isNotZero(Lowering &lowering, Value value) {
  return lowering.compare(CmpIPredicate::ne, value, lowering.zero(value.getType()));
}

Value hasHeldFrames(Lowering &lowering) {
  return isNotZero(
      lowering, lowering.load(lowering.i64, lowering.context, offsetof(NativeContext, heldCount)));
}

} // namespace

void layOutRemembered(ModuleLowering &shared) {
  std::map<unsigned, unsigned> sizes;
  shared.module.walk([&](py::RememberOp op) {
    unsigned &size = sizes[op.getVariable()];
    size = std::max(size, 1 + py::toValueType(op.getValue().getType()).wordCount());
  });
  for (auto [variable, size] : sizes)
    shared.remembered[variable] = {
        std::exchange(shared.rememberedWords, shared.rememberedWords + size), size};
}

void Lowering::openFrame() {
  frameWords = source.getOps<py::RememberOp>().empty() && source.getOps<py::ParallelOp>().empty()
                   ? 0
                   : shared.rememberedWords;
  frame = create<LLVM::AllocaOp>(pointer, i64, constant(i64, headerWords), sizeof(Word));
  if (convention == Convention::Parallel)
    create<LLVM::MemsetOp>(rememberedWords(), constant(i8, int8_t(notRemembered)),
                           constant(i64, int64_t(frameWords * sizeof(Word))), /*isVolatile=*/false);
  if (llvm::none_of(source.getOps(), [](mlir::Operation &op) { return py::showsFrames(&op); }))
    return;
  create<LLVM::StoreOp>(context, frame);
  create<LLVM::StoreOp>(zero(i64), offset(frame, offsetof(NativeFrame, site)));
}

void Lowering::closeFrame() {
  builder.setInsertionPoint(frame);
  frame.getArraySizeMutable().assign(constant(i64, headerWords + frameWords));
}

Value Lowering::rememberedWords() { return offset(frame, sizeof(NativeFrame)); }

void Lowering::handBackRemembered() {
  if (convention == Convention::Parallel && frameWords > 0)
    create<LLVM::MemcpyOp>(load(pointer, context, offsetof(NativeContext, remembered)),
                           rememberedWords(), constant(i64, int64_t(frameWords * sizeof(Word))),
                           /*isVolatile=*/false);
}

std::pair<unsigned, unsigned> Lowering::homeOf(Value part) {
  auto [entry, isNew] = homes.try_emplace(part, frameWords, 0);
  if (isNew) {
    mlir::OpBuilder::InsertionGuard restore(builder);
    builder.setInsertionPointAfterValue(part);
    // A function argument is defined before the NativeFrame is allocated, so store it after that.
    if (isa<mlir::BlockArgument>(part) && part.getParentBlock()->isEntryBlock())
      builder.setInsertionPointAfter(frame);
    storePart(*this, offset(frame, sizeof(NativeFrame)), frameWords, part);
    entry->second.second = frameWords;
  }
  return entry->second;
}

Value Lowering::shownSite(Site::Follow follow, ExitReason reason) {
  Value &site = shownSites[{state.getAsOpaquePointer(), follow, reason}];
  if (!site) {
    Site described = describeState(reason, Storage::Frame);
    described.follow = follow;
    shared.sites.push_back(std::move(described));
    mlir::OpBuilder::InsertionGuard restore(builder);
    builder.setInsertionPointAfter(frame);
    site = constant(i32, int64_t(shared.sites.size()) - 1);
  }
  return site;
}

Value Lowering::needsSettling() {
  Value isShown = resize(load(i32, frame, offsetof(NativeFrame, isShown)), 64, false);
  return isNotZero(*this, create<arith::OrIOp>(isShown, primitive(Primitive::Waiting)));
}

void Lowering::checkCall(Value result, Value succeeded, Value site) {
  if (llvm::any_of(result.getUsers(), llvm::IsaPred<py::FailedOp>)) {
    successes[result] = succeeded;

    return;
  }
  if (site)
    exitUnless(succeeded, site);
  else
    guard(succeeded, ExitReason::Exception);
}

void Lowering::exitUnless(Value condition, Value site) {
  if (!failure) {
    mlir::OpBuilder::InsertionGuard restore(builder);
    builder.setInsertionPointToEnd(failure = newBlock(i32));
    call(helperPrefix + "exit", nullptr, {context, frame, failure->getArgument(0), zero(pointer)},
         Effect::Cold);
    returnFailure();
  }
  mlir::Block *next = newBlock();
  branch(condition, next, failure, site);
  builder.setInsertionPointToEnd(next);
}

Parts lower(Lowering &lowering, py::FinaliseOp /*op*/) {
  Value site = lowering.shownSite();
  lowering.ifThen(isNotZero(lowering, lowering.primitive(Primitive::Waiting)), false, [&] {
    lowering.call(helperPrefix + "settle", nullptr, {lowering.frame, site}, Effect::Cold);
  });
  return {};
}

Parts lower(Lowering &lowering, py::CheckFramesOp /*op*/) {
  Value writes =
      lowering.load(lowering.i64, lowering.context, offsetof(NativeContext, hasFrameWrites));
  lowering.exitUnless(lowering.negate(isNotZero(lowering, writes)),
                      lowering.shownSite(Site::Follow::Never, ExitReason::Assumption));
  return {};
}

Parts lower(Lowering &lowering, py::HeldOp /*op*/) {
  return {lowering.unlessRarely(
      lowering.negate(hasHeldFrames(lowering)), [&] { return lowering.zero(lowering.i1); },
      [&] {
        return isNotZero(lowering, lowering.call(helperPrefix + "isHeld", lowering.i32,
                                                 {lowering.frame, lowering.shownSite()}));
      })};
}

Parts lower(Lowering &lowering, py::EndFrameOp /*op*/) {
  Value site = lowering.shownSite();
  lowering.ifThen(hasHeldFrames(lowering), false, [&] {
    lowering.call(helperPrefix + "endFrame", nullptr, {lowering.frame, site}, Effect::Cold);
  });
  return {};
}

Parts lower(Lowering &lowering, py::RememberOp op) {
  Type type = op.getValue().getType();
  Parts parts = lowering.partsOf(op.getValue());
  // A remembered value owns no reference, so a tuple's object is dropped and rebuilt from its
  // fields.
  forEachField(type, Parts(parts), [&](Type field, ArrayRef<Value> itsParts) {
    if (isa<py::TupleType>(field) && !itsParts[0].getDefiningOp<LLVM::ZeroOp>())
      std::ranges::replace(parts, itsParts[0], lowering.zero(lowering.pointer));
  });
  Value words = lowering.rememberedWords();
  mlir::Operation *before = &lowering.builder.getInsertionBlock()->back();
  // As Activation::recall reads it.
  int64_t tag = 0;
  if (!isa<py::UnboundType>(type)) {
    auto [entry, isNew] =
        lowering.shared.typeTags.try_emplace(type, lowering.shared.sites.size() + 1);
    if (isNew)
      lowering.valueSite(type);
    tag = int64_t(entry->second);
  }
  unsigned next = lowering.shared.remembered.at(op.getVariable()).first;
  storePart(lowering, words, next, lowering.constant(lowering.i64, tag));
  storeWords(lowering, words, next, type, parts);
  auto arrays = llvm::to_vector(llvm::make_second_range(lowering.shared.aliasScopes));
  for (mlir::Operation *made = before->getNextNode(); made; made = made->getNextNode())
    if (auto store = dyn_cast<LLVM::StoreOp>(made))
      store.setNoAliasScopes(lowering.builder.getArrayAttr(arrays));
  return {};
}

} // namespace pvjit::lowering
