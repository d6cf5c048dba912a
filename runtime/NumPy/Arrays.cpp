// Arrays and scalars, to and from their words.
#include "Api.h"

#include "pvjit/ABI/Limits.h"

#include "pvjit/Runtime/NumPy/Ownership.h"
#include "pvjit/Runtime/Values/Values.h"

#include <numpy/arrayscalars.h>

#include <climits>
#include <cstring>

namespace pvjit::numpy {
namespace {

/// Each part of a scalar has a word of its own.
struct ScalarShape {
  size_t parts;
  size_t partBytes;

  explicit ScalarShape(DType dtype)
      : parts(infoOf(dtype).category == Category::Complex ? 2 : 1),
        partBytes(infoOf(dtype).bytes() / parts) {}

  void fromWords(const Word *words, char *element) const {
    for (size_t part = 0; part < parts; ++part)
      std::memcpy(element + (part * partBytes), words + part, partBytes);
  }
};

char *valueOf(PyObject *scalar) { return reinterpret_cast<char *>(scalar) + sizeof(PyObject); }

/// Of an array, or of one record.
PyArray_Descr *descriptorOf(PyObject *object) {
  return PyArray_Check(object) ? PyArray_DESCR(asArray(object))
                               : reinterpret_cast<PyArray_Descr *>(
                                     reinterpret_cast<PyVoidScalarObject *>(object)->descr);
}

PyDatetimeScalarObject *asTime(PyObject *scalar) {
  return reinterpret_cast<PyDatetimeScalarObject *>(scalar);
}

/// An undocumented flag, on the results of np.broadcast_arrays. The first write clears it.
constexpr int warnsOnWrite = INT_MIN;

bool warnsWhenWritten(PyArrayObject *array) { return (PyArray_FLAGS(array) & warnsOnWrite) != 0; }

bool isWritable(PyArrayObject *array) { return PyArray_ISWRITEABLE(array); }

Layout layoutOf(PyArrayObject *array) {
  // An axis of length 1 counts as contiguous whatever its stride, which NumPy's loops still heed.
  auto ifPlain = [&](int axis, Layout layout) {
    return uint64_t(PyArray_STRIDE(array, axis)) <= limits::plainStride ? layout : Layout::Strided;
  };
  return PyArray_IS_C_CONTIGUOUS(array)   ? ifPlain(PyArray_NDIM(array) - 1, Layout::C)
         : PyArray_IS_F_CONTIGUOUS(array) ? ifPlain(0, Layout::F)
                                          : Layout::Strided;
}

/// NumPy takes packed records to be aligned anywhere. Their fields' types rely on more.
bool isAlignedFor(PyArrayObject *array, DType dtype) {
  auto addresses = reinterpret_cast<npy_intp>(PyArray_DATA(array));
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis)
    addresses |= PyArray_STRIDE(array, axis);
  return addresses % infoOf(dtype).alignment() == 0;
}

bool hasNativeForm(PyArrayObject *array, DType dtype) {
  npy_intp allLengths = 0;
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis)
    allLengths |= PyArray_DIM(array, axis);
  // A view keeps the flags that its parent had at the time, and a type has no room for that one.
  return PyArray_ISALIGNED(array) && (isNumeric(dtype) || isAlignedFor(array, dtype)) &&
         !warnsWhenWritten(array) && PyArray_NDIM(array) > 0 && allLengths >> axisBound.bits == 0;
}

} // namespace

bool isArray(PyObject *object) { return mayBeNumPys(object) && PyArray_Check(object); }

bool isPlainDataArray(PyObject *object) {
  return mayBeNumPys(object) && PyArray_CheckExact(object) &&
         !PyDataType_REFCHK(PyArray_DESCR(asArray(object)));
}

Ref relocated(PyObject *object, const char *from, char *to, PyObject *base) {
  PyArrayObject *array = asArray(object);
  Py_INCREF(PyArray_DESCR(array));
  Ref copy = Ref::steal(PyArray_NewFromDescr(
      &PyArray_Type, PyArray_DESCR(array), PyArray_NDIM(array), PyArray_DIMS(array),
      PyArray_STRIDES(array), to + (PyArray_BYTES(array) - from),
      PyArray_FLAGS(array) & NPY_ARRAY_WRITEABLE, nullptr));
  if (copy)
    PyArray_ENABLEFLAGS(asArray(copy.get()), PyArray_FLAGS(array) & warnsOnWrite);
  return copy && PyArray_SetBaseObject(asArray(copy.get()), Py_NewRef(base)) == 0 ? copy : Ref();
}

