// Boxing and reference counts.
#include "Lowering.h"
#include "llvm/Support/xxhash.h"

namespace pvjit::lowering {
namespace {

/// A retain of the reference, since which nothing can have died or left. A release then only moves
/// it.
mlir::Operation *recentRetain(Lowering &lowering, Value reference) {
  for (mlir::Operation &op : llvm::reverse(*lowering.builder.getInsertionBlock())) {
    auto call = dyn_cast<LLVM::CallOp>(op);
    if (!call)
      continue;
    auto called = lowering.shared.primitives.find(call.getCallee().value_or(""));
    if (called == lowering.shared.primitives.end() || infoOf(called->second).mayFree)
      break;
    if (llvm::is_contained({Primitive::Retain, Primitive::RetainOptional}, called->second) &&
        call.getOperand(0) == reference)
      return call;
  }
  return nullptr;
}

void retain(Lowering &lowering, ArrayRef<Value> references, bool mayBeNull = true) {
  for (Value reference : references)
    lowering.primitive(mayBeNull ? Primitive::RetainOptional : Primitive::Retain, reference);
}

void release(Lowering &lowering, ArrayRef<Value> references, bool mayBeNull) {
  for (Value reference : references)
    if (mlir::Operation *recent = recentRetain(lowering, reference))
      recent->erase();
    else
      lowering.primitive(mayBeNull ? Primitive::ReleaseOptional : Primitive::Release, reference);
}

/// An object can be null only where it is made. Any part of another type can be.
bool mayBeNull(Value value) {
  return !isa<py::ObjectType>(value.getType()) ||
         llvm::isa_and_nonnull<py::BoxOp, py::PrimitiveOp, py::CallOp>(value.getDefiningOp());
}

Value retained(Lowering &lowering, Value object) {
  retain(lowering, object, /*mayBeNull=*/false);
  return object;
}

/// From a table that does not change while native code runs.
Value entryOf(Lowering &lowering, int64_t tableOffset, int64_t index) {
  Value table = lowering.load(lowering.pointer, lowering.context, tableOffset);
  Value object = lowering.load(lowering.pointer, table, index * int64_t(sizeof(void *)));
  for (Value loaded : {table, object})
    loaded.getDefiningOp<LLVM::LoadOp>().setInvariant(true);
  return object;
}

/// The object of a value that needs no allocation, or null.
Value existingObject(Lowering &lowering, Type type, ArrayRef<Value> parts) {
  if (auto known = dyn_cast<py::KnownType>(type))
    return tableObject(lowering, known.getId());
  if (isa<py::NoneType>(type))
    return tableObject(lowering, NoneId);
  if (py::isLazy(type, LazyKind::Argument))
    return entryOf(lowering, offsetof(NativeContext, numbers),
                   cast<py::LazyType>(type).getDetail());
  return py::isBool(type) ? lowering.select(parts[0], tableObject(lowering, TrueId),
                                            tableObject(lowering, FalseId))
                          : nullptr;
}

/// For each number in a value its origin's pointer, which may be null, or nothing. Empty for none.
using NumberOrigins = ArrayRef<Value>;

NumberOrigins originsOfField(Type type, unsigned index, NumberOrigins all) {
  for (Type earlier : all.empty() ? ArrayRef<Type>() : py::fieldsOf(type).take_front(index))
    all = all.drop_front(py::numberCountOf(earlier));
  return all;
}

Value pointerOf(Lowering &lowering, Type origin, ArrayRef<Value> parts) {
  if (isa<py::IntType>(origin))
    return lowering.create<LLVM::IntToPtrOp>(lowering.pointer, parts[0]);
  return py::holdsObject(origin) ? parts.back() : existingObject(lowering, origin, parts);
}

/// A value, and what a lazy `Identified` around it has said of its numbers.
struct Identified {
  Identified(Lowering &lowering, Value value)
      : type(value.getType()), parts(lowering.partsOf(value)) {
    if (!py::isLazy(type, LazyKind::Identified))
      return;
    for (auto [index, origin] : llvm::drop_begin(llvm::enumerate(py::fieldsOf(type))))
      origins.push_back(isa<py::NoneType>(origin)
                            ? nullptr
                            : pointerOf(lowering, origin, fieldParts(type, parts, index)));
    parts = fieldParts(type, parts, 0);
    type = py::fieldsOf(type).front();
  }

