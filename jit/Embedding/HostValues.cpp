#include "HostValues.h"

#include "NumPy/Api.h"

#include "pvjit/Jit/Dispatch/Program.h"

#include "llvm/ADT/DynamicAPInt.h"

namespace pvjit {
namespace {

static_assert(int(Buffer::Element::Complex128) == int(DType::Complex128));

/// A shape or a stride may be large enough to overflow any machine type.
bool staysInside(const Buffer &buffer, std::span<const std::byte> bounds) {
  using Exact = llvm::DynamicAPInt;
  if (llvm::is_contained(buffer.shape, 0))
    return true;
  Exact packed(infoOf(DType(buffer.element)).bytes());
  Exact begin(reinterpret_cast<intptr_t>(buffer.data) - reinterpret_cast<intptr_t>(bounds.data()));
  Exact end = begin + packed;
  for (size_t axis = buffer.shape.size(); axis-- > 0;) {
    Exact reach = (Exact(buffer.shape[axis]) - 1) *
                  (buffer.strides.empty() ? packed : Exact(buffer.strides[axis]));
    (reach < 0 ? begin : end) += reach;
    packed *= buffer.shape[axis];
  }
  return begin >= 0 && end <= int64_t(bounds.size());
}

struct ToPython {
  PyObject *operator()(std::monostate) const { return Py_NewRef(Py_None); }
  PyObject *operator()(bool value) const { return PyBool_FromLong(long(value)); }
  PyObject *operator()(int64_t value) const { return PyLong_FromLongLong(value); }
  PyObject *operator()(double value) const { return PyFloat_FromDouble(value); }
  PyObject *operator()(std::complex<double> value) const {
    return PyComplex_FromDoubles(value.real(), value.imag());
  }
  PyObject *operator()(const std::string &text) const {
    return PyUnicode_FromStringAndSize(text.data(), Py_ssize_t(text.size()));
  }
  PyObject *operator()(const Object &object) const { return Py_NewRef(object.get()); }

  PyObject *operator()(const Tuple &tuple) const {
    Ref made = Ref::steal(PyTuple_New(std::ssize(tuple.items)));
    for (auto [index, item] : llvm::enumerate(tuple.items)) {
      PyObject *object = made ? std::visit(*this, item) : nullptr;
      if (!object)
        return nullptr;
      PyTuple_SET_ITEM(made.get(), index, object);
    }
    return made.release();
  }

  PyObject *operator()(const Buffer &buffer) const {
    if (!loadNumPy())
      return nullptr;
    if (!buffer.strides.empty() && buffer.strides.size() != buffer.shape.size())
      return PyErr_Format(PyExc_ValueError, "a buffer needs one stride for each axis, or none");
    if (!buffer.data && !llvm::is_contained(buffer.shape, 0))
      return PyErr_Format(PyExc_ValueError, "a buffer that is not empty needs data");
    if (llvm::any_of(buffer.shape, [](int64_t length) { return length < 0; }))
      return PyErr_Format(PyExc_ValueError, "a buffer's shape has a negative length");
    if (buffer.bounds && !staysInside(buffer, *buffer.bounds))
      return PyErr_Format(PyExc_ValueError,
                          "a buffer's shape and strides reach outside its span of %zu bytes",
                          buffer.bounds->size());
    return numpy::wrapMemory(DType(buffer.element), buffer.shape,
                             buffer.strides.empty() ? nullptr : buffer.strides.data(), buffer.data,
                             buffer.writable, buffer.owner ? buffer.owner->get() : nullptr)
        .release();
  }
};

Buffer bufferOf(PyObject *array, const ValueType &type) {
  auto *own = numpy::asArray(array);
  Buffer buffer{.data = PyArray_DATA(own),
                .element = Buffer::Element(type.dtype),
                .shape = {PyArray_DIMS(own), PyArray_DIMS(own) + type.rank},
                .writable = type.writable,
                .owner = Object(array)};
  if (!PyArray_IS_C_CONTIGUOUS(own))
    buffer.strides = {PyArray_STRIDES(own), PyArray_STRIDES(own) + type.rank};
  return buffer;
}

void addTraceback(Error &error, const Ref &exception) {
  Ref innermost = Ref::steal(PyException_GetTraceback(exception.get()));
  for (Ref next = innermost; next && next.get() != Py_None; next = next.attribute("tb_next"))
    innermost = next;
  if (Ref line = innermost.attribute("tb_lineno"); line && PyLong_Check(line.get())) {
    error.line = int(PyLong_AsLong(line.get()));
    error.file =
        textOf(innermost.attribute("tb_frame").attribute("f_code").attribute("co_filename").get());
  }
  if (Ref text = toStr("").attribute("join")(
          importModule("traceback").attribute("format_exception")(exception)))
    error.traceback = textOf(text.get());
  PyErr_Clear();
}

} // namespace

bool loadNumPy() {
  if (numpy::isLoaded() || (importModule("numpy") && numpy::isLoaded()))
    return true;
  PyErr_Format(PyExc_ImportError, "passing a buffer needs NumPy 2");
  return false;
}

Error takeError() {
  Ref exception = cpython::takeException();
  Error error{.type = textOf(Ref::steal(PyType_GetName(Py_TYPE(exception.get()))).get()),
              .message = textOf(exception.get())};
  if (PyErr_GivenExceptionMatches(exception.get(), guardErrorClass()) != 0) {
    error.kind = Error::Kind::Guard;
    error.guard = guardRecordOf(exception.get());
  } else if (PyErr_GivenExceptionMatches(exception.get(), compileErrorClass()) != 0) {
    error.kind = Error::Kind::Compile;
  }
  addTraceback(error, exception);
  return error;
}

Ref toPython(const Value &value) { return Ref::steal(std::visit(ToPython(), value)); }

Value fromPython(PyObject *object, unsigned depth) {
  // So that a tuple that is nested without end cannot use up the stack.
  constexpr unsigned deepest = 64;
  if (PyTuple_CheckExact(object) && depth < deepest) {
    Tuple tuple;
    for (PyObject *item : llvm::ArrayRef(PySequence_Fast_ITEMS(object), PyTuple_GET_SIZE(object)))
      tuple.items.push_back(fromPython(item, depth + 1));
    return tuple;
  }
  if (std::optional<ValueType> type = numpy::arrayType(object); type && isNumeric(type->dtype))
    return bufferOf(object, *type);
  std::optional<DType> dtype = numpy::scalarType(object);
  Ref item = dtype && isNumeric(*dtype) ? Ref::borrow(object).attribute("item")() : Ref();
  PyObject *plain = item ? item.get() : object;
  int overflow = 0;
  Py_ssize_t size = 0;
  if (plain == Py_None)
    return {};
  if (PyBool_Check(plain))
    return plain == Py_True;
  if (int64_t value = PyLong_CheckExact(plain) ? PyLong_AsLongLongAndOverflow(plain, &overflow) : 0;
      PyLong_CheckExact(plain) && overflow == 0)
    return value;
  if (PyFloat_CheckExact(plain))
    return PyFloat_AS_DOUBLE(plain);
  if (PyComplex_CheckExact(plain))
    return std::complex(PyComplex_RealAsDouble(plain), PyComplex_ImagAsDouble(plain));
  if (const char *text =
          PyUnicode_CheckExact(plain) ? PyUnicode_AsUTF8AndSize(plain, &size) : nullptr)
    return std::string(text, size);
  PyErr_Clear();
  return Object(object);
}

} // namespace pvjit