std::optional<ValueType> arrayType(PyObject *object) {
  if (!mayBeNumPys(object) || !PyArray_CheckExact(object))
    return std::nullopt;
  PyArrayObject *array = asArray(object);
  std::optional<DType> dtype = dtypeOf(PyArray_DESCR(array));
  if (!dtype || !hasNativeForm(array, *dtype))
    return std::nullopt;
  return ValueType{.kind = ValueType::Array,
                   .dtype = *dtype,
                   .layout = layoutOf(array),
                   .rank = unsigned(PyArray_NDIM(array)),
                   .writable = isWritable(array),
                   .origins = isOnForeignMemory(object) ? foreignOrigin : 0};
}

bool matchesArray(const ValueType &type, PyObject *object) {
  PyArrayObject *array = asArray(object);
  return PyArray_CheckExact(object) && unsigned(PyArray_NDIM(array)) == type.rank &&
         dtypeOf(PyArray_DESCR(array)) == type.dtype && layoutOf(array) == type.layout &&
         isWritable(array) == type.writable && hasNativeForm(array, type.dtype) &&
         isForeign(type.origins) == isOnForeignMemory(object);
}

llvm::StringRef whyNotNative(PyObject *object) {
  if (!mayBeNumPys(object) || !PyArray_CheckExact(object) || arrayType(object))
    return "";
  PyArrayObject *array = asArray(object);
  if (!PyArray_ISNOTSWAPPED(array))
    return "byte-swapped";
  if (!dtypeOf(PyArray_DESCR(array)))
    return "dtype";
  if (warnsWhenWritten(array))
    return "warns when written";
  return !PyArray_ISALIGNED(array) || !isAlignedFor(array, *dtypeOf(PyArray_DESCR(array)))
             ? "unaligned"
         : PyArray_NDIM(array) == 0 ? "0-d"
                                    : "huge";
}

std::string scalarNameOf(PyObject *array) {
  return PyArray_DESCR(asArray(array))->typeobj->tp_name;
}

bool isWorthReusing(PyObject *object) {
  constexpr npy_intp smallestReused = npy_intp(256) * 1024;
  return mayBeNumPys(object) && PyArray_CheckExact(object) &&
         PyArray_CHKFLAGS(asArray(object), NPY_ARRAY_OWNDATA) &&
         PyArray_NBYTES(asArray(object)) >= smallestReused;
}

bool layoutDependsOnCaller(PyObject *lhs, PyObject *rhs) {
  if (Py_TYPE(lhs) != Py_TYPE(rhs) || !mayBeNumPys(lhs) || !PyArray_CheckExact(lhs))
    return false;
  auto mayDecide = [](PyArrayObject *own, PyArrayObject *other) {
    return !PyArray_IS_C_CONTIGUOUS(own) && isWorthReusing(reinterpret_cast<PyObject *>(own)) &&
           PyArray_SAMESHAPE(own, other) &&
           !(PyArray_IS_F_CONTIGUOUS(own) && PyArray_IS_F_CONTIGUOUS(other));
  };
  return mayDecide(asArray(lhs), asArray(rhs)) || mayDecide(asArray(rhs), asArray(lhs));
}

bool headerIsUnchanged(const ValueType &type, const Word *words) {
  // Nothing else can reach a view that has not been allocated, or a union's unused alternative.
  PyArrayObject *array = asArray(objectIn(words[0]));
  if (!array || (uint8_t(words[1]) != 0 && isNumeric(type.dtype)))
    return true;
  // But the fields of records can be renamed, in the descriptor that such a view would share.
  const DTypeInfo &info = infoOf(type.dtype);
  if (uint8_t(words[1]) != 0 || type.rank == 0)
    return info.category != Category::Record ||
           dtypeOf(descriptorOf(objectIn(words[0]))) == type.dtype;
  size_t bytes = type.rank * sizeof(Word);
  return reinterpret_cast<Word>(PyArray_DATA(array)) == words[2] &&
         unsigned(PyArray_NDIM(array)) == type.rank &&
         dtypeOf(PyArray_DESCR(array)) ==
             (info.category == Category::Unaligned ? info.element : type.dtype) &&
         isWritable(array) == type.writable && !warnsWhenWritten(array) &&
         std::memcmp(PyArray_DIMS(array), words + 3, bytes) == 0 &&
         std::memcmp(PyArray_STRIDES(array), words + 3 + type.rank, bytes) == 0;
}

std::array<const void *, 3> wordsOfType(PyObject *array) {
  auto *fields = reinterpret_cast<PyArrayObject_fields *>(array);
  return {&fields->nd, static_cast<const void *>(&fields->descr), &fields->flags};
}

