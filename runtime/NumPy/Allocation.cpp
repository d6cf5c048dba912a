// Makes arrays. A loop on short ones would spend most of its time in NumPy's constructor and
// destructor, so those that die in native code are kept as *spares*, with their memory.
#include "Api.h"
#include "RuntimeTuning.h"

#include "pvjit/Runtime/Helpers/Primitives.h"

#include <cstring>

namespace pvjit::numpy {
namespace {

/// By rank and by bytes. Each list is linked through `base`.
using Spare = PyArrayObject_fields;
Spare *spares[tuning::spareRanks][tuning::largestSpare];
int64_t spareBytes = 0;

Spare *nextOf(Spare *spare) { return reinterpret_cast<Spare *>(spare->base); }

bool suitsSpare(int64_t rank, int64_t bytes) {
  return rank > 0 && rank <= tuning::spareRanks && bytes > 0 && bytes <= tuning::largestSpare;
}

PyArray_Descr *builtinDescriptor(DType dtype) {
  static std::array<PyArray_Descr *, typeNumbers.size()> descriptors;
  PyArray_Descr *&descriptor = descriptors[unsigned(dtype)];
  return descriptor ? descriptor : descriptor = newDescriptor(dtype);
}

bool isBuiltin(PyArray_Descr *descriptor) {
  static std::array<PyArray_Descr *, NPY_CDOUBLE + 1> byNumber;
  if (unsigned(descriptor->type_num) >= byNumber.size())
    return false;
  PyArray_Descr *&builtin = byNumber[descriptor->type_num];
  return descriptor == (builtin ? builtin : builtin = PyArray_DescrFromType(descriptor->type_num));
}

[[gnu::noinline]] void freeSpares() {
  for (auto &ofRank : spares)
    for (Spare *&list : ofRank)
      while (Spare *spare = list) {
        list = nextOf(spare);
        spare->base = nullptr;
        _Py_Dealloc(reinterpret_cast<PyObject *>(spare));
      }
  spareBytes = 0;
}

/// A program may have NumPy take its memory from elsewhere. Only Python code can switch that.
bool usesDefaultAllocator() {
  static uint64_t confirmedAt = 0;
  if (confirmedAt != pvjitEpoch &&
      Ref::steal(PyDataMem_GetHandler()).get() == PyDataMem_DefaultHandler)
    confirmedAt = pvjitEpoch;
  return confirmedAt == pvjitEpoch;
}

[[gnu::always_inline]] inline PyObject *takeSpare(DType dtype, llvm::ArrayRef<int64_t> shape,
                                                  Layout layout) {
  int64_t bytes = infoOf(dtype).bytes(), longAxes = 0;
  for (int64_t length : shape) {
    if (uint64_t(length) > tuning::largestSpare || shape.size() > tuning::spareRanks)
      return nullptr;
    bytes *= length;
    longAxes += length > 1 ? 1 : 0;
  }
  if (!suitsSpare(int64_t(shape.size()), bytes))
    return nullptr;
  Spare *&list = spares[shape.size() - 1][bytes - 1], *spare = list;
  if (!spare || !usesDefaultAllocator())
    return nullptr;
  list = nextOf(spare);
  spareBytes -= bytes + tuning::spareOverhead;
  spare->base = nullptr;
  if (PyArray_Descr *wanted = builtinDescriptor(dtype); spare->descr != wanted) {
    Py_INCREF(wanted);
    Py_DECREF(std::exchange(spare->descr, wanted));
  }
  int64_t stride = infoOf(dtype).bytes();
  for (size_t step = 0; step < shape.size(); ++step) {
    size_t axis = layout == Layout::F ? step : shape.size() - 1 - step;
    spare->dimensions[axis] = shape[axis];
    spare->strides[axis] = std::exchange(stride, stride * shape[axis]);
  }
  spare->flags = NPY_ARRAY_OWNDATA | NPY_ARRAY_BEHAVED |
                 (longAxes <= 1 || layout == Layout::F ? NPY_ARRAY_F_CONTIGUOUS : 0) |
                 (longAxes <= 1 || layout != Layout::F ? NPY_ARRAY_C_CONTIGUOUS : 0);
  Py_SET_REFCNT(reinterpret_cast<PyObject *>(spare), 1);
  return reinterpret_cast<PyObject *>(spare);
}

[[gnu::noinline]] PyObject *construct(DType dtype, llvm::ArrayRef<int64_t> shape, Layout layout,
                                      ArrayInit init) {
  if (llvm::any_of(shape, [](int64_t length) { return length >> axisBound.bits != 0; }))
    return nullptr;
  PyObject *array = (init == ArrayInit::Zeros ? PyArray_Zeros : PyArray_Empty)(
      int(shape.size()), shape.data(), newDescriptor(dtype), layout == Layout::F ? 1 : 0);
  if (!array)
    PyErr_Clear();
  return array;
}

template <typename Element>
void fillWith(const char *bytes, PyArrayObject *array) {
  Element element;
  std::memcpy(&element, bytes, sizeof element);
  std::fill_n(static_cast<Element *>(PyArray_DATA(array)), PyArray_SIZE(array), element);
}

[[gnu::noinline]] void fill(PyArrayObject *array, DType dtype, const Word *words) {
  using Pair = std::array<uint64_t, 2>;
  constexpr void (*bySizeLog2[])(const char *, PyArrayObject *) = {
      fillWith<uint8_t>, fillWith<uint16_t>, fillWith<uint32_t>, fillWith<uint64_t>,
      fillWith<Pair>};
  // Each part of a complex number has a word of its own.
  size_t parts = infoOf(dtype).category == Category::Complex ? 2 : 1,
         partBytes = infoOf(dtype).bytes() / parts;
  char bytes[sizeof(Pair)];
  for (size_t part = 0; part < parts; ++part)
    std::memcpy(bytes + (part * partBytes), words + part, partBytes);
  bySizeLog2[llvm::countr_zero(infoOf(dtype).bytes())](bytes, array);
}

int64_t bytesOf(const Spare *array) {
  int64_t bytes = PyDataType_ELSIZE(array->descr);
#pragma clang loop vectorize(disable) unroll(disable)
  for (int64_t length : llvm::ArrayRef(array->dimensions, array->nd))
    bytes *= length;
  return bytes;
}

} // namespace

bool keepAsSpare(PyObject *array) {
  auto *spare = reinterpret_cast<Spare *>(array);
  int64_t bytes = bytesOf(spare);
  if (!suitsSpare(spare->nd, bytes) || spare->base || spare->weakreflist || spare->_buffer_info ||
      (spare->flags & NPY_ARRAY_OWNDATA) == 0 || !isBuiltin(spare->descr) ||
      spare->mem_handler != PyDataMem_DefaultHandler)
    return false;
  // Sizes that are no longer wanted would otherwise stay for ever.
  if (spareBytes > tuning::mostSpareBytes)
    freeSpares();
  Spare *&list = spares[spare->nd - 1][bytes - 1];
  spare->base = reinterpret_cast<PyObject *>(std::exchange(list, spare));
  spareBytes += bytes + tuning::spareOverhead;
  return true;
}

PyObject *newArray(DType dtype, unsigned rank, Layout layout, ArrayInit init,
                   const Word *shapeAndFill) {
  llvm::ArrayRef shape(reinterpret_cast<const int64_t *>(shapeAndFill), rank);
  // With a constant rank its loops go away.
  PyObject *array = rank == 1   ? takeSpare(dtype, {shape.data(), 1}, Layout::C)
                    : rank == 2 ? takeSpare(dtype, {shape.data(), 2}, layout)
                    : rank == 3 ? takeSpare(dtype, {shape.data(), 3}, layout)
                                : nullptr;
  if (!array)
    array = construct(dtype, shape, layout, init);
  else if (init == ArrayInit::Zeros)
    std::memset(PyArray_DATA(asArray(array)), 0, bytesOf(reinterpret_cast<Spare *>(array)));
  if (array && init == ArrayInit::Filled)
    fill(asArray(array), dtype, shapeAndFill + rank);
  return array;
}

} // namespace pvjit::numpy
