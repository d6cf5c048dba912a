// Writes and reads values in the form that the runtime understands.
#include "Lowering.h"

namespace pvjit::lowering {
namespace {

unsigned wordsOf(Type part) {
  return part.isInteger() ? (part.getIntOrFloatBitWidth() + 63) / 64 : 1;
}

/// How many leading parts are stored as they are, before any fields.
size_t directParts(Type type, size_t partCount) {
  if (auto array = dyn_cast<py::ArrayType>(type))
    return array.getMayBeView() ? partCount : 1;
  if (isa<py::TupleType, py::UnionType>(type))
    return 1;
  return isa<py::LazyType>(type) ? 0 : partCount;
}

} // namespace

void storePart(Lowering &lowering, Value words, unsigned &next, Value part) {
  if (part.getType() == lowering.i1)
    part = lowering.resize(part, 8, false);
  lowering.create<LLVM::StoreOp>(part, lowering.offset(words, int64_t(next * sizeof(Word))),
                                 sizeof(Word));
  next += wordsOf(part.getType());
}

Value loadPart(Lowering &lowering, Value words, unsigned &next, Type type) {
  Value part =
      lowering.load(type == lowering.i1 ? lowering.i8 : type, words, int64_t(next * sizeof(Word)));
  next += wordsOf(type);
  return type == lowering.i1 ? lowering.resize(part, 1, false) : part;
}

py::ArrayType asView(py::ArrayType type) {
  return py::ArrayType::get(type.getContext(), type.getDtype(), type.getRank(), type.getLayout(),
                            type.getOrigins(), type.getWritable(), /*mayBeView=*/true);
}

Parts storedParts(Type type, ArrayRef<Value> parts) {
  Parts stored(parts.take_front(directParts(type, parts.size())));
  for (auto [index, field] : llvm::enumerate(py::fieldsOf(type)))
    stored.append(storedParts(field, fieldParts(type, parts, index)));
  return stored;
}

void storeWords(Lowering &lowering, Value words, unsigned &next, Type type, ArrayRef<Value> parts) {
  for (Value part : storedParts(type, parts))
    storePart(lowering, words, next, part);
}

/// The runtime never writes a union.
Parts loadWords(Lowering &lowering, Value words, unsigned &next, Type type) {
  SmallVector<Type> types = partTypes(type);
  Parts parts;
  for (Type part : ArrayRef(types).take_front(directParts(type, types.size())))
    parts.push_back(loadPart(lowering, words, next, part));
  if (auto array = dyn_cast<py::ArrayType>(type); array && !array.getMayBeView())
    return arrayPartsOf(lowering, parts[0], array.getRank());
  for (Type field : py::fieldsOf(type))
    parts.append(loadWords(lowering, words, next, field));
  return parts;
}

} // namespace pvjit::lowering
