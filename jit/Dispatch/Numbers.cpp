#include "Numbers.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <bit>

namespace pvjit {
namespace {

Word widened(Word word, DType dtype) {
  const DTypeInfo &info = infoOf(dtype);
  if (dtype == DType::Float32 || dtype == DType::Complex64)
    return std::bit_cast<Word>(double(std::bit_cast<float>(uint32_t(word))));
  if (info.category == Category::Signed)
    return llvm::SignExtend64(word, info.bits);
  return dtype == DType::Bool ? Word(uint8_t(word) != 0)
                              : word & llvm::maskTrailingOnes<Word>(std::min(info.bits, 64U));
}

bool isInRange(Form form, Word word, const DTypeInfo &info) {
  bool isNegative = form == Form::Int && int64_t(word) < 0;
  if (info.category == Category::Signed)
    return isNegative ? llvm::isIntN(info.bits, int64_t(word)) : llvm::isUIntN(info.bits - 1, word);
  return !isNegative && llvm::isUIntN(info.bits, word);
}

} // namespace

bool hasForm(const ValueType &type) {
  switch (type.kind) {
  case ValueType::Union:
    return llvm::all_of(type.fields, hasForm);
  case ValueType::Int:
    return type.bound.bits <= 64;
  case ValueType::Scalar:
    return isNumeric(type.dtype);
  default:
    return llvm::is_contained(
        {ValueType::None, ValueType::Bool, ValueType::Float, ValueType::Complex}, type.kind);
  }
}

Form normalise(const ValueType &type, Word *words) {
  switch (type.kind) {
  case ValueType::Union: {
    auto held = uint8_t(words[0]);
    const Word *own = words + 1;
    for (const ValueType &earlier : llvm::ArrayRef(type.fields).take_front(held))
      own += earlier.wordCount();
    std::copy_n(own, type.fields[held].wordCount(), words);
    return normalise(type.fields[held], words);
  }
  case ValueType::Scalar:
    for (Word &word : llvm::MutableArrayRef(words, formOf(type.dtype) == Form::Complex ? 2 : 1))
      word = widened(word, type.dtype);
    return formOf(type.dtype);
  case ValueType::Bool:
    words[0] = widened(words[0], DType::Bool);
    return Form::Bool;
  case ValueType::Int:
    return type.bound.fitsIn(int64Bound) ? Form::Int : Form::Unsigned;
  case ValueType::Float:
    return Form::Float;
  case ValueType::Complex:
    return Form::Complex;
  default:
    return Form::None;
  }
}

Form formOf(DType dtype) {
  switch (infoOf(dtype).category) {
  case Category::Bool:
    return Form::Bool;
  case Category::Float:
    return Form::Float;
  case Category::Complex:
    return Form::Complex;
  default:
    return dtype == DType::UInt64 ? Form::Unsigned : Form::Int;
  }
}

ValueType typeOf(Form form) {
  constexpr ValueType::Kind kinds[] = {ValueType::None, ValueType::Bool,  ValueType::Int,
                                       ValueType::Int,  ValueType::Float, ValueType::Complex};
  return {.kind = kinds[unsigned(form)], .bound = {64, form != Form::Unsigned}};
}

bool convert(Form form, DType dtype, Word *words) {
  const DTypeInfo &info = infoOf(dtype);
  if (form == Form::None || form > (info.isInteger() ? Form::Unsigned : formOf(dtype)))
    return false;
  if (info.isInteger())
    return isInRange(form, words[0], info);
  if (dtype != DType::Bool && form < Form::Float)
    words[0] =
        std::bit_cast<Word>(form == Form::Int ? double(int64_t(words[0])) : double(words[0]));
  if (info.category == Category::Complex && form != Form::Complex)
    words[1] = 0;
  return true;
}

Ref boxNumber(Form form, const Word *words) {
  switch (form) {
  case Form::None:
    break;
  case Form::Bool:
    return Ref::borrow(words[0] != 0 ? Py_True : Py_False);
  case Form::Int:
    return Ref::steal(PyLong_FromLongLong(int64_t(words[0])));
  case Form::Unsigned:
    return Ref::steal(PyLong_FromUnsignedLongLong(words[0]));
  case Form::Float:
    return Ref::steal(PyFloat_FromDouble(std::bit_cast<double>(words[0])));
  case Form::Complex:
    return Ref::steal(
        PyComplex_FromDoubles(std::bit_cast<double>(words[0]), std::bit_cast<double>(words[1])));
  }
  return Ref::borrow(Py_None);
}

bool convert(PyObject *object, DType dtype, Word *words) {
  const DTypeInfo &info = infoOf(dtype);
  if (dtype == DType::Bool) {
    words[0] = Word(PyObject_IsTrue(object) > 0);
  } else if (info.category == Category::Float) {
    words[0] = std::bit_cast<Word>(PyFloat_AsDouble(object));
  } else if (info.category == Category::Complex) {
    Py_complex number = PyComplex_AsCComplex(object);
    words[0] = std::bit_cast<Word>(number.real);
    words[1] = std::bit_cast<Word>(number.imag);
  } else if (Ref number = Ref::steal(PyNumber_Index(object))) {
    Form form = formOf(dtype);
    words[0] = form == Form::Int ? Word(PyLong_AsLongLong(number.get()))
                                 : PyLong_AsUnsignedLongLong(number.get());
    if (PyErr_Occurred() || !isInRange(form, words[0], info))
      PyErr_Format(PyExc_OverflowError, "the result does not fit %s", info.name.c_str());
  }
  return !PyErr_Occurred();
}

} // namespace pvjit
