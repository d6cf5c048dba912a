// Operators, attributes, variables and iteration on objects.
#include "Invocation.h"

#include "pvjit/Runtime/Helpers.h"
#include "pvjit/Runtime/NumPy.h"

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
  return Py_XNewRef(value ? value : PyDict_GetItem(in.function()->func_builtins, in[0]));
}

PyObject *deleteGlobal(const Invocation &in) {
  PyObject *globals = in.function()->func_globals;
  return PyDict_GetItem(globals, in[0]) ? noneUnlessFailed(PyDict_DelItem(globals, in[0]))
                                        : nullptr;
}

PyObject *next(const Invocation &in) {
  PyObject *item = PyIter_Next(in[0]);
  return item || PyErr_Occurred() ? item : Py_NewRef(in.activation.tables.objects[ExhaustedId]);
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
  case Helper::Truth:
    return boolUnlessFailed(PyObject_IsTrue(in[0]));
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
  case Helper::NewCell:
    return PyCell_New(in.inputs.empty() ? nullptr : in[0]);
  case Helper::FreeCell:
    return Py_NewRef(PyTuple_GET_ITEM(in.function()->func_closure, in.detail));
  case Helper::GetCell:
    return PyCell_Get(in[0]);
  case Helper::SetCell:
    return noneUnlessFailed(PyCell_Set(in[0], in[1]));
  case Helper::Tuple:
    return buildTuple(in);
  case Helper::List:
    return buildList(in);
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
  case Helper::ListAppend:
    return noneUnlessFailed(PyList_Append(in[0], in[1]));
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
  case Helper::Iter:
    return PyObject_GetIter(in[0]);
  case Helper::Next:
    return next(in);
  case Helper::Call:
    return callPositional(in);
  case Helper::CallKeywords:
    return callWithKeywords(in);
  case Helper::CallUnpacked:
    return callUnpacked(in);
  case Helper::Function:
    return makeFunction(in);
  case Helper::FunctionAttribute:
    return setFunctionAttribute(in);
  }
  return nullptr;
}

PyObject *invoke(NativeContext *context, uint32_t siteIndex, Helper helper, int32_t detail,
                 PyObject *const *inputs, uint32_t count) {
  auto &activation = *static_cast<Activation *>(context);
  const Site &site = activation.tables.sites[siteIndex];
  Invocation invocation{activation, site, detail, {inputs, count}};
  // Boxing it ran out of memory.
  if (llvm::is_contained(invocation.inputs, nullptr))
    return nullptr;
  activation.showFrames(site);
  return perform(helper, invocation);
}

} // namespace

llvm::ArrayRef<HelperSymbol> objectHelpers() {
  static const HelperSymbol symbols[] = {{"invoke", invoke}};
  return symbols;
}

} // namespace pvjit
