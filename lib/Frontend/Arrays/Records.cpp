// Structured arrays. A record is a view with no axes, and a field is a view of another dtype.
#include "Arrays.h"
#include "Frontend/Builder/Exits.h"

namespace pvjit::frontend {
namespace {

const RecordField *findField(Emitter &emitter, Value container, Value key) {
  std::optional<ObjectId> object = knownObject(key);
  std::optional<std::string> name = object ? emitter.host().text(*object) : std::nullopt;
  for (const RecordField &field : infoOf(typeOf(container).getDtype()).fields)
    if (field.name == name) {
      recheckAssumptions(emitter);
      return &field;
    }
  return nullptr;
}

} // namespace

Value placeOfField(Emitter &emitter, Value record, Value key) {
  const RecordField *field = findField(emitter, record, key);
  if (!field)
    return nullptr;
  return viewOf(emitter, record, field->dtype, emitter.ir().integer(field->offset),
                emitter.ir().integer(1), emitter.ir().integer(0), Layout::Strided);
}

Value getField(Emitter &emitter, Value container, Value key) {
  if (!hasAxes(container)) {
    Value place = placeOfField(emitter, container, key);
    return place ? arrayItem(emitter, place, emitter.ir().integer(0)) : nullptr;
  }
  const RecordField *field = findField(emitter, container, key);
  if (!field)
    return nullptr;
  bool isAligned = (infoOf(typeOf(container).getDtype()).alignment() | field->offset) %
                       infoOf(field->dtype).alignment() ==
                   0;
  return viewOf(emitter, container, isAligned ? field->dtype : unalignedDType(field->dtype),
                emitter.ir().integer(field->offset), shapeOf(emitter, container),
                stridesOf(emitter, container), Layout::Strided);
}

Value withElementType(Emitter &emitter, Value array) {
  const DTypeInfo &info = infoOf(typeOf(array).getDtype());
  if (info.category != Category::Unaligned)
    return array;
  return viewOf(emitter, array, info.element, emitter.ir().integer(0), shapeOf(emitter, array),
                stridesOf(emitter, array), Layout::Strided);
}

} // namespace pvjit::frontend
