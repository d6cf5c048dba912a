#include "pvjit/Runtime/Values/Values.h"
#include "llvm/Support/SaveAndRestore.h"

#include "pvjit/ABI/Limits.h"
#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/Activation.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/NumPy/NumPy.h"

#include <bit>

namespace pvjit {
namespace {

constexpr unsigned widestArgument = 128;
/// The detail of an Object that stands for a tuple nested beyond the limit.
constexpr int64_t tooDeep = 1;

std::optional<IntBound> boundOf(PyObject *integer) {
  int overflow = 0;
  PyLong_AsLongLongAndOverflow(integer, &overflow);
  if (overflow == 0)
    return int64Bound;
  std::optional<llvm::APInt> value = cpython::fromLong(integer, widestArgument);
  if (!value)
    return std::nullopt;
  return value->isIntN(64) ? IntBound{64, false} : IntBound{widestArgument, true};
}

bool isShortTuple(PyObject *object) {
  return PyTuple_CheckExact(object) && PyTuple_GET_SIZE(object) <= limits::tupleLength;
}

bool hasNativeForm(PyObject *object) {
  PyTypeObject *type = Py_TYPE(object);
  if (PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) || type == &PyList_Type ||
      type == &PyUnicode_Type)
    return false;
  return Classifier().classify(object, limits::tupleDepth - 1).kind != ValueType::Object;
}

} // namespace

ValueType Classifier::classify(PyObject *object, unsigned depth) {
  using V = ValueType;
  if (!object || object == Py_None)
    return V::of(object ? V::None : V::Unbound);
  if (PyBool_Check(object))
    return V::of(V::Bool);
  if (PyFloat_CheckExact(object) || PyComplex_CheckExact(object))
    return V::of(PyFloat_CheckExact(object) ? V::Float : V::Complex);
  if (std::optional<IntBound> bound = PyLong_CheckExact(object) ? boundOf(object) : std::nullopt)
    return V::integer(*bound);
  if (isShortTuple(object)) {
    if (depth == limits::tupleDepth)
      return {.kind = V::Object, .detail = tooDeep};
    V tuple = V::of(V::Tuple);
    for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(object); ++index)
      tuple.fields.push_back(classify(PyTuple_GET_ITEM(object, index), depth + 1));
    return tuple;
  }
  if (PyRange_Check(object)) {
    V range = V::lazy(LazyKind::Range, 0, {V::integer(), V::integer(), V::integer()});
    std::array<Word, 3> words = {};
    if (!Unboxer(nullptr, words.data()).unbox(range, object))
      return V::of(V::Object);
    range.detail = words[2] == 1 || int64_t(words[2]) == -1 ? int64_t(words[2]) : 0;
    return range;
  }
  if (std::optional<DType> dtype = numpy::scalarType(object))
    return {.kind = V::Scalar, .dtype = *dtype};
  if (std::optional<V> array = numpy::arrayType(object)) {
    array->origins |= originsOf(object);
    return *array;
  }
  std::optional<ObjectId> id = identify(object);
  return id ? V{.kind = V::Known, .detail = *id} : V::of(V::Object);
}

bool Unboxer::unboxAny(const ValueType &type, PyObject *object) {
  if (!object)
    return type.kind == ValueType::Unbound;
  switch (type.kind) {
  case ValueType::None:
    return object == Py_None;
  case ValueType::Known:
    known.push_back(object);
    return object == table[type.detail];
  case ValueType::Object:
    // What has a native form deserves a version of its own.
    put(object);
    if (type.detail < 0)
      return reinterpret_cast<PyObject *>(Py_TYPE(object)) == table[~type.detail];
    return type.detail == anyObject || !hasNativeForm(object) ||
           (type.detail == tooDeep && PyTuple_CheckExact(object));
  case ValueType::Bool:
    *next++ = object == Py_True ? 1 : 0;
    return PyBool_Check(object);
  case ValueType::Int:
    return PyLong_CheckExact(object) && unboxInt(type.bound, object);

  case ValueType::Complex:
    if (!PyComplex_CheckExact(object))
      return false;
    *next++ = std::bit_cast<Word>(PyComplex_RealAsDouble(object));
    *next++ = std::bit_cast<Word>(PyComplex_ImagAsDouble(object));
    return true;
  case ValueType::Scalar:
    if (numpy::scalarType(object) != type.dtype)
      return false;
    numpy::unboxScalar(type.dtype, object, std::exchange(next, next + type.wordCount()));
    return true;
  case ValueType::Array:
    put(object);
    arrays.push_back(object);
    return numpy::matchesArray(type, object);
  case ValueType::Tuple:
    put(object);
    return PyTuple_CheckExact(object) &&
           llvm::equal(type.fields,
                       llvm::ArrayRef(PySequence_Fast_ITEMS(object), PyTuple_GET_SIZE(object)),
                       [&](const ValueType &field, PyObject *item) { return unbox(field, item); });
  case ValueType::Lazy: {
    llvm::SaveAndRestore unnumbered(numbers, decltype(numbers)());
    return unboxLazy(type, object);
  }
  default:
    return false;
  }
}

bool Unboxer::unboxInt(IntBound bound, PyObject *object) {
  if (bound.bits <= 64) {
    int overflow = 0;
    int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow == 0) {
      *next++ = value;
      return bound.isSigned ? llvm::isIntN(bound.bits, value) : value >= 0;
    }
  }
  std::optional<llvm::APInt> value = cpython::fromLong(object, bound.signedBits());
  if (!value || (!bound.isSigned && value->isNegative()))
    return false;
  next = std::copy_n(value->getRawData(), bound.storageBits() / 64, next);
  return true;
}

