// Boxing, reference counts and the C API.
#include "Lowering.h"

namespace pvjit::lowering {
namespace {

Value isNotNull(Lowering &lowering, Value object) {
  return lowering.compare(CmpIPredicate::ne, object, lowering.zero(lowering.pointer));
}

/// An object whose count is negative in its low half is immortal.
void changeCount(Lowering &lowering, Value object, int64_t change) {
  lowering.ifThen(isNotNull(lowering, object), true, [&] {
    Value count = lowering.load(lowering.i64, object);
    Value isMortal = lowering.compare(CmpIPredicate::sge, lowering.resize(count, 32, true),
                                      lowering.zero(lowering.i32));
    lowering.ifThen(isMortal, true, [&] {
      Value changed =
          lowering.create<arith::AddIOp>(count, lowering.constant(lowering.i64, change));
      lowering.create<LLVM::StoreOp>(changed, object);
      if (change < 0)
        lowering.ifThen(lowering.compare(CmpIPredicate::eq, changed, lowering.zero(lowering.i64)),
                        true, [&] { lowering.call(helperPrefix + "deallocate", nullptr, object); });
    });
  });
}

Value retained(Lowering &lowering, Value object) {
  changeCount(lowering, object, 1);
  return object;
}

Value box(Lowering &lowering, Type type, ArrayRef<Value> parts) {
  auto array = dyn_cast<py::ArrayType>(type);
  if (array && !array.getMayBeView())
    return retained(lowering, parts[0]);
  if (auto known = dyn_cast<py::KnownType>(type))
    return retained(lowering, tableObject(lowering, known.getId()));
  if (isa<py::NoneType>(type))
    return retained(lowering, tableObject(lowering, NoneId));
  if (py::isBool(type))
    return retained(lowering, lowering.select(parts[0], tableObject(lowering, TrueId),
                                              tableObject(lowering, FalseId)));
  if (ArrayRef<Type> two = py::fieldsOf(type);
      isa<py::UnionType>(type) && two.size() == 2 && llvm::all_of(two, py::isNumber))
    // A sum that began as a Python number has usually become NumPy's.
    return lowering.unlessRarely(
        holds(lowering, parts, 1),
        [&] { return box(lowering, two[1], fieldParts(type, parts, 1)); },
        [&] { return box(lowering, two[0], fieldParts(type, parts, 0)); });
  if (isa<py::FloatType>(type))
    return lowering.call(helperPrefix + "boxFloat", lowering.pointer, parts);
  if (isa<py::IntType>(type) && py::boundOf(type).fitsIn(int64Bound))
    return lowering.call(helperPrefix + "boxInt", lowering.pointer, parts);
  unsigned next = 0;
  storeWords(lowering, lowering.scratch(0), next, type, parts);
  if (auto scalar = dyn_cast<py::ScalarType>(type))
    return lowering.call(
        helperPrefix + "boxScalar", lowering.pointer,
        {lowering.constant(lowering.i32, int(scalar.getDtype())), lowering.scratch(next)});
  return lowering.call(helperPrefix + "box", lowering.pointer,
                       {lowering.context, lowering.valueSite(type), lowering.scratch(next)});
}

void retainAll(Lowering &lowering, Type type, ArrayRef<Value> parts) {
  for (Value reference : referencesIn(type, parts))
    changeCount(lowering, reference, 1);
}

Parts materialize(Lowering &lowering, Type type, Parts parts) {
  Value object = box(lowering, type, parts);
  parts[0] = lowering.zero(lowering.pointer);
  retainAll(lowering, type, parts);
  parts[0] = object;
  if (isa<py::ArrayType>(type))
    parts[1] = lowering.zero(lowering.i1);
  return parts;
}

} // namespace

Value tableObject(Lowering &lowering, ObjectId id) {
  Value table = lowering.load(lowering.pointer, lowering.context, offsetof(NativeContext, objects));
  Value object = lowering.load(lowering.pointer, table, int64_t(id * sizeof(void *)));
  for (Value loaded : {table, object})
    loaded.getDefiningOp<LLVM::LoadOp>().setInvariant(true);
  return object;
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
  return {box(lowering, op.getInput().getType(), lowering.partsOf(op.getInput()))};
}

Parts lower(Lowering &lowering, py::MaterializeOp op) {
  Type type = op.getInput().getType();
  Parts parts = lowering.partsOf(op.getInput());
  if (!isa<py::UnionType>(type))
    return materialize(lowering, type, parts);
  mlir::Block *done = lowering.newBlock(mlir::ValueRange(parts).getTypes());
  for (auto [index, alternative] : llvm::enumerate(py::fieldsOf(type))) {
    if (!py::isAllocatedLazily(alternative))
      continue;
    mlir::Block *held = lowering.newBlock(), *other = lowering.newBlock();
    lowering.create<mlir::cf::CondBranchOp>(holds(lowering, parts, index), held, other);
    lowering.builder.setInsertionPointToEnd(held);
    Parts allocated = materialize(lowering, alternative, fieldParts(type, parts, index));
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

Parts lower(Lowering &lowering, py::SameOp op) {
  return {lowering.compare(CmpIPredicate::eq, lowering.scalarOf(op.getLhs()),
                           lowering.scalarOf(op.getRhs()))};
}

Parts lower(Lowering &lowering, py::TupleItemOp op) {
  return {lowering.load(
      lowering.pointer, lowering.scalarOf(op.getTuple()),
      int64_t(lowering.shared.target.tupleItemsOffset + (op.getIndex() * sizeof(void *))))};
}

Parts lower(Lowering &lowering, py::InvokeOp op) {
  unsigned count = 0;
  for (Value input : op.getInputs())
    storeWords(lowering, lowering.scratch(0), count, input.getType(), lowering.partsOf(input));
  Value result = lowering.call(helperPrefix + "invoke", lowering.pointer,
                               {lowering.context, lowering.exitSite(ExitReason::Exception),
                                lowering.constant(lowering.i32, int(op.getHelper())),
                                lowering.constant(lowering.i32, op.getDetail()),
                                lowering.scratch(count), lowering.constant(lowering.i32, count)});
  lowering.guard(isNotNull(lowering, result), ExitReason::Exception);
  return {result};
}

Parts lower(Lowering &lowering, py::CapturedOp op) {
  unsigned next = op.getWord();
  Value words =
      lowering.load(lowering.pointer, lowering.context, offsetof(NativeContext, captured));
  return loadWords(lowering, words, next, op.getType());
}

Parts lower(Lowering &lowering, py::RetainOp op) {
  retainAll(lowering, op.getInput().getType(), lowering.partsOf(op.getInput()));
  return {};
}

Parts lower(Lowering &lowering, py::ReleaseOp op) {
  // The items first, so that a tuple's own destructor finalises them in its order.
  SmallVector<Value> references =
      referencesIn(op.getInput().getType(), lowering.partsOf(op.getInput()));
  for (Value reference : llvm::reverse(references))
    changeCount(lowering, reference, -1);
  return {};
}

Parts lower(Lowering &lowering, py::AdoptOp /*op*/) {
  lowering.call(helperPrefix + "adopt", nullptr, lowering.context);
  return {};
}

} // namespace pvjit::lowering