Ref wrapMemory(DType dtype, llvm::ArrayRef<int64_t> shape, const int64_t *strides, void *data,
               bool writable, PyObject *base) {
  PyArray_Descr *descriptor =
      isNumeric(dtype) ? newDescriptor(dtype) : newDescriptorOfView(dtype, descriptorOf(base));
  Ref array =
      Ref::steal(PyArray_NewFromDescr(&PyArray_Type, descriptor, int(shape.size()), shape.data(),
                                      strides, data, writable ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  if (array && base && PyArray_SetBaseObject(asArray(array.get()), Py_NewRef(base)) < 0)
    return {};
  return array;
}

PyObject *baseOf(PyObject *object) {
  return isArray(object) ? PyArray_BASE(asArray(object)) : nullptr;
}

Ref boxArray(const ValueType &type, const Word *words) {
  if (!type.mayBeView || uint8_t(words[1]) == 0)
    return Ref::borrow(objectIn(words[0]));
  if (PyObject *parent = objectIn(words[0]); type.rank == 0)
    return Ref::steal(PyArray_Scalar(objectIn(words[2]), descriptorOf(parent), parent));
  const auto *shape = reinterpret_cast<const int64_t *>(words + 3);
  return wrapMemory(type.dtype, {shape, type.rank}, shape + type.rank, objectIn(words[2]),
                    type.writable, objectIn(words[0]));
}

int64_t shortRowLength(PyObject *array) {
  // A tiny array may only be there to warm the function up.
  constexpr int64_t longest = 4, fewestRows = 64;
  int rank = PyArray_NDIM(asArray(array));
  int64_t length = rank > 1 ? PyArray_DIM(asArray(array), rank - 1) : 0;
  return length <= longest && PyArray_SIZE(asArray(array)) >= length * fewestRows ? length : 0;
}

Extent extentOf(PyObject *object) {
  PyArrayObject *array = asArray(object);
  Extent extent{PyArray_BYTES(array), PyArray_BYTES(array) + PyArray_ITEMSIZE(array)};
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis) {
    if (PyArray_DIM(array, axis) == 0)
      return {PyArray_BYTES(array), PyArray_BYTES(array)};
    npy_intp reach = (PyArray_DIM(array, axis) - 1) * PyArray_STRIDE(array, axis);
    (reach < 0 ? extent.begin : extent.end) += reach;
  }
  return extent;
}

std::optional<DType> scalarType(PyObject *object) {
  for (unsigned index = 0; index < typeNumbers.size() && mayBeNumPys(object); ++index)
    if (Py_TYPE(object) == scalarClass(DType(index)))
      return DType(index);
  if (mayBeNumPys(object) &&
      (Py_IS_TYPE(object, &PyDatetimeArrType_Type) || Py_IS_TYPE(object, &PyTimedeltaArrType_Type)))
    return dtypeOfTime(Py_IS_TYPE(object, &PyDatetimeArrType_Type), asTime(object)->obmeta);
  return std::nullopt;
}

void unboxScalar(DType dtype, PyObject *scalar, Word *words) {
  ScalarShape shape(dtype);
  for (size_t part = 0; part < shape.parts; ++part)
    std::memcpy(words + part, valueOf(scalar) + (part * shape.partBytes), shape.partBytes);
}

Ref boxText(DType dtype, llvm::ArrayRef<Word> characters) {
  auto bytes = llvm::to_vector_of<uint8_t>(characters);
  auto points = llvm::to_vector_of<uint32_t>(characters);
  void *data =
      infoOf(dtype).category == Category::Bytes ? static_cast<void *>(bytes.data()) : points.data();
  Ref descriptor = dtypeObject(dtype);
  return Ref::steal(
      descriptor
          ? PyArray_Scalar(data, reinterpret_cast<PyArray_Descr *>(descriptor.get()), nullptr)
          : nullptr);
}

Ref boxScalar(DType dtype, const Word *words) {
  if (dtype == DType::Bool)
    return Ref::borrow(PyArrayScalar_FromLong(uint8_t(words[0])));
  const DTypeInfo &info = infoOf(dtype);
  Ref scalar = Ref::steal(PyObject_New(PyObject, !info.isTime() ? scalarClass(dtype)
                                                 : info.category == Category::DateTime
                                                     ? &PyDatetimeArrType_Type
                                                     : &PyTimedeltaArrType_Type));
  if (!scalar)
    return {};
  if (info.isTime())
    asTime(scalar.get())->obmeta = {NPY_DATETIMEUNIT(info.unit), 1};
  // Every scalar has room for a word.
  if (info.category == Category::Complex)
    ScalarShape(dtype).fromWords(words, valueOf(scalar.get()));
  else
    std::memcpy(valueOf(scalar.get()), words, sizeof(Word));
  return scalar;
}

} // namespace pvjit::numpy
