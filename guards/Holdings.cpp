#include "pvjit/Guards/Holdings.h"

#include "RuntimeTuning.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/PythonCode.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/NumPy/NumPy.h"

#include "llvm/ADT/STLExtras.h"

namespace pvjit {
namespace {

bool isHarmless(PyObject *object, unsigned depthLeft) {
  auto allAre = [&](llvm::ArrayRef<PyObject *> items) {
    return depthLeft > 0 &&
           llvm::all_of(items, [&](PyObject *item) { return isHarmless(item, depthLeft - 1); });
  };
  if (PyTuple_CheckExact(object))
    return allAre({PySequence_Fast_ITEMS(object), size_t(PyTuple_GET_SIZE(object))});
  if (auto *slice = reinterpret_cast<PySliceObject *>(object); PySlice_Check(object))
    return allAre({slice->start, slice->stop, slice->step});
  // A trampoline has its program among its constants.
  if (PyCode_Check(object))
    return !cpython::hasHook(object);
  if (PyType_Check(object))
    return PyType_HasFeature(reinterpret_cast<PyTypeObject *>(object), Py_TPFLAGS_IMMUTABLETYPE);
  if (PyTypeObject *owner = ownerOf(object))
    return PyType_HasFeature(owner, Py_TPFLAGS_IMMUTABLETYPE);
  return object == Py_None || object == Py_NotImplemented || object == pvjitExhausted ||
         PyBool_Check(object) || PyLong_CheckExact(object) || PyFloat_CheckExact(object) ||
         PyComplex_CheckExact(object) || PyUnicode_CheckExact(object) ||
         numpy::scalarType(object) || numpy::dtypeNamedBy(object) || !builtinName(object).empty();
}

PyObject *noteLoss(PyObject *cell, PyObject * /*reference*/) {
  PyCell_Set(cell, Py_True);
  ++pvjitEpoch;
  Py_RETURN_NONE;
}

Ref weakReference(PyObject *object, PyObject *callback) {
  Ref reference = Ref::steal(
      PyType_SUPPORTS_WEAKREFS(Py_TYPE(object)) ? PyWeakref_NewRef(object, callback) : nullptr);
  if (PyErr_Occurred())
    Py_FatalError("pvjit: no memory for a weak reference");
  return reference;
}

} // namespace

bool isHarmless(PyObject *object) { return isHarmless(object, tuning::deepestHarmless); }

WeakPointer::WeakPointer(PyObject *object) : isWeak(!isHarmless(object)) {
  reference = isWeak ? weakReference(object, nullptr) : Ref::borrow(object);
}

PyObject *WeakPointer::get() const {
  if (!isWeak || !reference)
    return reference.get();
  PyObject *object = reinterpret_cast<PyWeakReference *>(reference.get())->wr_object;
  return object == Py_None || Py_REFCNT(object) == 0 ? nullptr : object;
}

void Holdings::add(PyObject *object) {
  if (isHarmless(object))
    return own(object);
  static PyMethodDef definition = {"note_loss", noteLoss, METH_O, nullptr};
  if (!lost) {
    lost = Ref::steal(PyCell_New(nullptr));
    callback = Ref::steal(PyCFunction_New(&definition, lost.get()));
  }
  references.push_back(weakReference(object, callback.get()));
}

Prototype::Prototype(PyObject *model, PyObject *code)
    : function(cpython::functionLike(model, code)) {
  if (!function)
    Py_FatalError("pvjit: no memory for a function");
  PyObject_GC_UnTrack(get());
  Py_DECREF(reinterpret_cast<PyFunctionObject *>(get())->func_globals);
  Py_DECREF(reinterpret_cast<PyFunctionObject *>(get())->func_builtins);
}

Prototype::~Prototype() {
  reinterpret_cast<PyFunctionObject *>(get())->func_globals = Py_NewRef(Py_None);
  reinterpret_cast<PyFunctionObject *>(get())->func_builtins = Py_NewRef(Py_None);
  PyObject_GC_Track(get());
}

} // namespace pvjit
