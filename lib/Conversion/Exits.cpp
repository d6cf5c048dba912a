// An exit writes its state's words to the stack, hands them to the runtime and returns.
#include "Lowering.h"
#include "LoweringTuning.h"

#include "pvjit/Analysis/SharedMemory.h"

namespace pvjit::lowering {
namespace {

/// Writes the headers of the arrays as native code knows them, for a helper to compare with the
/// objects'. Returns their site.
Value storeArrays(Lowering &lowering, Value state, mlir::ValueRange others, unsigned next) {
  auto values = llvm::to_vector_of<Value>(state.getDefiningOp<py::StateOp>().getValues());
  llvm::append_range(values, others);
  llvm::MapVector<Value, std::pair<Type, Parts>> arrays;
  for (Value value : values)
    forEachField(value.getType(), lowering.partsOf(value), [&](Type type, ArrayRef<Value> parts) {
      if (auto a = dyn_cast<py::ArrayType>(type))
        arrays.try_emplace(ArrayParts{parts}.data(), asView(a), Parts(parts));
    });
  SmallVector<Type> types;
  for (auto &[type, parts] : llvm::make_second_range(arrays)) {
    types.push_back(type);
    storeWords(lowering, lowering.scratch(0), next, type, parts);
  }
  lowering.scratch(next);
  return lowering.valueSite(types);
}

Value isNotZero(Lowering &lowering, Value status) {
  return lowering.compare(CmpIPredicate::ne, status, lowering.zero(lowering.i32));
}

std::optional<Word> constantWord(Value part) {
  if (part.getType().isInteger() && part.getType().getIntOrFloatBitWidth() > 64)
    return std::nullopt;
  if (part.getDefiningOp<LLVM::ZeroOp>())
    return 0;
  auto constant = part.getDefiningOp<arith::ConstantOp>();
  if (!constant)
    return std::nullopt;
  auto real = dyn_cast<mlir::FloatAttr>(constant.getValue());
  return (real ? real.getValue().bitcastToAPInt()
               : cast<mlir::IntegerAttr>(constant.getValue()).getValue())
      .getZExtValue();
}

Value nothingWaits(Lowering &lowering) {
  Value address =
      lowering.load(lowering.pointer, lowering.context, offsetof(NativeContext, interruptFlag));
  // Not atomic, which LLVM would not fold into the comparison.
  auto flag = lowering.create<LLVM::LoadOp>(lowering.i8, address, 1, /*isVolatile=*/true);
  return lowering.compare(CmpIPredicate::eq, flag, lowering.zero(lowering.i8));
}

Value isDetached(Lowering &lowering) {
  Value thread =
      lowering.load(lowering.pointer, lowering.context, offsetof(NativeContext, detached));
  return lowering.compare(CmpIPredicate::ne, thread, lowering.zero(lowering.pointer));
}

} // namespace

Value Lowering::scratch(unsigned wordCount) {
  scratchSize = std::max(scratchSize, wordCount);
  return scratchWords;
}

Value Lowering::addSite(Site site) {
  shared.sites.push_back(std::move(site));
  return constant(i32, int64_t(shared.sites.size()) - 1);
}

ValueType Lowering::describe(Type type) const {
  ValueType described = py::toValueType(type);
  if (py::isLazy(type, LazyKind::Remembered))
    described.detail = shared.remembered.at(described.detail).first;
  return described;
}

Site Lowering::describeState(ExitReason reason, Storage storage, unsigned *used) {
  auto op = state.getDefiningOp<py::StateOp>();
  Site site{.reason = reason,
            .isInEntry = convention == Convention::Entry,
            .frames = op.getFrameLayouts(),
            .slots = op.getSlots()};
  if (std::optional<ArrayRef<int32_t>> blame = op.getBlame())
    site.blame.emplace(blame->front(), blame->back());
  site.waiting = op.getWaitingLayouts();
  site.marks = op.getMarks().value_or(ArrayRef<int32_t>());
  Parts all;
  for (Value value : op.getValues()) {
    site.values.push_back(describe(value.getType()));
    all.append(storedParts(value.getType(), partsOf(value)));
  }
  for (Value value : op.getOwned()) {
    SmallVector<Value> references = referencesIn(value.getType(), partsOf(value));
    site.ownedCount += references.size();
    all.append(references);
  }
  unsigned next = 0;
  llvm::SmallDenseMap<Value, std::pair<unsigned, unsigned>> passed;
  llvm::SmallDenseMap<Value, unsigned> constants;
  for (Value part : all) {
    if (std::optional<Word> word = constantWord(part)) {
      site.sources.push_back({.index = constants.try_emplace(part, constants.size()).first->second,
                              .constant = *word});
      continue;
    }
    bool isInFrame =
        storage == Storage::Frame || (storage == Storage::Either && homes.contains(part));
    if (unsigned first = next; !isInFrame && !passed.contains(part)) {
      storePart(*this, scratchWords, next, part);
      passed[part] = {first, next};
    }
    auto [first, end] = isInFrame ? homeOf(part) : passed[part];
    for (unsigned index : llvm::seq(first, end))
      site.sources.push_back({isInFrame ? Site::Source::InFrame : Site::Source::Passed, index});
  }
  scratch(next);
  if (used)
    *used = next;
  return site;
}

mlir::Block *Lowering::exitFor(ExitReason reason) {
  auto op = state.getDefiningOp<py::StateOp>();
  std::vector<const void *> contents = {
      op.getFramesAttr().getAsOpaquePointer(), op.getSlotsAttr().getAsOpaquePointer(),
      op.getBlameAttr().getAsOpaquePointer(), op.getWaitingAttr().getAsOpaquePointer(),
      op.getMarksAttr().getAsOpaquePointer()};
  for (Value operand : op->getOperands())
    contents.push_back(operand.getAsOpaquePointer());
  mlir::Block *&block = exits[{reason, std::move(contents)}];
  if (!block) {
    mlir::OpBuilder::InsertionGuard restore(builder);
    builder.setInsertionPointToEnd(block = newBlock());
    // Storing its own values keeps an exit's cost off the hot path, but makes the code quadratic in
    // a function with many variables. So past a budget they are stored once, where they are
    // defined.
    unsigned stored = 0;
    Site site = describeState(
        reason, wordsStoredByExits < tuning::wordsStoredByExits ? Storage::Either : Storage::Frame,
        &stored);
    wordsStoredByExits += stored;
    call(helperPrefix + "exit", nullptr, {context, frame, addSite(std::move(site)), scratchWords},
         Effect::Cold);
    returnFailure();
  }
  return block;
}

mlir::Block *Lowering::missFor(size_t count) {
  // The helper that records the miss supplies the real reason, so all misses to one state share an
  // exit.
  mlir::Block *exit = exitFor(ExitReason::Exception), *&block = misses[{exit, count}];
  if (!block) {
    mlir::OpBuilder::InsertionGuard restore(builder);
    SmallVector<Type> types(count + 1, pointer);
    types.front() = i32;
    builder.setInsertionPointToEnd(block = newBlock(types));
    unsigned next = 0;
    for (Value object : block->getArguments().drop_front())
      storePart(*this, scratchWords, next, object);
    call(helperPrefix + "miss", nullptr,
         {context, block->getArgument(0), scratch(next), constant(i32, next)}, Effect::Cold);
    create<mlir::cf::BranchOp>(exit);
  }
  return block;
}

Value Lowering::valueSite(ArrayRef<Type> types) {
  Site &site = shared.sites.emplace_back();
  for (Type type : types)
    site.values.push_back(describe(type));
  return constant(i32, int64_t(shared.sites.size()) - 1);
}

void Lowering::guard(Value condition, ExitReason reason) {
  if (!state)
    return;
  if (auto dryRun = dryRuns.find(state); dryRun != dryRuns.end()) {
    dryRun->second = both(dryRun->second, condition);
    return;
  }
  if (state.getDefiningOp<py::AbandonOp>()) {
    abandonUnless(condition);
    return;
  }
  mlir::Block *next = newBlock();
  branch(condition, next, exitFor(reason));
  builder.setInsertionPointToEnd(next);
}

void Lowering::exit(ExitReason reason) { create<mlir::cf::BranchOp>(exitFor(reason)); }

Value Lowering::startDryRun(Value dryRun) { return dryRuns[dryRun] = constant(i1, 1); }

Parts lower(Lowering &lowering, py::GuardOp op) {
  lowering.guard(lowering.scalarOf(op.getCondition()), op.getReason());
  return {};
}

Parts lower(Lowering &lowering, py::ExitOp op) {
  lowering.exit(op.getReason());
  return {};
}

Parts lower(Lowering &lowering, py::DryRunOp op) { return {lowering.startDryRun(op)}; }

Parts lower(Lowering &lowering, py::SucceededOp op) {
  return {lowering.dryRunSucceeded(op.getDryRun())};
}

Parts lower(Lowering &lowering, py::MayContinueOp /*op*/) {
  return {lowering.resize(
      lowering.call(helperPrefix + "mayContinue", lowering.i32, lowering.context), 1, false)};
}

Parts lower(Lowering &lowering, py::AssumeOp op) {
  Value now = lowering.primitive(Primitive::CurrentEpoch);
  lowering.ifThen(
      lowering.compare(CmpIPredicate::ne, now, lowering.load(lowering.i64, lowering.epochSeen)),
      false, [&] {
        lowering.create<LLVM::StoreOp>(now, lowering.epochSeen);
        Value arrays = storeArrays(lowering, op.getState(), op.getArrays(), 0);
        Value holds = lowering.call(helperPrefix + "assume", lowering.i32,
                                    {lowering.context, arrays, lowering.scratch(0)}, Effect::Cold);
        lowering.guard(isNotZero(lowering, holds), ExitReason::Exception);
      });
  return {};
}

Parts lower(Lowering &lowering, py::PollOp op) {
  if (op->hasAttr(rereadsAttribute))
    lowering.create<LLVM::FenceOp>(LLVM::AtomicOrdering::acquire, "singlethread");
  Value isQuiet = nothingWaits(lowering);
  if (op.getState().getDefiningOp<py::AbandonOp>())
    lowering.abandonUnless(isQuiet);
  else
    lowering.ifThen(lowering.negate(isQuiet), false, [&] {
      unsigned count = 0;
      Value site = lowering.addSite(
          lowering.describeState(ExitReason::Exception, Lowering::Storage::Scratch, &count));
      Value arrays = storeArrays(lowering, op.getState(), op.getArrays(), count);
      lowering.returnUnless(isNotZero(
          lowering,
          lowering.call(helperPrefix + (op.getDetaches() ? "pollAndDetach" : "poll"), lowering.i32,
                        {lowering.context, lowering.frame, site, arrays, lowering.scratch(0),
                         lowering.constant(lowering.i32, count)},
                        Effect::Cold)));
    });
  return {};
}

Parts lower(Lowering &lowering, py::NoInterruptOp /*op*/) {
  return {lowering.both(nothingWaits(lowering), lowering.negate(isDetached(lowering)))};
}

Parts lower(Lowering &lowering, py::AttachOp /*op*/) {
  lowering.ifThen(isDetached(lowering), false, [&] {
    lowering.call(helperPrefix + "attach", nullptr, lowering.context, Effect::Cold);
  });
  return {};
}

Parts lower(Lowering & /*lowering*/, py::AbandonOp /*op*/) { return {}; }

} // namespace pvjit::lowering
