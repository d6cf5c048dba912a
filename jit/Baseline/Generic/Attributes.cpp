// Attributes of instances, classes, modules and `super()`.
#include "Handlers.h"

#include "Baseline/Access.h"
#include "Baseline/Frames.h"

namespace pvjit::baseline::handlers {
namespace {

PyObject *deliver(PyObject **first, const Step &step, PyObject *value) {
  return step.hasResult || !value ? value : storeCallee(first, value, nullptr);
}

PyObject *bind(const Ref &method, PyObject *self) {
  return Py_TYPE(method.get())->tp_descr_get(method.get(), self, asObject(Py_TYPE(self)));
}

struct Inherited {
  PyObject *after, *name, *function;
  uint32_t version;
};

/// Borrowed. Null unless the first class after that one which has the name has a function.
PyObject *inheritedFunction(PyTypeObject *type, PyObject *after, PyObject *name) {
  static Inherited cache[256];
  uint32_t version = cpython::versionOf(type);
  Inherited &known =
      cache[((version * 37) +
             ((std::bit_cast<uintptr_t>(after) ^ std::bit_cast<uintptr_t>(name)) >> 4)) %
            std::size(cache)];
  if (known.version == version && known.after == after && known.name == name)
    return known.function;
  llvm::ArrayRef<PyObject *> order(as<PyTupleObject>(type->tp_mro)->ob_item, Py_SIZE(type->tp_mro));
  order = order.drop_until([&](PyObject *each) { return each == after; });
  if (version == 0 || order.empty() || PyUnicode_CompareWithASCIIString(name, "__class__") == 0)
    return nullptr;
  PyObject *found = nullptr;
  while (!found && !(order = order.drop_front()).empty())
    found = cpython::ownMember(as<PyTypeObject>(order.front()), name);
  bool binds = found && PyType_HasFeature(Py_TYPE(found), Py_TPFLAGS_METHOD_DESCRIPTOR) &&
               PyType_HasFeature(Py_TYPE(found), Py_TPFLAGS_IMMUTABLETYPE);
  // The name is kept, so that no other comes to have its address.
  Py_XSETREF(known.name, retain(name));
  known = {after, name, binds ? found : nullptr, version};
  return known.function;
}

} // namespace

PyObject *getAttribute(PyObject **top, Step &step, PyThreadState *thread) {
  PyObject *owner = top[-1];
  auto [object, found] = peek(owner, step.object);
  if ((found & Method) != 0 && !step.hasResult) {
    bool wantsClass = found != Method && !PyType_Check(owner);
    storeCallee(top - 1, retain(object), wantsClass ? retain(asObject(Py_TYPE(owner))) : owner);
    if (wantsClass)
      release(owner);
    return Py_None;
  }
  // CPython too gives an error the attribute's name until the instruction is warm.
  if (found == Property && cpython::callsPropertiesDirectly && step.hint++ > 0)
    return deliver(top - 1, step, callFunction(top - 1, 1, retain(object), thread, nullptr));
  PyObject *value = found == Plain    ? retain(object)
                    : found == Method ? bind(Ref::borrow(object), owner)
                                      : PyObject_GetAttr(owner, step.object);
  release(owner);
  return deliver(top - 1, step, value);
}

PyObject *setAttribute(PyObject **top, Step &step, PyThreadState *) {
  PyObject *owner = top[-1], *value = step.inputs == 2 ? top[-2] : nullptr;
  PyObject **place = value ? placeToStore(owner, accessOf(Py_TYPE(owner), step.object)) : nullptr;
  if (!place)
    return consume(top, step, outcomeOf(PyObject_SetAttr(owner, step.object, value)));
  releaseOptional(std::exchange(*place, value));
  release(owner);
  return Py_None;
}

PyObject *getSuperAttribute(PyObject **top, Step &step, PyThreadState *thread) {
  PyObject *callee = top[-3], *after = top[-2], *self = top[-1];
  if (callee != asObject(&PySuper_Type))
    return nullptr;
  // A class that is self is looked into, and not its metaclass.
  if (PyObject *function = step.hasResult || PyType_Check(self)
                               ? nullptr
                               : inheritedFunction(Py_TYPE(self), after, step.object)) {
    storeCallee(top - 3, retain(function), self);
    release(callee);
    release(after);
    return Py_None;
  }
  Ref proxy = Ref::steal(PyObject_Vectorcall(callee, top - 2, 2, nullptr));
  PyObject *value = proxy ? PyObject_GetAttr(proxy.get(), step.object) : nullptr;
  proxy = {};
  drop(top, 3);
  return deliver(top - 3, step, value);
}

} // namespace pvjit::baseline::handlers
