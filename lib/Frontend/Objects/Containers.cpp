// Subscripts, lengths and membership of the builtin containers, on the real objects. A row is named
// after the method that the class has, so a subclass that does not replace it gets the row too.
#include "Classes.h"
#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"
#include "Frontend/Builder/Lifetimes.h"
#include "Frontend/Builder/Merging.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Numbers/Numbers.h"
#include "Frontend/Walk/Walk.h"
#include "Objects.h"

namespace pvjit::frontend {
namespace {

/// The arguments, of which the first is boxed.
using Operands = ArrayRef<Value>;

Value sizeOf(Emitter &emitter, Operands operands) {
  return callPrimitive(emitter, Primitive::Size, operands[0]);
}
Value dictSize(Emitter &emitter, Operands operands) {
  return callPrimitive(emitter, Primitive::DictSize, operands[0]);
}
Value setSize(Emitter &emitter, Operands operands) {
  return callPrimitive(emitter, Primitive::SetSize, operands[0]);
}
Value strLength(Emitter &emitter, Operands operands) {
  return containerLength(emitter, Container::Str, operands[0]);
}

/// The index in range, or null if the key is not an integer or the site has had bad ones.
Value checkedIndex(Emitter &emitter, Value key, llvm::function_ref<Value()> lengthOf) {
  if (expectsFailure(emitter) || !llvm::all_of(py::alternativesOf(key.getType()), isIntegral))
    return nullptr;
  Value index = toIndex(emitter, key);
  if (!index)
    return nullptr;
  Value length = lengthOf();
  if (py::boundOf(index.getType()).isSigned)
    index = select(emitter, compareInts(emitter, Comparison::Lt, index, emitter.ir().integer(0)),
                   uncheckedBinary(emitter, BinaryKind::Add, index, length, int64Bound), index);
  index = convert(emitter, index, emitter.ir().type<py::IntType>(IntBound{64, false}));
  expect(emitter, compareInts(emitter, Comparison::Lt, index, length));
  return index;
}

/// A container and the start, stop and step of a slice whose step is not 0. Empty for any other
/// key.
SmallVector<Value> sliceOperands(Emitter &emitter, Operands operands) {
  if (!py::isLazy(operands[1].getType(), LazyKind::Slice) || expectsFailure(emitter))
    return {};
  SmallVector<Value> result = {operands[0]};
  for (Value bound : fieldsOf(emitter, operands[1])) {
    if (isa<py::NoneType>(bound.getType())) {
      result.push_back(emitter.ir().integer(noBound));
      continue;
    }
    Value index = isIntegral(bound.getType()) ? toIndex(emitter, bound) : nullptr;
    if (!index)
      return {};
    if (!py::boundOf(index.getType()).fitsIn(smallIntBound))
      expect(emitter, compareInts(emitter, Comparison::Ne, index, emitter.ir().integer(noBound)));
    result.push_back(index);
  }
  expect(emitter, truth(emitter, result.back()));
  return result;
}

/// Whether it is a new object that only this instruction's operand has been.
bool isTemporary(Emitter &emitter, Value value) {
  auto source = value.getDefiningOp<py::PrimitiveOp>();
  return source && !source.borrows() && llvm::count(flatten(emitter), value) == 1 &&
         llvm::is_contained(
             ArrayRef(emitter.frame().slots).drop_front(emitter.frame().localCount()), value) &&
         llvm::none_of(value.getUsers(), llvm::IsaPred<py::PackOp, py::WidenOp, py::SelectOp>);
}

template <Container Kind>
Value sequenceItem(Emitter &emitter, Operands operands) {
  if (Value index = checkedIndex(emitter, operands[1],
                                 [&] { return containerLength(emitter, Kind, operands[0]); }))
    return containerItem(emitter, Kind, operands[0], index);
  SmallVector<Value> slice =
      Kind == Container::Tuple ? SmallVector<Value>() : sliceOperands(emitter, operands);
  if (slice.empty())
    return nullptr;
  if (Kind == Container::List && py::constantInt64(slice[1]) == noBound &&
      py::constantInt64(slice[2]) == noBound && py::constantInt64(slice[3]) == -1 &&
      isTemporary(emitter, operands[0]))
    return callPrimitive(emitter, Primitive::ReverseTemporary, operands[0]);
  return Kind == Container::List ? callPrimitive(emitter, Primitive::ListSlice, slice)
                                 : callPrimitive(emitter, Primitive::StrSlice, slice);
}

Value setListItem(Emitter &emitter, Operands operands) {
  if (Value index = checkedIndex(emitter, operands[1], [&] { return sizeOf(emitter, operands); })) {
    storeObject(emitter, Primitive::SetListItem, operands[0], index, operands[2]);
    return emitter.ir().none();
  }
  SmallVector<Value> slice = hasClass(emitter, operands[2], "list")
                                 ? sliceOperands(emitter, operands)
                                 : SmallVector<Value>();
  if (slice.empty() || py::constantInt64(slice.pop_back_val()) != noBound)
    return nullptr;
  slice.append(
      {box(emitter, operands[2]), emitter.ir().boolean(isTemporary(emitter, operands[2]))});
  callPrimitive(emitter, Primitive::SetListSlice, slice);
  noteReplaced(emitter);
  return emitter.ir().none();
}

Value byteItem(Emitter &emitter, Operands operands, Primitive primitive) {
  Value index = checkedIndex(emitter, operands[1], [&] { return sizeOf(emitter, operands); });
  return index ? callPrimitive(emitter, primitive, {operands[0], index}) : nullptr;
}

Value setByte(Emitter &emitter, Operands operands) {
  Value value = operands[2];
  Value index = isa<py::IntType>(value.getType()) || py::isBool(value.getType())
                    ? checkedIndex(emitter, operands[1], [&] { return sizeOf(emitter, operands); })
                    : nullptr;
  if (!index)
    return nullptr;
  callPrimitive(emitter, Primitive::SetByte,
                {operands[0], index, narrowInt(emitter, toInt(emitter, value), {8, false})});
  return emitter.ir().none();
}

Value dequeItem(Emitter &emitter, Operands operands) {
  Value index = checkedIndex(emitter, operands[1], [&] { return sizeOf(emitter, operands); });
  return index ? callPrimitive(
                     emitter, Primitive::DequeItem,
                     {operands[0], emitter.ir().known(emitter.host().builtinClass("deque")), index})
               : nullptr;
}

struct Slot {
  llvm::StringRef name;
  Value (*emit)(Emitter &emitter, Operands operands);
};

constexpr Slot rows[] = {
    {"bytearray.__getitem__",
     [](Emitter &e, Operands o) { return byteItem(e, o, Primitive::ByteArrayItem); }},
    {"bytearray.__len__", sizeOf},
    {"bytearray.__setitem__", setByte},
    {"bytes.__getitem__",
     [](Emitter &e, Operands o) { return byteItem(e, o, Primitive::BytesItem); }},
    {"bytes.__len__", sizeOf},
    {"deque.__getitem__", dequeItem},
    {"deque.__len__", sizeOf},
    {"dict.__contains__", dictContains},
    {"dict.__delitem__",
     [](Emitter &e, Operands o) { return status(e, Primitive::DeleteDictItem, o); }},
    {"dict.__getitem__", dictItem},
    {"dict.__len__", dictSize},
    {"dict.__setitem__",
     [](Emitter &e, Operands o) { return status(e, Primitive::SetDictItem, o); }},
    {"frozenset.__contains__", setContains},
    {"frozenset.__len__", setSize},
    {"list.__getitem__", sequenceItem<Container::List>},
    {"list.__len__", sizeOf},
    {"list.__setitem__", setListItem},
    {"set.__contains__", setContains},
    {"set.__len__", setSize},
    {"str.__contains__",
     [](Emitter &emitter, Operands o) {
       return hasClass(emitter, o[1], "str")
                  ? callPrimitive(emitter, Primitive::StrContains, {o[0], o[1]})
                  : nullptr;
     }},
    {"str.__getitem__", sequenceItem<Container::Str>},
    {"str.__len__", strLength},
    {"tuple.__getitem__", sequenceItem<Container::Tuple>},
    {"tuple.__len__", sizeOf},
};

/// The name of the builtin method that the value's class has, or "".
std::string builtinSpecial(Emitter &emitter, Value value, llvm::StringRef name) {
  std::optional<ObjectId> type =
      isObject(value) || knownObject(value) ? classOf(emitter, value) : std::nullopt;
  std::optional<ObjectId> method = type ? emitter.host().special(*type, name) : std::nullopt;
  std::optional<ObjectId> owner = method ? emitter.host().ownerOf(*method) : std::nullopt;
  if (!owner || emitter.host().isSubclass(*type, *owner) != true)
    return "";
  if (emitter.host().isMutableClass(*type))
    recheckAssumptions(emitter);
  std::string found = emitter.host().builtinName(*method);
  return llvm::StringRef(found).ends_with(name) ? found : "";
}

} // namespace

Value isPositive(Emitter &emitter, Value status) {
  return compareInts(emitter, Comparison::Gt, status, emitter.ir().integer(0));
}

Value applySlot(Emitter &emitter, llvm::StringRef name, ArrayRef<Value> arguments) {
  std::string method = builtinSpecial(emitter, arguments.front(), name);
  const Slot *row = llvm::find_if(rows, [&](const Slot &each) { return each.name == method; });
  if (row == std::end(rows))
    return nullptr;
  SmallVector<Value> operands(arguments);
  operands.front() = box(emitter, operands.front());
  return row->emit(emitter, operands);
}

std::optional<Container> containerOf(Emitter &emitter, Value value) {
  std::string method = builtinSpecial(emitter, value, "__iter__");

  return method == "list.__iter__"    ? Container::List
         : method == "tuple.__iter__" ? Container::Tuple
         : method == "str.__iter__"   ? std::optional(Container::Str)
                                      : std::nullopt;
}

Value containerLength(Emitter &emitter, Container container, Value object) {
  return callPrimitive(
      emitter, container == Container::Str ? Primitive::StrLength : Primitive::Size, object);
}

Value containerItem(Emitter &emitter, Container container, Value object, Value index) {
  if (container == Container::Str)
    return callPrimitive(emitter, Primitive::StrItem, {object, index});
  return callPrimitive(emitter,
                       container == Container::List ? Primitive::ListItem : Primitive::TupleItem,
                       {object, index});
}

Value buildList(Emitter &emitter, ArrayRef<Value> items) {
  auto objects = llvm::map_to_vector(items, [&](Value item) { return box(emitter, item); });
  Value list =
      callPrimitive(emitter, Primitive::NewList, emitter.ir().integer(int64_t(items.size())));
  for (auto [index, item] : llvm::enumerate(objects))
    callPrimitive(emitter, Primitive::FillList, {list, emitter.ir().integer(int64_t(index)), item});
  return list;
}

} // namespace pvjit::frontend
