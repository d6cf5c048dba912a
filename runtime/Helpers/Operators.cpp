// Operators, attributes, variables and iteration on objects.
#include "CallSite.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Helpers/Helpers.h"
#include "pvjit/Runtime/NumPy/NumPy.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/Helpers/SpecialMethods.h"

namespace pvjit {
namespace {

PyObject *power(PyObject *base, PyObject *exponent) {
  return PyNumber_Power(base, exponent, Py_None);
}
PyObject *powerInPlace(PyObject *base, PyObject *exponent) {
  return PyNumber_InPlacePower(base, exponent, Py_None);
}

// In the order of BinaryKind and UnaryKind.
const binaryfunc binaryOperators[] = {PyNumber_Add,
                                      PyNumber_And,
                                      PyNumber_FloorDivide,
                                      PyNumber_Lshift,
                                      PyNumber_MatrixMultiply,
                                      PyNumber_Multiply,
                                      PyNumber_Remainder,
                                      PyNumber_Or,
                                      power,
                                      PyNumber_Rshift,
                                      PyNumber_Subtract,
                                      PyNumber_TrueDivide,
                                      PyNumber_Xor};
const binaryfunc inPlaceOperators[] = {PyNumber_InPlaceAdd,
                                       PyNumber_InPlaceAnd,
                                       PyNumber_InPlaceFloorDivide,
                                       PyNumber_InPlaceLshift,
                                       PyNumber_InPlaceMatrixMultiply,
                                       PyNumber_InPlaceMultiply,
                                       PyNumber_InPlaceRemainder,
                                       PyNumber_InPlaceOr,
                                       powerInPlace,
                                       PyNumber_InPlaceRshift,
                                       PyNumber_InPlaceSubtract,
                                       PyNumber_InPlaceTrueDivide,
                                       PyNumber_InPlaceXor};
const unaryfunc unaryOperators[] = {PyNumber_Negative, PyNumber_Positive, PyNumber_Invert,
                                    PyNumber_Absolute};

PyObject *boolUnlessFailed(int status) { return status < 0 ? nullptr : PyBool_FromLong(status); }

PyObject *length(PyObject *object) {
  Py_ssize_t size = PyObject_Length(object);
  return size < 0 ? nullptr : PyLong_FromSsize_t(size);
}

PyObject *getGlobal(const Invocation &in) {
  PyObject *value = PyDict_GetItem(in.function()->func_globals, in[0]);
  value = value ? value : PyDict_GetItem(in.function()->func_builtins, in[0]);
  return value && !cpython::isLazyImport(value) ? Py_NewRef(value) : nullptr;
}

PyObject *deleteGlobal(const Invocation &in) {
  PyObject *globals = in.function()->func_globals;
  return PyDict_GetItem(globals, in[0]) ? noneUnlessFailed(PyDict_DelItem(globals, in[0]))
                                        : nullptr;
}

PyObject *perform(Helper helper, const Invocation &in) {
  switch (helper) {
  case Helper::Unary:
    return unaryOperators[in.detail](in[0]);
  case Helper::Binary:
    return numpy::layoutDependsOnCaller(in[0], in[1]) ? nullptr
                                                      : binaryOperators[in.detail](in[0], in[1]);
  case Helper::InPlace:
    return inPlaceOperators[in.detail](in[0], in[1]);
  case Helper::Compare:
    return PyObject_RichCompare(in[0], in[1], in.detail);
  case Helper::Contains:
    return boolUnlessFailed(PySequence_Contains(in[0], in[1]));
  case Helper::Length:
    return length(in[0]);
  case Helper::GetItem:
    return PyObject_GetItem(in[0], in[1]);
  case Helper::SetItem:
    return noneUnlessFailed(PyObject_SetItem(in[0], in[1], in[2]));
  case Helper::DelItem:
    return noneUnlessFailed(PyObject_DelItem(in[0], in[1]));
  case Helper::GetAttr:
    return PyObject_GetAttr(in[1], in[0]);
  case Helper::SetAttr:
    return noneUnlessFailed(PyObject_SetAttr(in[2], in[0], in[1]));
  case Helper::DelAttr:
    return noneUnlessFailed(PyObject_SetAttr(in[1], in[0], nullptr));
  case Helper::GetGlobal:
    return getGlobal(in);
  case Helper::SetGlobal:
    return noneUnlessFailed(PyDict_SetItem(in.function()->func_globals, in[0], in[1]));
  case Helper::DelGlobal:
    return deleteGlobal(in);
  case Helper::SuperAttr:
    return superAttribute(in);
  case Helper::Tuple:
    return buildTuple(in);
  case Helper::Set:
    return buildSet(in);
  case Helper::Dict:
    return buildDict(in);
  case Helper::Slice:
    return PySlice_New(in[0], in[1], in.inputs.size() > 2 ? in[2] : nullptr);
  case Helper::Join:
    return joinStrings(in);
  case Helper::Format:
    return formatValue(in);
  case Helper::Convert:
    return convertValue(in);
  case Helper::ListExtend:
    return extendList(in);
  case Helper::ListToTuple:
    return PyList_AsTuple(in[0]);
  case Helper::SetAdd:
    return noneUnlessFailed(PySet_Add(in[0], in[1]));
  case Helper::SetUpdate:
    return updateSet(in);
  case Helper::DictUpdate:
    return updateDict(in);
  case Helper::DictMerge:
    return mergeKeywords(in);
  case Helper::Unpack:
    return unpack(in);
  case Helper::UnpackStar:
    return unpackStar(in);
  case Helper::Delegate:
    return delegate(in);
  case Helper::Send:
    return send(in);
  case Helper::Returned:
    return in.activation.returned.release();
  case Helper::Raise:
    return raiseException(in);
  case Helper::Reraise:
    return reraise(in);
  case Helper::MatchException:
    return matchException(in);
  case Helper::EnterWith:
    return enterWith(in);
  case Helper::GetSpecial:
    return getSpecial(in);
  case Helper::MatchClass:
    return matchClass(in);
  case Helper::Finish:
    return finishSpecial(in.code().code.instructions[in.frame().instruction], Ref::borrow(in[0]),
                         in.inputs.drop_front())
        .release();
  case Helper::Step:
    return step(in);
  case Helper::CallInert:
    return PyObject_Vectorcall(in[0], in.inputs.data() + 1, in.inputs.size() - 1, nullptr);
  case Helper::Call:
    return callPositional(in);
  case Helper::CallKeywords:
    return callWithKeywords(in);
  case Helper::CallTaking:
    return callTaking(in);
  case Helper::CallUnpacked:
    return callUnpacked(in);
  case Helper::Function:
    return makeFunction(in);
  case Helper::FunctionAttribute:
    return setFunctionAttribute(in);
  }
  return nullptr;
}

bool isInert(PyObject *object) {
  PyTypeObject *type = Py_TYPE(object);
  return type == &PyUnicode_Type || type == &PyLong_Type || type == &PyFloat_Type ||
         type == &PyBool_Type || object == Py_None;
}

bool isInertOrRowOfThem(PyObject *object) {
  constexpr Py_ssize_t worthLookingAt = 16;
  return isInert(object) ||
         ((PyList_CheckExact(object) || PyTuple_CheckExact(object)) &&
          Py_SIZE(object) <= worthLookingAt &&
          llvm::all_of(llvm::ArrayRef(PySequence_Fast_ITEMS(object), Py_SIZE(object)), isInert));
}

/// Whether it is sure to run no Python code, and so needs no frames.
bool isQuiet(Helper helper, const Invocation &in) {
  using enum Helper;
  switch (helper) {
  case Tuple:
  case ListToTuple:
  case Slice:
  case Join:
  case Function:
  case FunctionAttribute:
  case Returned:
  case MatchException:
  case Reraise:
  case GetGlobal:
  // These two show the frames themselves, if they have to.
  case Send:
  case Step:
    return true;
  case Binary:
  case Compare:
  case Contains:
    return llvm::all_of(in.inputs, isInertOrRowOfThem);
  case InPlace:
  case Format:
  case Convert:
  case Dict:
  case Set:
  case Length:
    return llvm::all_of(in.inputs, isInert);
  case CallInert:
    // The detail is 1 for a method, whose row answers for its receiver.
    return llvm::all_of(in.inputs.drop_front(1 + in.detail), isInertOrRowOfThem);
  default:
    return false;
  }
}

PyObject *invoke(NativeFrame *native, uint32_t site, Helper helper, int32_t detail,
                 PyObject *const *inputs, uint32_t count) {
  Activation &activation = Activation::of(native->context);
  Invocation invocation{activation, native, site, detail, {inputs, count}};
  // Boxing it ran out of memory, unless it is a NULL on the stack.
  if (helper != Helper::Step && llvm::is_contained(invocation.inputs, nullptr))
    return nullptr;
  if (PyObject *result =
          helper == Helper::Compare ? pvjitComparePlainly(inputs[0], inputs[1], detail) : nullptr)
    return result;
  // Native code would not notice the write, so CPython makes it.
  if ((helper == Helper::SetItem || helper == Helper::InPlace) && cpython::isFrameLocals(inputs[0]))
    return nullptr;
  if (isQuiet(helper, invocation))
    pvjitAskForCollection();
  else
    activation.enterPython(native, site, native->words());
  PyObject *result = perform(helper, invocation);
  if (native->isShown == 0 && pvjitWaitingCount == 0)
    return result;
  return activation.finishCall(native, site, result != nullptr, [&] { return Ref::steal(result); })
             ? result
             : nullptr;
}

} // namespace

llvm::ArrayRef<HelperSymbol> objectHelpers() {
  static const HelperSymbol symbols[] = {{"invoke", invoke}};
  return symbols;
}

} // namespace pvjit