Boxer::Boxer(Activation &activation, NativeFrame *native)
    : activation(activation), native(native), table(activation.tables.objects.data()) {}

Ref Boxer::box(const ValueType &type) {
  return type.hasIdentity() && (nameOf || !origins.empty()) ? boxNumber(type) : boxAny(type);
}

Ref Boxer::boxNumber(const ValueType &type) {
  auto reuse = [&](const Ref &object) {
    next += type.wordCount();
    return object;
  };
  for (const auto &[words, itsType, object, token] : origins)
    if (words == next && itsType == &type)
      return object ? reuse(object) : activation.tokens().identify(token, boxAny(type));
  if (!nameOf)
    return boxAny(type);
  int64_t name = (nameOf(next) << 32) + nameOf(next + type.wordCount() - 1);
  for (const auto &[itsName, kind, dtype, object] : numbers)
    if (itsName == name && kind == type.kind && dtype == type.dtype)
      return reuse(object);
  return std::get<Ref>(numbers.emplace_back(name, type.kind, type.dtype, boxAny(type)));
}

Ref Boxer::boxIdentified(const ValueType &type) {
  const Word *words = next;
  const ValueType *origin = &type.fields[1];
  next += type.fields[0].wordCount();
  type.fields[0].forEachNumber([&](const ValueType &number, unsigned offset) {
    // An origin is None, an address that may be 0 or a token, or an object that may be unbound.
    Word address = origin->kind == ValueType::Int ? *next++ : 0;
    Ref object = origin->kind == ValueType::None || isToken(address) ? Ref()
                 : origin->kind == ValueType::Int ? Ref::borrow(objectIn(address))
                                                  : boxAny(*origin);
    if (object || isToken(address))
      origins.emplace_back(words + offset, &number, std::move(object), address);
    ++origin;
  });
  Ref result = boxAt(type.fields[0], words);
  origins.clear();
  return result;
}

Ref Boxer::boxAny(const ValueType &type) {
  const Word *words = next;
  const Word *end = next + type.wordCount();
  Ref result;
  switch (type.kind) {
  case ValueType::Unbound:
    break;
  case ValueType::None:
    return Ref::borrow(Py_None);
  case ValueType::Known:
    return Ref::borrow(table[type.detail]);
  case ValueType::Object:
    result = Ref::borrow(objectIn(words[0]));
    break;
  case ValueType::Bool:
    result = Ref::borrow(uint8_t(words[0]) != 0 ? Py_True : Py_False);
    break;
  case ValueType::Int:
    result =
        type.bound.fitsIn(int64Bound)
            ? Ref::steal(PyLong_FromLongLong(int64_t(words[0])))
            : cpython::toLong(llvm::APInt(type.bound.storageBits(), llvm::ArrayRef(words, end)),
                              type.bound.isSigned);
    break;
  case ValueType::Float:
    result = Ref::steal(PyFloat_FromDouble(std::bit_cast<double>(words[0])));
    break;
  case ValueType::Complex:
    result = Ref::steal(
        PyComplex_FromDoubles(std::bit_cast<double>(words[0]), std::bit_cast<double>(words[1])));
    break;
  case ValueType::Scalar:
    result = numpy::boxScalar(type.dtype, words);
    break;
  case ValueType::Array:
    result = numpy::boxArray(type, words);
    break;
  case ValueType::Tuple:
    ++next;
    result = words[0] != 0 ? Ref::borrow(objectIn(words[0])) : boxFields(type);
    break;
  case ValueType::Lazy:
    result = boxLazy(type);
    break;
  case ValueType::Union:
    ++next;
    for (const ValueType &other : llvm::ArrayRef(type.fields).take_front(uint8_t(words[0])))
      next += other.wordCount();
    result = box(type.fields[uint8_t(words[0])]);
    break;
  }
  next = end;
  return result;
}

Ref Boxer::boxInstance(const ValueType &type) {
  PyObject *layout = table[type.detail];
  Ref instance = Ref::steal(pvjitNewInstance(table[PyLong_AsLong(PyTuple_GET_ITEM(layout, 0))]));
  for (auto [index, field] : llvm::enumerate(type.fields))
    pvjitFillAttribute(instance.get(), PyLong_AsLong(PyTuple_GET_ITEM(layout, index + 1)),
                       box(field).release());
  return instance;
}

Ref Boxer::boxFunction(const ValueType &type) {
  PyObject *prototype = table[type.detail];
  Ref function = cpython::functionLike(prototype, PyFunction_GET_CODE(prototype));
  if (Ref closure = type.fields.empty() ? Ref() : boxFields(type); function && closure)
    PyFunction_SetClosure(function.get(), closure.get());
  return function;
}

void releaseWords(const ValueType &type, const Word *words) {
  bool isCounted =
      llvm::is_contained({ValueType::Object, ValueType::Array, ValueType::Tuple}, type.kind);
  if (isCounted)
    pvjitReleaseOptional(objectIn(*words));
  words += type.kind == ValueType::Lazy ? 0 : 1;
  for (const ValueType &field : type.fields)
    releaseWords(field, std::exchange(words, words + field.wordCount()));
}

Ref Boxer::boxFields(const ValueType &type) {
  Ref tuple = Ref::steal(PyTuple_New(Py_ssize_t(type.fields.size())));
  for (auto [index, field] : llvm::enumerate(type.fields)) {
    Ref item = box(field);
    if (!tuple || !item)
      return {};
    PyTuple_SET_ITEM(tuple.get(), index, item.release());
  }
  return tuple;
}

} // namespace pvjit
