// Subscripts, lengths and membership of the builtin containers, on the real objects. A row is named
// after the method that the class has, so a subclass that does not replace it gets the row too.
#include "Objects.h"

namespace pvjit::frontend {
namespace {

/// The arguments, of which the first is boxed.
using Operands = ArrayRef<Value>;

Value sizeOf(Emitter &emitter, Operands operands) {
  return emitter.read("Size", emitter.sizeType(), operands[0]);
}
Value dictSize(Emitter &emitter, Operands operands) {
  return emitter.read("DictSize", emitter.sizeType(), operands[0]);
}
Value setSize(Emitter &emitter, Operands operands) {
  return emitter.read("SetSize", emitter.sizeType(), operands[0]);
}
Value strLength(Emitter &emitter, Operands operands) {
  return containerLength(emitter, Container::Str, operands[0]);
}

/// The index in range, or null if the key is not an integer or the site has had bad ones.
Value checkedIndex(Emitter &emitter, Value key, llvm::function_ref<Value()> lengthOf) {
  if (emitter.expectsFailure() || !llvm::all_of(py::alternativesOf(key.getType()), isIntegral))
    return nullptr;
  Value index = toIndex(emitter, key);
  if (!index)
    return nullptr;
  Value length = lengthOf();
  if (py::boundOf(index.getType()).isSigned)
    index =
        emitter.select(compareInts(emitter, Comparison::Lt, index, emitter.integer(0)),
                       uncheckedBinary(emitter, BinaryKind::Add, index, length, int64Bound), index);
  index = convert(emitter, index, emitter.type<py::IntType>(IntBound{64, false}));
  emitter.expect(compareInts(emitter, Comparison::Lt, index, length));
  return index;
}

/// A container and the start, stop and step of a slice whose step is not 0. Empty for any other
/// key.
SmallVector<Value> sliceOperands(Emitter &emitter, Operands operands) {
  if (!py::isLazy(operands[1].getType(), LazyKind::Slice) || emitter.expectsFailure())
    return {};
  SmallVector<Value> result = {operands[0]};
  for (Value bound : emitter.fields(operands[1])) {
    if (isa<py::NoneType>(bound.getType())) {
      result.push_back(emitter.integer(noBound));
      continue;
    }
    Value index = isIntegral(bound.getType()) ? toIndex(emitter, bound) : nullptr;
    if (!index)
      return {};
    if (!py::boundOf(index.getType()).fitsIn(smallIntBound))
      emitter.expect(compareInts(emitter, Comparison::Ne, index, emitter.integer(noBound)));
    result.push_back(index);
  }
  emitter.expect(truth(emitter, result.back()));
  return result;
}

/// Whether it is a new object that only this instruction's operand has been.
bool isTemporary(Emitter &emitter, Value value) {
  return llvm::isa_and_nonnull<py::MakeOp, py::ActOp>(value.getDefiningOp()) &&
         llvm::count(emitter.flatten(), value) == 1 &&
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
    return emitter.withClass(emitter.act("ReverseTemporary", emitter.objectType(), operands[0]),
                             "list");
  return Kind == Container::List
             ? emitter.withClass(emitter.make("ListSlice", emitter.objectType(), slice), "list")
             : emitter.withClass(emitter.make("StrSlice", emitter.objectType(), slice), "str");
}

Value setListItem(Emitter &emitter, Operands operands) {
  if (Value index = checkedIndex(emitter, operands[1], [&] { return sizeOf(emitter, operands); })) {
    storeObject(emitter, "SetListItem", operands[0], index, operands[2]);
    return emitter.none();
  }
  SmallVector<Value> slice = emitter.hasClass(operands[2], "list")
                                 ? sliceOperands(emitter, operands)
                                 : SmallVector<Value>();
  if (slice.empty() || py::constantInt64(slice.pop_back_val()) != noBound)
    return nullptr;
  slice.append({emitter.box(operands[2]), emitter.boolean(isTemporary(emitter, operands[2]))});
  emitter.act("SetListSlice", nullptr, slice);
  emitter.noteReplaced();
  return emitter.none();
}

Value byteItem(Emitter &emitter, Operands operands, llvm::StringRef symbol) {
  Value index = checkedIndex(emitter, operands[1], [&] { return sizeOf(emitter, operands); });
  return index ? emitter.read(symbol, emitter.type<py::IntType>(IntBound{8, false}),
                              {operands[0], index})
               : nullptr;
}

Value setByte(Emitter &emitter, Operands operands) {
  Value value = operands[2];
  Value index = isa<py::IntType>(value.getType()) || py::isBool(value.getType())
                    ? checkedIndex(emitter, operands[1], [&] { return sizeOf(emitter, operands); })
                    : nullptr;
  if (!index)
    return nullptr;
  emitter.act("SetByte", nullptr,
              {operands[0], index, narrowInt(emitter, toInt(emitter, value), {8, false})});
  return emitter.none();
}

Value dequeItem(Emitter &emitter, Operands operands) {
  Value index = checkedIndex(emitter, operands[1], [&] { return sizeOf(emitter, operands); });
  return index
             ? emitter.make("DequeItem", emitter.objectType(),
                            {operands[0],
                             emitter.box(emitter.known(emitter.host.builtinClass("deque"))), index})
             : nullptr;
}

struct Slot {
  llvm::StringRef name;
  Value (*emit)(Emitter &emitter, Operands operands);
};

constexpr Slot rows[] = {
    {"bytearray.__getitem__",
     [](Emitter &e, Operands o) { return byteItem(e, o, "ByteArrayItem"); }},
    {"bytearray.__len__", sizeOf},
    {"bytearray.__setitem__", setByte},
    {"bytes.__getitem__", [](Emitter &e, Operands o) { return byteItem(e, o, "BytesItem"); }},
    {"bytes.__len__", sizeOf},
    {"deque.__getitem__", dequeItem},
    {"deque.__len__", sizeOf},
    {"dict.__contains__", dictContains},
    {"dict.__delitem__", [](Emitter &e, Operands o) { return status(e, "DeleteDictItem", o); }},
    {"dict.__getitem__", dictItem},
    {"dict.__len__", dictSize},
    {"dict.__setitem__", [](Emitter &e, Operands o) { return status(e, "SetDictItem", o); }},
    {"frozenset.__contains__", setContains},
    {"frozenset.__len__", setSize},
    {"list.__getitem__", sequenceItem<Container::List>},
    {"list.__len__", sizeOf},
    {"list.__setitem__", setListItem},
    {"set.__contains__", setContains},
    {"set.__len__", setSize},
    {"str.__contains__",
     [](Emitter &e, Operands o) {
       return e.hasClass(o[1], "str") ? e.test("StrContains", {o[0], e.box(o[1])}) : nullptr;
     }},
    {"str.__getitem__", sequenceItem<Container::Str>},
    {"str.__len__", strLength},
    {"tuple.__getitem__", sequenceItem<Container::Tuple>},
    {"tuple.__len__", sizeOf},
};

/// The name of the builtin method that the value's class has, or "".
std::string builtinSpecial(Emitter &emitter, Value value, llvm::StringRef name) {
  std::optional<ObjectId> type =
      isObject(value) || knownObject(value) ? emitter.classOf(value) : std::nullopt;
  std::optional<ObjectId> method = type ? emitter.host.special(*type, name) : std::nullopt;
  std::optional<ObjectId> owner = method ? emitter.host.ownerOf(*method) : std::nullopt;
  if (!owner || emitter.host.isSubclass(*type, *owner) != true)
    return "";
  if (emitter.host.isMutableClass(*type))
    emitter.recheckAssumptions();
  std::string found = emitter.host.builtinName(*method);
  return llvm::StringRef(found).ends_with(name) ? found : "";
}

} // namespace

Value isPositive(Emitter &emitter, Value status) {
  return compareInts(emitter, Comparison::Gt, status, emitter.integer(0));
}

Value applySlot(Emitter &emitter, llvm::StringRef name, ArrayRef<Value> arguments) {
  std::string method = builtinSpecial(emitter, arguments.front(), name);
  const Slot *row = llvm::find_if(rows, [&](const Slot &each) { return each.name == method; });
  if (row == std::end(rows))
    return nullptr;
  SmallVector<Value> operands(arguments);
  operands.front() = emitter.box(operands.front());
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
  return emitter.read(container == Container::Str ? "StrLength" : "Size", emitter.sizeType(),
                      emitter.box(object));
}

Value containerItem(Emitter &emitter, Container container, Value object, Value index) {
  if (container == Container::Str)
    return emitter.withClass(
        emitter.make("StrItem", emitter.objectType(), {emitter.box(object), index}), "str");
  return emitter.read(container == Container::List ? "ListItem" : "TupleItem", emitter.objectType(),
                      {emitter.box(object), index});
}

Value buildList(Emitter &emitter, ArrayRef<Value> items) {
  auto objects = llvm::map_to_vector(items, [&](Value item) { return emitter.box(item); });
  Value list =
      emitter.make("NewList", emitter.objectType(), emitter.integer(int64_t(items.size())));
  for (auto [index, item] : llvm::enumerate(objects))
    emitter.make("FillList", nullptr, {list, emitter.integer(int64_t(index)), item},
                 /*takes=*/true);
  return emitter.withClass(list, "list");
}

} // namespace pvjit::frontend