  Type type;
  Parts parts;
  SmallVector<Value> origins;
};

Value box(Lowering &lowering, Type type, ArrayRef<Value> parts, NumberOrigins origins = {});

Value boxUnion(Lowering &lowering, Type type, ArrayRef<Value> parts, NumberOrigins origins) {
  mlir::Block *done = lowering.newBlock(lowering.pointer);
  ArrayRef<Type> alternatives = py::fieldsOf(type);
  for (auto [index, alternative] : llvm::enumerate(alternatives)) {
    mlir::Block *other = index + 1 < alternatives.size() ? lowering.newBlock() : nullptr;
    if (other) {
      mlir::Block *held = lowering.newBlock();
      lowering.create<mlir::cf::CondBranchOp>(holds(lowering, parts, index), held, other);
      lowering.builder.setInsertionPointToEnd(held);
    }
    lowering.create<mlir::cf::BranchOp>(done,
                                        box(lowering, alternative, fieldParts(type, parts, index),
                                            originsOfField(type, index, origins)));
    lowering.builder.setInsertionPointToEnd(other ? other : done);
  }
  return done->getArgument(0);
}

Value boxTuple(Lowering &lowering, Type type, ArrayRef<Value> parts, NumberOrigins origins) {
  auto allocate = [&] {
    ArrayRef<Type> fields = py::fieldsOf(type);
    Value size = lowering.constant(lowering.i64, int64_t(fields.size()));
    Value tuple = lowering.primitive(Primitive::NewTuple, size);
    for (auto [index, field] : llvm::enumerate(fields))
      lowering.primitive(Primitive::FillTuple,
                         {tuple, lowering.constant(lowering.i64, int64_t(index)),
                          box(lowering, field, fieldParts(type, parts, index),
                              originsOfField(type, index, origins))});
    if (!llvm::all_of(fields, py::isNumber))
      lowering.primitive(Primitive::FinishTuple, {tuple, size});
    return tuple;
  };
  if (parts[0].getDefiningOp<LLVM::ZeroOp>())
    return allocate();
  // If the tuple already has an object, reuse it and box none of its fields.
  return lowering.unlessRarely(
      lowering.compare(CmpIPredicate::ne, parts[0], lowering.zero(lowering.pointer)),
      [&] { return retained(lowering, parts[0]); }, allocate);
}

Value objectOfOrigin(Lowering &lowering, Type type, ArrayRef<Value> parts, Value origin) {
  auto address = origin.getDefiningOp<LLVM::IntToPtrOp>();
  if (!address)
    return retained(lowering, origin);
  return lowering.unlessRarely(
      lowering.negate(lowering.resize(address.getArg(), 1, false)),
      [&] { return retained(lowering, origin); },
      [&] {
        return lowering.call(helperPrefix + "identify", lowering.pointer,
                             {lowering.context, address.getArg(), box(lowering, type, parts)});
      });
}

Value box(Lowering &lowering, Type type, ArrayRef<Value> parts, NumberOrigins origins) {
  if (py::isDistinct(type) && !origins.empty() && origins.front())
    return lowering.unlessRarely(
        lowering.compare(CmpIPredicate::eq, origins.front(), lowering.zero(lowering.pointer)),
        [&] { return box(lowering, type, parts); },
        [&] { return objectOfOrigin(lowering, type, parts, origins.front()); });
  auto array = dyn_cast<py::ArrayType>(type);
  if (isa<py::ObjectType>(type) || (array && !array.getMayBeView()))
    return retained(lowering, parts[0]);
  if (Value object = existingObject(lowering, type, parts))
    return retained(lowering, object);
  if (isa<py::UnboundType>(type))
    return lowering.zero(lowering.pointer);
  if (isa<py::UnionType>(type) &&
      llvm::all_of(py::fieldsOf(type), llvm::IsaPred<py::ObjectType, py::UnboundType>)) {
    retain(lowering, parts.back());
    return parts.back();
  }
  if (isa<py::UnionType>(type))
    return boxUnion(lowering, type, parts, origins);
  if (isa<py::TupleType>(type))
    return boxTuple(lowering, type, parts, origins);
  if (isa<py::FloatType>(type))
    return lowering.primitive(Primitive::BoxFloat, parts);
  if (isa<py::IntType>(type) && py::boundOf(type).fitsIn(int64Bound))
    return lowering.primitive(Primitive::BoxInt, parts);
  unsigned next = 0;
  storeWords(lowering, lowering.scratch(0), next, type, parts);
  if (auto scalar = dyn_cast<py::ScalarType>(type))
    return lowering.call(
        helperPrefix + "boxScalar", lowering.pointer,
        {lowering.constant(lowering.i32, int(scalar.getDtype())), lowering.scratch(next)});
  return lowering.call(
      helperPrefix + "box", lowering.pointer,
      {lowering.context, lowering.frame, lowering.valueSite(type), lowering.scratch(next)});
}

void retainAll(Lowering &lowering, Type type, ArrayRef<Value> parts) {
  retain(lowering, referencesIn(type, parts));
}

Parts materialize(Lowering &lowering, Type type, Parts parts, NumberOrigins origins) {
  Value object = box(lowering, type, parts, origins);
  parts[0] = lowering.zero(lowering.pointer);
  retainAll(lowering, type, parts);
  parts[0] = object;
  if (isa<py::ArrayType>(type))
    parts[1] = lowering.zero(lowering.i1);
  return parts;
}

} // namespace

Value tableObject(Lowering &lowering, ObjectId id) {
  return entryOf(lowering, offsetof(NativeContext, objects), id);
}

SmallVector<Value> referencesIn(Type type, ArrayRef<Value> parts) {
  SmallVector<Value> references;
  forEachField(type, parts, [&](Type field, ArrayRef<Value> itsParts) {
    if (isa<py::ObjectType, py::ArrayType, py::TupleType>(field) &&
        !itsParts[0].getDefiningOp<LLVM::ZeroOp>())
      references.push_back(itsParts[0]);
  });
  return references;
}

Parts lower(Lowering &lowering, py::BoxOp op) {
  auto [type, parts, origins] = Identified(lowering, op.getInput());
  return {py::isBorrowedBox(op) ? existingObject(lowering, type, parts)
                                : box(lowering, type, parts, origins)};
}

Parts lower(Lowering &lowering, py::AddressOp op) {
  return {lowering.create<LLVM::PtrToIntOp>(
      lowering.i64, pointerOf(lowering, op.getInput().getType(), lowering.partsOf(op.getInput())))};
}

Parts lower(Lowering &lowering, py::TokenOp op) {
  // Each loop depth has its own multiplier, twice an odd number, so that no two iterations of one
  // loop get the same token.
  auto scattered = [](uint64_t number) {
    return int64_t((llvm::xxh3_64bits(std::to_string(number)) << 2) | 2);
  };
  Value token = lowering.constant(lowering.i64, scattered(~uint64_t(op.getSite())) | 1);
  for (auto [depth, turn] : llvm::enumerate(op.getTurns()))
    token = lowering.create<arith::AddIOp>(
        token, lowering.create<arith::MulIOp>(lowering.scalarOf(turn),
                                              lowering.constant(lowering.i64, scattered(depth))));
  return {token};
}

Parts lower(Lowering &lowering, py::MaterializeOp op) {
  auto [type, parts, origins] = Identified(lowering, op.getInput());
  if (!isa<py::UnionType>(type))
    return materialize(lowering, type, parts, origins);
  mlir::Block *done = lowering.newBlock(mlir::ValueRange(parts).getTypes());
  for (auto [index, alternative] : llvm::enumerate(py::fieldsOf(type))) {
    if (!py::isAllocatedLazily(alternative))
      continue;
    mlir::Block *held = lowering.newBlock(), *other = lowering.newBlock();
    lowering.create<mlir::cf::CondBranchOp>(holds(lowering, parts, index), held, other);
    lowering.builder.setInsertionPointToEnd(held);
    Parts allocated = materialize(lowering, alternative, fieldParts(type, parts, index),
                                  originsOfField(type, index, origins));
    lowering.create<mlir::cf::BranchOp>(done, widen(lowering, alternative, allocated, type));
    lowering.builder.setInsertionPointToEnd(other);
  }
  retainAll(lowering, type, parts);
  lowering.create<mlir::cf::BranchOp>(done, parts);
  lowering.builder.setInsertionPointToEnd(done);
  return Parts(done->getArguments());
}

Parts lower(Lowering &lowering, py::UnboxOp op) {
  Value object = lowering.scalarOf(op.getInput());
  if (isa<py::FloatType>(op.getType()) && !lowering.isChecked())
    return {lowering.load(lowering.f64, object, lowering.shared.target.floatValueOffset)};
  Value words = lowering.scratch(py::toValueType(op.getType()).wordCount());
  Value matched =
      lowering.call(helperPrefix + "unbox", lowering.i32,
                    {lowering.context, lowering.valueSite(op.getType()), object, words});
  lowering.guard(lowering.compare(CmpIPredicate::ne, matched, lowering.zero(lowering.i32)),
                 op.getReason());
  unsigned next = 0;
  return loadWords(lowering, words, next, op.getType());
}

Parts lower(Lowering &lowering, py::MatchesOp op) {
  Value words = lowering.scratch(py::toValueType(op.getForm()).wordCount());
  return {lowering.resize(lowering.call(helperPrefix + "unbox", lowering.i32,
                                        {lowering.context, lowering.valueSite(op.getForm()),
                                         lowering.scalarOf(op.getInput()), words}),
                          1, false)};
}

Parts lower(Lowering &lowering, py::RunningOp op) {
  return {lowering.load(lowering.pointer, lowering.context,
                        op.getGenerator() ? offsetof(NativeContext, generator)
                                          : offsetof(NativeContext, running))};
}

Parts lower(Lowering &lowering, py::SameOp op) {
  return {lowering.compare(CmpIPredicate::eq, lowering.scalarOf(op.getLhs()),
                           lowering.scalarOf(op.getRhs()))};
}

Parts lower(Lowering &lowering, py::TupleItemOp op) {
  return {lowering.load(
      lowering.pointer, lowering.scalarOf(op.getTuple()),
      int64_t(lowering.shared.target.tupleItemsOffset + (op.getIndex() * sizeof(void *))))};
}

Parts lower(Lowering &lowering, py::CapturedOp op) {
  unsigned next = op.getWord();
  Value words =
      lowering.load(lowering.pointer, lowering.context, offsetof(NativeContext, captured));
  return loadWords(lowering, words, next, op.getType());
}

Parts lower(Lowering &lowering, py::RetainOp op) {
  retain(lowering, referencesIn(op.getInput().getType(), lowering.partsOf(op.getInput())),
         mayBeNull(op.getInput()));
  return {};
}

Parts lower(Lowering &lowering, py::ReleaseOp op) {
  // The items first, so that a tuple's own destructor finalises them in its order.
  SmallVector<Value> references =
      referencesIn(op.getInput().getType(), lowering.partsOf(op.getInput()));
  std::ranges::reverse(references);
  // A tuple of numbers seldom has an object, and the primitive may not be inlined.
  if (references.size() == 1 && isa<py::TupleType>(op.getInput().getType()) &&
      !py::holdsObject(op.getInput().getType()) && op.getInput().getDefiningOp<py::CallOp>())
    lowering.ifThen(
        lowering.compare(CmpIPredicate::ne, references[0], lowering.zero(lowering.pointer)),
        /*isLikely=*/false, [&] { lowering.primitive(Primitive::Release, references[0]); });
  else
    release(lowering, references, mayBeNull(op.getInput()));
  return {};
}

Parts lower(Lowering &lowering, py::AdoptOp /*op*/) {
  lowering.call(helperPrefix + "adopt", nullptr, lowering.context);
  return {};
}

} // namespace pvjit::lowering
