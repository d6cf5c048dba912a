#include "Identity.h"

#include "Boxing.h"
#include "Composites.h"
#include "RuntimeCalls.h"

namespace pvjit::frontend {
namespace {

using py::isDistinct;
using py::numberCountOf;

ArrayRef<Type> partsWithNumbers(Type type) {
  auto lazy = dyn_cast<py::LazyType>(type);
  return lazy && !showsItsNumbers(lazy.getKind()) ? ArrayRef<Type>() : py::fieldsOf(type);
}

/// CPython has one object for each small int.
bool isCached(Value number) {
  constexpr int64_t lowest = -5, highest = 256;
  std::optional<int64_t> constant = py::constantInt64(number);
  return isa<py::IntType>(number.getType()) &&
         (constant ? lowest <= *constant && *constant <= highest
                   : py::boundOf(number.getType()).fitsIn({8, false}));
}

bool isOwned(Value origin) { return py::holdsObject(origin.getType()); }

const void *keyOf(Value value) { return value.getAsOpaquePointer(); }

} // namespace

Value Identity::constant(ObjectId object, Value shared) {
  Value &number = constants[object];
  if (!number)
    define(number = emitter.ir().unshared(shared), emitter.ir().known(object));
  return number;
}

Value Identity::originOf(Value number) const {
  if (isCached(number))
    return nullptr;
  Value recent = emitter.origins().find(number);
  return recent ? recent : lasting.lookup(number);
}

Value Identity::certainOriginOf(Value number) const {
  Value origin = originOf(number);
  return origin && !isa<py::IntType, py::UnionType>(origin.getType()) ? origin : nullptr;
}

Value Identity::existingPart(Value whole, unsigned index) const {
  auto pack = whole.getDefiningOp<py::PackOp>();
  return pack ? pack.getFields()[index] : parts.lookup({whole, index});
}

Value Identity::partOf(Value whole, unsigned index) {
  if (Value part = existingPart(whole, index))
    return part;
  Type type = py::fieldsOf(whole.getType())[index];
  auto extract = [&]() -> Value {
    if (isa<py::UnionType>(whole.getType()))
      return emitter.create<py::NarrowOp>(type, whole);
    return emitter.create<py::FieldOp>(type, whole, index);
  };
  if (numberCountOf(type) == 0)
    return extract();
  Value part = parts[{whole, index}] = emitter.ir().besideDefinitionOf(whole, extract);
  relatives.unionSets(keyOf(whole), keyOf(part));
  return part;
}

void Identity::collect(Value value, Type type, NumberOrigins &origins) const {
  if (isDistinct(type))
    origins.push_back(value ? originOf(value) : nullptr);
  for (auto [index, part] : llvm::enumerate(partsWithNumbers(type))) {
    Value source = value;
    if (!isa<py::UnionType>(type))
      source = value ? existingPart(value, index) : nullptr;
    else if (int own = value ? py::alternativeFor(part, py::alternativesOf(value.getType())) : -1;
             own < 0)
      source = nullptr;
    else if (isa<py::UnionType>(value.getType()))
      source = existingPart(value, own);
    collect(source, part, origins);
  }
}

NumberOrigins Identity::originsOf(Value value, Type type) const {
  NumberOrigins origins;
  collect(value, type, origins);
  return origins;
}

void Identity::assign(Value value, ArrayRef<Value> &origins, bool isLasting) {
  if (isDistinct(value.getType())) {
    if (Value origin = origins.consume_front(); origin && isLasting)
      lasting[value] = origin;
    else if (origin)
      emitter.origins().set(value, origin);
    return;
  }
  for (auto [index, part] : llvm::enumerate(partsWithNumbers(value.getType())))
    if (unsigned count = numberCountOf(part);
        llvm::any_of(origins.take_front(count), [](Value origin) { return bool(origin); }))
      assign(partOf(value, index), origins, isLasting);
    else
      origins = origins.drop_front(count);
}

void Identity::define(Value value, ArrayRef<Value> origins) { assign(value, origins, true); }
void Identity::update(Value value, ArrayRef<Value> origins) {
  assign(value, origins, false);
  emitter.frames().forgetState();
}

NumberOrigins Identity::itemsOf(Value object, Type tuple) {
  if (isDistinct(tuple))
    return {object};
  NumberOrigins origins;
  for (auto [index, part] : llvm::enumerate(partsWithNumbers(tuple))) {
    unsigned count = numberCountOf(part);
    if (isa<py::TupleType>(tuple) && count > 0)
      origins.append(itemsOf(emitter.create<py::TupleItemOp>(object, index), part));
    else
      // In a union the tuple may be absent, so its items cannot be read to serve as origins.
      origins.append(count, isDistinct(part) ? object : nullptr);
  }
  return origins;
}

Value Identity::withOrigins(Value value) {
  NumberOrigins origins = originsOf(value);
  if (llvm::none_of(origins, [](Value origin) { return bool(origin); }))
    return value;
  SmallVector<Value> fields = {value};
  for (Value origin : origins)
    fields.push_back(origin ? origin : emitter.ir().none());
  return emitter.ir().lazy(LazyKind::Identified, 0, fields);
}

Value Identity::forState(Value value) {
  if (Value origin = certainOriginOf(value))
    return origin;
  auto pack = value.getDefiningOp<py::PackOp>();
  // An iterator's fields may include a tuple, whose numbers need their origins too.
  if (auto lazy = dyn_cast<py::LazyType>(value.getType());
      pack && lazy && !showsItsNumbers(lazy.getKind())) {
    auto fields = llvm::map_to_vector(pack.getFields(), [&](Value field) {
      return isa<py::LazyType, py::TupleType>(field.getType()) ? forState(field) : field;
    });
    return llvm::equal(fields, pack.getFields())
               ? value
               : emitter.ir().lazy(lazy.getKind(), lazy.getDetail(), fields);
  }
  bool hasObject =
      isa<py::TupleType>(value.getType()) &&
      (pack ? pack.getObject().has_value()
            : value.getDefiningOp<py::MaterializeOp>() ||
                  (!emitter.progress().directFunction() && value.getParentBlock()->isEntryBlock()));
  return hasObject ? value : withOrigins(value);
}

Type Identity::carrierOf(Value origin, Type type) const {
  if (!origin || llvm::isa_and_nonnull<py::UnionType>(type))
    return type;
  return isOwned(origin) && !llvm::is_contained(emitter.origins().pins(), origin)
             ? py::join(emitter.ir().unbound().getType(), emitter.ir().objectType())
             : emitter.ir().type<py::IntType>(IntBound{64, false});
}

Value Identity::carry(Value origin, Type carrier) {
  bool isAddress = isa<py::IntType>(carrier);
  if (!origin)
    return coerce(emitter, isAddress ? emitter.ir().integer(0) : emitter.ir().unbound(), carrier);
  if (origin.getType() == carrier)
    return origin;
  emitter.decisions().ownsAddresses |= isa<py::IntType>(origin.getType());
  if (!isAddress)
    return isa<py::IntType>(origin.getType())
               ? callPrimitive(emitter, Primitive::ObjectAt, origin)
               : coerce(emitter, isOwned(origin) ? origin : box(emitter, origin), carrier);
  Value &address = addresses[origin];
  if (!address)
    address = emitter.ir().besideDefinitionOf(
        origin, [&] { return emitter.create<py::AddressOp>(carrier, origin); });
  return address;
}

void Identity::pinAll() {
  for (Value value : emitter.frames().liveValues())
    for (Value origin : originsOf(value))
      if (origin && isOwned(origin))
        emitter.origins().pin(origin);
}

void Identity::addNumbers(Value value, llvm::SmallVectorImpl<Value> &numbers) const {
  if (isDistinct(value.getType()) ? isCached(value) || certainOriginOf(value)
                                  : numberCountOf(value.getType()) == 0)
    return;
  if (!value.getDefiningOp<py::PackOp>())
    numbers.push_back(value);
  else
    for (Value field : value.getDefiningOp()->getOperands())
      addNumbers(field, numbers);
}

SmallVector<Value> Identity::liveNumbers() {
  SmallVector<Value> numbers;
  for (Value value : emitter.frames().liveValues())
    addNumbers(value, numbers);
  return numbers;
}

bool Identity::isShared(Value number) {
  return !isCached(number) && llvm::count(liveNumbers(), number) > 1;
}

/// Nothing tells one direct call from another.
bool Identity::mayUseTokens() const {
  return !emitter.decisions().boxesToShare && !emitter.progress().directFunction();
}

bool Identity::boxesHere() const {
  return !mayUseTokens() && emitter.decisions().identifyingSites.contains(emitter.site());
}

void Identity::identify(Value number) {
  NumberOrigins origins = originsOf(number);
  if (!mayUseTokens() ||
      llvm::any_of(origins, [](Value origin) { return origin && isOwned(origin); })) {
    box(emitter, number);
    return;
  }
  emitter.decisions().hasTokens = true;
  Type address = emitter.ir().type<py::IntType>(IntBound{64, false});
  for (Value &origin : origins) {
    if (origin && !isa<py::IntType>(origin.getType()))
      continue;
    Value token = emitter.create<py::TokenOp>(address, tokenSites++, emitter.origins().turns());
    origin =
        !origin
            ? token
            : select(emitter,
                     emitter.create<py::CompareOp>(Comparison::Eq, origin, carry(nullptr, address)),
                     token, origin);
    identified.insert(origin);
  }
  update(number, origins);
}

void Identity::beforePassing(Value value) {
  SmallVector<Value> own;
  addNumbers(value, own);
  if (own.empty())
    return;
  SmallVector<Value> all = liveNumbers();
  for (Value number : own)
    if (llvm::count(all, number) <= 1 || identified.contains(originOf(number)))
      continue;
    else if (emitter.decisions().identifyingSites.contains(emitter.site()))
      identify(number);
    else
      sharings.emplace_back(number, emitter.site());
}

void Identity::notePassed(Value value, Value result) {
  SmallVector<Value> own;
  addNumbers(value, own);
  for (Value number : numberCountOf(result.getType()) > 0 ? own : SmallVector<Value>())
    relatives.unionSets(keyOf(number), keyOf(result));
}

Value Identity::sameIf(Value condition, Value number, Value result) {
  if (result == number)
    return result;
  beforePassing(number);
  notePassed(number, result);
  if (Value origin = originOf(number)) {
    Type carrier = carrierOf(origin, nullptr);
    define(result, Value(emitter.create<py::SelectOp>(condition, carry(origin, carrier),
                                                      carry(nullptr, carrier))));
  }
  return result;
}

void Identity::beforeBoxing(Value value) {
  SmallVector<Value> own;
  addNumbers(value, own);
  SmallVector<Value> all = own.empty() ? own : liveNumbers();
  all.append(own);
  for (Value number : own) {
    if (number != value && llvm::count(own, number) > 1 && !isa<py::TupleType>(number.getType()))
      box(emitter, number);
    // A tuple that came from elsewhere may hold the same number twice.
    bool hasMany = !isa<py::UnionType>(number.getType()) && numberCountOf(number.getType()) > 1;
    boxings.push_back({number, llvm::filter_to_vector(
                                   all, [&](Value other) { return other != number || hasMany; })});
  }
}

void Identity::beforeUnseenCode() {
  SmallVector<Value> all = liveNumbers();
  for (Value number : all)
    boxings.push_back(
        {number, llvm::filter_to_vector(all, [&](Value other) { return other != number; })});
}

void Identity::finish(mlir::ValueRange parameters) {
  auto leaderOf = [&](Value value) { return relatives.getOrInsertLeaderValue(keyOf(value)); };
  llvm::DenseSet<const void *> boxed, confusable;
  for (const Boxing &boxing : boxings) {
    boxed.insert(leaderOf(boxing.value));
    if (llvm::any_of(boxing.others,
                     [&](Value other) { return leaderOf(other) == leaderOf(boxing.value); }))
      confusable.insert(leaderOf(boxing.value));
  }
  for (auto [number, site] : sharings)
    if (confusable.contains(leaderOf(number)))
      emitter.decisions().add(emitter.decisions().identifyingSites, site);
  if (Decisions &decisions = emitter.decisions(); decisions.hasTokens && decisions.ownsAddresses)
    decisions.outdated |= !std::exchange(decisions.boxesToShare, true);
  if (emitter.progress().directFunction() &&
      llvm::any_of(parameters, [&](Value each) { return boxed.contains(leaderOf(each)); }))
    emitter.decisions().add(emitter.decisions().boxingFunctions,
                            *emitter.progress().directFunction());
}

} // namespace pvjit::frontend
