// NumPy's descriptors, to and from DType.
#include "Api.h"

#include "llvm/ADT/STLExtras.h"

namespace pvjit::numpy {
namespace {

PyArray_DatetimeMetaData &unitOf(PyArray_Descr *descriptor) {
  return reinterpret_cast<PyArray_DatetimeDTypeMetaData *>(PyDataType_C_METADATA(descriptor))->meta;
}

PyArray_Descr *descriptorOfField(PyObject *entry) {
  return reinterpret_cast<PyArray_Descr *>(PyTuple_GET_ITEM(entry, 0));
}

std::optional<DType> describeRecord(PyArray_Descr *descriptor) {
  constexpr npy_intp largestRecord = 1 << 20;
  if (PyDataType_REFCHK(descriptor) || PyDataType_ELSIZE(descriptor) == 0 ||
      PyDataType_ELSIZE(descriptor) > largestRecord)
    return std::nullopt;
  std::vector<RecordField> fields;
  PyObject *name = nullptr, *entry = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(PyDataType_FIELDS(descriptor), &at, &name, &entry) != 0;) {
    PyArray_Descr *field = descriptorOfField(entry);
    std::optional<DType> dtype = PyDataType_HASFIELDS(field) ? std::nullopt : dtypeOf(field);
    if (dtype && PyUnicode_CheckExact(name) && PyUnicode_IS_ASCII(name))
      fields.push_back({textOf(name), *dtype, unsigned(PyLong_AsLong(PyTuple_GET_ITEM(entry, 1)))});
  }
  return recordDType(PyDataType_ELSIZE(descriptor), std::move(fields));
}

/// Every entry guard asks, so the last few answers are kept. Renaming the fields replaces their
/// dict.
std::optional<DType> dtypeOfRecord(PyArray_Descr *descriptor) {
  struct Answer {
    PyObject *fields;
    npy_intp bytes;
    std::optional<DType> dtype;
  };
  static std::array<Answer, 8> answers;
  static unsigned oldest = 0;
  for (const Answer &answer : answers)
    if (answer.fields == PyDataType_FIELDS(descriptor) &&
        answer.bytes == PyDataType_ELSIZE(descriptor))
      return answer.dtype;
  std::optional<DType> dtype = describeRecord(descriptor);
  // Only descriptors that are wholly plain may be kept alive unnoticed.
  if (dtype && std::ssize(infoOf(*dtype).fields) == PyDict_GET_SIZE(PyDataType_FIELDS(descriptor)))
    Py_XDECREF(
        std::exchange(answers[oldest++ % answers.size()], {Py_NewRef(PyDataType_FIELDS(descriptor)),
                                                           PyDataType_ELSIZE(descriptor), dtype})
            .fields);
  return dtype;
}

} // namespace

std::optional<DType> dtypeOfTime(bool isDate, PyArray_DatetimeMetaData unit) {
  if (unit.num != 1 || unsigned(unit.base) >= std::size(timeUnits))
    return std::nullopt;
  return timeDType(isDate ? Category::DateTime : Category::TimeDelta, unit.base);
}

std::optional<DType> dtypeOf(PyArray_Descr *descriptor) {
  int number = descriptor->type_num;
  if (!PyArray_ISNBO(descriptor->byteorder) || PyDataType_METADATA(descriptor))
    return std::nullopt;
  if (PyDataType_HASFIELDS(descriptor))
    return descriptor->typeobj == &PyVoidArrType_Type ? dtypeOfRecord(descriptor) : std::nullopt;
  if (PyTypeNum_ISDATETIME(number))
    return dtypeOfTime(number == NPY_DATETIME, unitOf(descriptor));
  if (PyTypeNum_ISSTRING(number))
    return textDType(number == NPY_UNICODE ? Category::Unicode : Category::Bytes,
                     PyDataType_ELSIZE(descriptor));
  const auto *found = llvm::find(typeNumbers, number);
  return found == typeNumbers.end() ? std::nullopt
                                    : std::optional(DType(found - typeNumbers.begin()));
}

PyArray_Descr *newDescriptor(DType dtype) {
  if (isNumeric(dtype))
    return PyArray_DescrFromType(typeNumbers[unsigned(dtype)]);
  const DTypeInfo &info = infoOf(dtype);
  if (info.category == Category::Unaligned)
    return newDescriptor(info.element);
  PyArray_Descr *descriptor =
      PyArray_DescrNewFromType(info.category == Category::DateTime    ? NPY_DATETIME
                               : info.category == Category::TimeDelta ? NPY_TIMEDELTA
                               : info.category == Category::Unicode   ? NPY_UNICODE
                                                                      : NPY_STRING);
  if (descriptor && info.isText())
    PyDataType_SET_ELSIZE(descriptor, info.bytes());
  else if (descriptor)
    unitOf(descriptor) = {NPY_DATETIMEUNIT(info.unit), 1};
  return descriptor;
}

PyArray_Descr *newDescriptorOfView(DType dtype, PyArray_Descr *parent) {
  if (isNumeric(dtype) || (infoOf(dtype).category != Category::Record && dtypeOf(parent) != dtype))
    return newDescriptor(dtype);
  Py_INCREF(parent);
  return parent;
}

std::optional<DType> dtypeNamedBy(PyObject *object) {
  // Any other object could give another dtype each time that it is asked.
  if (!isLoaded() ||
      !(PyUnicode_CheckExact(object) || PyArray_DescrCheck(object) ||
        (PyType_Check(object) &&
         !PyType_HasFeature(reinterpret_cast<PyTypeObject *>(object), Py_TPFLAGS_HEAPTYPE))))
    return std::nullopt;
  PyArray_Descr *descriptor = nullptr;
  if (PyArray_DescrConverter(object, &descriptor) != NPY_SUCCEED) {
    PyErr_Clear();
    return std::nullopt;
  }
  Ref owner = Ref::steal(descriptor);
  return PyTypeNum_ISNUMBER(descriptor->type_num) ? dtypeOf(descriptor) : std::nullopt;
}

Ref dtypeObject(DType dtype) { return Ref::steal(newDescriptor(dtype)); }

} // namespace pvjit::numpy
