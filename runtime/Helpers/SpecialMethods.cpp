#include "pvjit/Runtime/Helpers/SpecialMethods.h"

#include "pvjit/ABI/ValueType.h"

#include <fmt/format.h>

namespace pvjit {
namespace {

using bytecode::Op;

bool isDeclined(const Ref &result) { return result.get() == Py_NotImplemented; }

PyObject *lookUp(PyObject *object, const char *prefix, BinaryKind kind) {
  Ref name = Ref::steal(
      PyUnicode_InternFromString(fmt::format("__{}{}__", prefix, spellingOf(kind).first).c_str()));
  return name ? _PyType_Lookup(Py_TYPE(object), name.get()) : nullptr;
}

Ref callMethod(PyObject *object, const char *prefix, BinaryKind kind, PyObject *other) {
  Ref method = Ref::borrow(lookUp(object, prefix, kind));
  if (!method)
    return Ref::borrow(Py_NotImplemented);
  if (descrgetfunc bind = Py_TYPE(method.get())->tp_descr_get)
    method = Ref::steal(bind(method.get(), object, reinterpret_cast<PyObject *>(Py_TYPE(object))));
  return method(Ref::borrow(other));
}

/// The left operand's method has declined, or the right one's if the left is a number.
Ref finishBinary(BinaryKind kind, bool inPlace, PyObject *lhs, PyObject *rhs) {
  Ref result = Ref::borrow(Py_NotImplemented);
  if (inPlace && lookUp(lhs, "i", kind))
    result = callMethod(lhs, "", kind, rhs);
  bool isReflected = PyLong_CheckExact(lhs) || PyFloat_CheckExact(lhs);
  if (isDeclined(result) && !isReflected && Py_TYPE(lhs) != Py_TYPE(rhs)) {
    if (kind == BinaryKind::Mul && Py_TYPE(rhs)->tp_as_sequence &&
        Py_TYPE(rhs)->tp_as_sequence->sq_repeat && !PyIndex_Check(lhs))
      return Ref::steal(PyErr_Format(PyExc_TypeError,
                                     "can't multiply sequence by non-int of type '%.200s'",
                                     Py_TYPE(lhs)->tp_name));
    result = callMethod(rhs, "r", kind, lhs);
  }
  if (!isDeclined(result))
    return result;
  return Ref::steal(PyErr_Format(PyExc_TypeError,
                                 "unsupported operand type(s) for %s%s: '%.100s' and '%.100s'",
                                 spellingOf(kind).second,
                                 inPlace                   ? "="
                                 : kind == BinaryKind::Pow ? " or pow()"
                                                           : "",
                                 Py_TYPE(lhs)->tp_name, Py_TYPE(rhs)->tp_name));
}

Ref finishComparison(Comparison kind, PyObject *lhs, PyObject *rhs) {
  constexpr int mirrored[] = {Py_GT, Py_GE, Py_EQ, Py_NE, Py_LT, Py_LE};
  richcmpfunc compare = Py_TYPE(rhs)->tp_richcompare;
  Ref result =
      compare ? Ref::steal(compare(rhs, lhs, mirrored[int(kind)])) : Ref::borrow(Py_NotImplemented);
  if (!isDeclined(result))
    return result;
  if (kind == Comparison::Eq || kind == Comparison::Ne)
    return Ref::steal(PyBool_FromLong((lhs == rhs) == (kind == Comparison::Eq)));
  return Ref::steal(
      PyErr_Format(PyExc_TypeError, "'%s' not supported between instances of '%.100s' and '%.100s'",
                   spellingOf(kind).second, Py_TYPE(lhs)->tp_name, Py_TYPE(rhs)->tp_name));
}

} // namespace

unsigned operandsOfSpecial(const bytecode::Instruction &instruction) {
  switch (instruction.op) {
  case Op::SetItem:
    return 3;
  case Op::Unary:
  case Op::GetAttr:
  case Op::Call:
  case Op::CallUnpacked:
    return 1;
  default:
    return 2;
  }
}

Ref finishSpecial(const bytecode::Instruction &instruction, Ref result,
                  llvm::ArrayRef<PyObject *> operands) {
  Op op = instruction.op;
  if (op == Op::Call || op == Op::CallUnpacked)
    return result.get() == Py_None
               ? Ref::borrow(operands[0])
               : Ref::steal(PyErr_Format(PyExc_TypeError,
                                         "__init__() should return None, not '%.200s'",
                                         Py_TYPE(result.get())->tp_name));
  if (isDeclined(result) && (op == Op::Binary || op == Op::InPlace))
    return finishBinary(BinaryKind(instruction.argument), op == Op::InPlace, operands[0],
                        operands[1]);
  if (isDeclined(result) && op == Op::Compare)
    return finishComparison(Comparison(instruction.argument), operands[0], operands[1]);
  return result;
}

} // namespace pvjit
