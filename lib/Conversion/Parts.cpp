// How py values divide into machine values, and the ops that only regroup those.
#include "Lowering.h"

namespace pvjit::lowering {
namespace {

/// A union is a tag and slots. Alternatives that are one number share a slot of its type, so that
/// `float | np.float64` costs only the tag. References never share: those not in use are null.
struct UnionLayout {
  SmallVector<Type> types;
  SmallVector<SmallVector<unsigned>> slots;

  explicit UnionLayout(Type type) : types{mlir::IntegerType::get(type.getContext(), 8)} {
    llvm::SmallDenseMap<Type, unsigned> numberSlots;
    for (Type alternative : py::fieldsOf(type)) {
      SmallVector<Type> parts = partTypes(alternative);
      SmallVector<unsigned> &own = slots.emplace_back();
      for (Type part : parts) {
        unsigned slot = types.size();
        if (parts.size() == 1 && py::isNumber(alternative))
          slot = numberSlots.try_emplace(part, slot).first->second;
        if (slot == types.size())
          types.push_back(part);
        own.push_back(slot);
      }
    }
  }
};

SmallVector<Type> scalarPartTypes(mlir::Builder &builder, DType dtype) {
  const DTypeInfo &info = infoOf(dtype);
  bool isComplex = info.category == Category::Complex;
  if (info.category < Category::Float || info.isTime())
    return {builder.getIntegerType(dtype == DType::Bool ? 1 : info.bits)};
  Type real = info.bits == (isComplex ? 64 : 32) ? builder.getF32Type() : builder.getF64Type();
  return SmallVector<Type>(isComplex ? 2 : 1, real);
}

Parts intoUnion(Lowering &lowering, Type from, ArrayRef<Value> parts, Type to) {
  UnionLayout layout(to);
  int index = py::alternativeFor(from, py::fieldsOf(to));
  Parts result =
      llvm::map_to_vector<4>(layout.types, [&](Type type) { return lowering.zero(type); });
  result[0] = lowering.constant(lowering.i8, index);
  for (auto [slot, part] :
       llvm::zip(layout.slots[index], widen(lowering, from, parts, py::fieldsOf(to)[index])))
    result[slot] = part;
  return result;
}

} // namespace

Value holds(Lowering &lowering, ArrayRef<Value> parts, unsigned index) {
  return lowering.compare(CmpIPredicate::eq, parts[0], lowering.constant(lowering.i8, index));
}

SmallVector<Type> partTypes(Type type) {
  mlir::Builder builder(type.getContext());
  Type pointer = builder.getType<LLVM::LLVMPointerType>();
  if (py::isBool(type))
    return {type};
  if (auto integer = dyn_cast<py::IntType>(type))
    return {builder.getIntegerType(integer.getBound().storageBits())};
  if (isa<py::FloatType, py::ComplexType>(type))
    return SmallVector<Type>(isa<py::FloatType>(type) ? 1 : 2, builder.getF64Type());
  if (auto scalar = dyn_cast<py::ScalarType>(type))
    return scalarPartTypes(builder, scalar.getDtype());
  if (isa<py::UnionType>(type))
    return UnionLayout(type).types;

  SmallVector<Type> types(
      isa<py::ObjectType, py::ArrayType, py::TupleType, py::BufferType>(type) ? 1 : 0, pointer);
  if (auto array = dyn_cast<py::ArrayType>(type)) {
    types.append({builder.getI1Type(), pointer});
    types.append(size_t(2) * array.getRank(), builder.getI64Type());
  }
  for (Type field : py::fieldsOf(type))
    types.append(partTypes(field));
  return types;
}

Parts fieldParts(Type type, ArrayRef<Value> parts, unsigned index) {
  if (isa<py::UnionType>(type))
    return llvm::map_to_vector<4>(UnionLayout(type).slots[index],
                                  [&](unsigned slot) { return parts[slot]; });
  size_t start = isa<py::TupleType>(type) ? 1 : 0;
  for (Type earlier : py::fieldsOf(type).take_front(index))
    start += partTypes(earlier).size();
  return Parts(parts.slice(start, partTypes(py::fieldsOf(type)[index]).size()));
}

void forEachField(Type type, ArrayRef<Value> parts,
                  llvm::function_ref<void(Type, ArrayRef<Value>)> visit) {
  visit(type, parts);
  for (auto [index, field] : llvm::enumerate(py::fieldsOf(type)))
    forEachField(field, fieldParts(type, parts, index), visit);
}

Parts selectParts(Lowering &lowering, Value condition, ArrayRef<Value> ifTrue,
                  ArrayRef<Value> ifFalse) {
  Parts result;
  for (auto [a, b] : llvm::zip(ifTrue, ifFalse))
    result.push_back(lowering.select(condition, a, b));
  return result;
}

Parts widen(Lowering &lowering, Type from, ArrayRef<Value> parts, Type to) {
  if (from == to || (isa<py::ArrayType>(from) && isa<py::ArrayType>(to)))
    return Parts(parts);
  Parts result;
  if (isa<py::UnionType>(from)) {
    for (auto [index, alternative] : llvm::enumerate(py::fieldsOf(from))) {
      Parts widened = widen(lowering, alternative, fieldParts(from, parts, index), to);
      result = index == 0 ? widened
                          : selectParts(lowering, holds(lowering, parts, index), widened, result);
    }
    return result;
  }
  if (isa<py::UnionType>(to))
    return intoUnion(lowering, from, parts, to);
  if (isa<py::IntType>(from))
    return {lowering.resize(parts[0], py::boundOf(to).storageBits(), py::boundOf(from).isSigned)};
  if (isa<py::TupleType>(from))
    result.push_back(parts[0]);
  for (auto [index, field] : llvm::enumerate(py::fieldsOf(from)))
    result.append(widen(lowering, field, fieldParts(from, parts, index), py::fieldsOf(to)[index]));
  return result;
}

Parts lower(Lowering &lowering, py::PackOp op) {
  Parts result;
  if (isa<py::TupleType>(op.getType()))
    result.push_back(op.getObject() ? tableObject(lowering, *op.getObject())
                                    : lowering.zero(lowering.pointer));
  for (Value field : op.getFields())
    result.append(lowering.partsOf(field));
  return result;
}

Parts lower(Lowering &lowering, py::FieldOp op) {
  return fieldParts(op.getInput().getType(), lowering.partsOf(op.getInput()), op.getIndex());
}

Parts lower(Lowering &lowering, py::SelectOp op) {
  return selectParts(lowering, lowering.scalarOf(op.getCondition()),
                     lowering.partsOf(op.getIfTrue()), lowering.partsOf(op.getIfFalse()));
}

Parts lower(Lowering &lowering, py::WidenOp op) {
  return widen(lowering, op.getInput().getType(), lowering.partsOf(op.getInput()), op.getType());
}

Parts lower(Lowering &lowering, py::HoldsOp op) {
  return {holds(lowering, lowering.partsOf(op.getInput()), op.getIndex())};
}

Parts lower(Lowering &lowering, py::NarrowOp op) {
  Type type = op.getInput().getType();
  ArrayRef<Type> alternatives = py::fieldsOf(type);
  return fieldParts(type, lowering.partsOf(op.getInput()),
                    llvm::find(alternatives, op.getType()) - alternatives.begin());
}

} // namespace pvjit::lowering
