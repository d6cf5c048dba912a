// What the compiler is told about classes. Each answer rests on what the class has under some
// names, and those become assumptions.
#include "LiveHost.h"

#include "pvjit/Jit/Python/JitFunction.h"
#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/Random/Random.h"

#include <structmember.h>

namespace pvjit {
namespace {

PyObject *asObject(PyTypeObject *type) { return reinterpret_cast<PyObject *>(type); }
bool isMutable(PyTypeObject *type) { return !PyType_HasFeature(type, Py_TPFLAGS_IMMUTABLETYPE); }
bool isFunction(PyObject *object) { return object && PyFunction_Check(object); }
bool hasDict(PyTypeObject *type) {
  return PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT) || type->tp_dictoffset != 0;
}

bool makesNamedTuple(PyObject *function) {
  PyObject *module = PyFunction_Check(function)
                         ? PyDict_GetItemString(PyFunction_GET_GLOBALS(function), "__name__")
                         : nullptr;
  return module && PyUnicode_CheckExact(module) && textOf(module).starts_with("namedtuple_") &&
         PyDict_GetItemString(PyFunction_GET_GLOBALS(function), "_tuple_new");
}

} // namespace

ObjectId LiveHost::builtinClass(llvm::StringRef name) {
  ObjectId &id = builtinClasses[name];
  if (id != 0)
    return id;
  if (name.consume_front("numpy."))
    return id = idOf(
               importModule("numpy").attribute("dtype")(toStr(name.str())).attribute("type").get());
  if (name == "deque")
    return id = idOf(importModule("_collections").attribute("deque").get());
  for (PyTypeObject *type : {&PyBaseObject_Type, &PyBool_Type, &PyLong_Type, &PyFloat_Type,
                             &PyUnicode_Type, &PyTuple_Type, &PyList_Type, &PyDict_Type,
                             &PySet_Type, &PyBytes_Type, &PyByteArray_Type, Py_TYPE(Py_None)})
    if (name == type->tp_name)
      id = idOf(asObject(type));
  return id;
}

bool LiveHost::isMutableClass(ObjectId type) {
  return isMutable(classAt(type)) || classAt(type) == &PyModule_Type;
}

bool LiveHost::assumeClassOf(PyObject *object) {
  return (!isMutable(Py_TYPE(object)) && !PyModule_Check(object)) ||
         assume({Source::Class, object}, "").has_value();
}

bool LiveHost::assumeLacks(PyObject *value, const char *method) {
  return assumeClassOf(value) &&
         member(Py_TYPE(value), method) == std::optional<PyObject *>(nullptr);
}

PyObject *LiveHost::assumeWrapped(PyObject *descriptor, bool isStore) {
  if (!isFunction(cpython::wrappedBy(descriptor, isStore)))
    return nullptr;
  return assume({.kind = Source::Wrapped, .holder = descriptor, .index = isStore ? 1U : 0U}, "")
      .value_or(nullptr);
}

std::optional<PyObject *> LiveHost::member(PyTypeObject *type, PyObject *name) {
  if (!isMutable(type))
    return _PyType_Lookup(type, name);
  idOf(asObject(type));
  return assume({Source::Member, asObject(type), name}, type->tp_name + ("." + textOf(name)));
}

std::optional<PyObject *> LiveHost::member(PyTypeObject *type, const char *name) {
  return member(type, tables.objects[idOfMade(Ref::steal(PyUnicode_InternFromString(name)))]);
}

bool LiveHost::usesSlot(PyTypeObject *type, const char *name, void *function) {
  PyObject *method = member(type, name).value_or(nullptr);
  return method && Py_IS_TYPE(method, &PyWrapperDescr_Type) &&
         reinterpret_cast<PyWrapperDescrObject *>(method)->d_wrapped == function;
}

std::optional<bool> LiveHost::isSubclass(ObjectId type, ObjectId base) {
  if (!PyType_CheckExact(tables.objects[base]) ||
      (isMutable(classAt(type)) &&
       !assume({Source::Ancestry, tables.objects[type], tables.objects[base]},
               classAt(type)->tp_name)))
    return std::nullopt;
  return PyType_IsSubtype(classAt(type), classAt(base)) != 0;
}

std::optional<ObjectId> LiveHost::ownerOf(ObjectId method) {
  PyTypeObject *owner = pvjit::ownerOf(tables.objects[method]);
  return owner ? std::optional(idOf(asObject(owner))) : std::nullopt;
}

std::optional<ObjectId> LiveHost::special(ObjectId type, llvm::StringRef name) {
  std::optional<PyObject *> method = member(classAt(type), name.str().c_str());
  return !method ? NoneId : *method ? std::optional(idOf(*method)) : std::nullopt;
}

Attribute LiveHost::dataDescriptor(PyTypeObject *type, PyObject *descriptor, bool isStore) {
  if (Py_IS_TYPE(descriptor, &PyMemberDescr_Type)) {
    const PyMemberDef *slot = reinterpret_cast<PyMemberDescrObject *>(descriptor)->d_member;
    if (slot->type == T_OBJECT_EX && slot->flags == 0 &&
        PyType_IsSubtype(type, PyDescr_TYPE(descriptor)) != 0)
      return {.kind = Attribute::Stored, .place = slot->offset};
  } else if (Py_IS_TYPE(descriptor, &PyProperty_Type)) {
    if (PyObject *accessor = assumeWrapped(descriptor, isStore))
      return {Attribute::Property, idOf(accessor)};
  } else if (llvm::StringRef(Py_TYPE(descriptor)->tp_name).ends_with("collections._tuplegetter") &&
             !isStore && PyType_FastSubclass(type, Py_TPFLAGS_TUPLE_SUBCLASS)) {
    // It pickles as its class and its arguments, of which the index is the first.
    Ref reduced = Ref::borrow(descriptor).attribute("__reduce__")();
    if (int64_t index =
            reduced ? PyLong_AsLong(PyTuple_GET_ITEM(PyTuple_GET_ITEM(reduced.get(), 1), 0)) : -1;
        index >= 0)
      return {.kind = Attribute::TupleItem, .place = index};
  }
  PyErr_Clear();
  return {};
}

Attribute LiveHost::fromClass(PyTypeObject *type, PyObject *name, bool hasInstance) {
  PyObject *value = _PyType_Lookup(type, name);
  if (value && !Py_TYPE(value)->tp_descr_get) {
    // An enumeration's members are instances of it.
    bool lasts = (isConstant(value) || Py_IS_TYPE(value, type)) &&
                 program.changesOf({Source::Member, asObject(type), name}) == 0;
    return lasts && member(type, name) && assumeLacks(value, "__get__")
               ? Attribute{Attribute::Constant, idOf(value)}
               : Attribute{Attribute::OnClass};
  }
  if (!value || !member(type, name))
    return {};
  if (isFunction(value) || Py_IS_TYPE(value, &PyMethodDescr_Type) ||
      !random::builtinName(value).empty())
    return {hasInstance ? Attribute::Method : Attribute::Constant, idOf(value)};
  bool isStatic = Py_IS_TYPE(value, &PyStaticMethod_Type);
  if (PyObject *function =
          isStatic || Py_IS_TYPE(value, &PyClassMethod_Type) ? assumeWrapped(value) : nullptr;
      isFunction(function))
    return {isStatic ? Attribute::Constant : Attribute::ClassMethod, idOf(function)};
  return {};
}

Attribute LiveHost::instanceAttribute(ObjectId id, ObjectId nameId, bool isStore) {
  PyTypeObject *type = classAt(id);
  PyObject *name = tables.objects[nameId];
  if (isStore
          ? !usesSlot(type, "__setattr__", reinterpret_cast<void *>(PyObject_GenericSetAttr))
          : !usesSlot(type, "__getattribute__", reinterpret_cast<void *>(PyObject_GenericGetAttr)))
    return {};
  PyObject *onClass = _PyType_Lookup(type, name);
  if (onClass && Py_TYPE(onClass)->tp_descr_set)
    return member(type, name) ? dataDescriptor(type, onClass, isStore) : Attribute();
  if (!isStore && onClass && type == random::classOf(RandomSource::Random) &&
      !random::builtinName(onClass).empty()) {
    Attribute method = fromClass(type, name, /*hasInstance=*/true);
    method.needsPlainTwister = true;
    return method;
  }
  PyDictKeysObject *keys = pvjitSharedKeys(type);
  if (hasDict(type) && !keys)
    return {};
  if (int64_t index = keys ? pvjitIndexOfKey(keys, name) : -1; index >= 0)
    return (!onClass || isConstant(onClass)) && member(type, name) &&
                   (!onClass || assumeLacks(onClass, "__set__"))
               ? Attribute{Attribute::Stored, 0, ~index, true}
               : Attribute();
  if (isStore || (keys && !assume({Source::SharedKey, asObject(type), name}, textOf(name))))
    return {};
  Attribute attribute = fromClass(type, name, /*hasInstance=*/true);
  attribute.needsSharedKeys = keys != nullptr;
  return attribute;
}

Attribute LiveHost::classAttribute(ObjectId type, ObjectId name) {
  if (!assumeClassOf(tables.objects[type]))
    return {};
  PyTypeObject *metaclass = Py_TYPE(tables.objects[type]);
  std::optional<PyObject *> inherited = member(metaclass, tables.objects[name]);
  // What the metaclass has comes first only if it can be set, which a function never can.
  if (!usesSlot(metaclass, "__getattribute__", reinterpret_cast<void *>(PyType_Type.tp_getattro)) ||
      !inherited ||
      (*inherited && !isFunction(*inherited) && !Py_IS_TYPE(*inherited, &PyStaticMethod_Type)))
    return {};
  return fromClass(classAt(type), tables.objects[name], /*hasInstance=*/false);
}

std::optional<ObjectId> LiveHost::superMethod(ObjectId type, ObjectId after, ObjectId name) {
  if (!isClass(after) || !isMutableClass(type) ||
      PyType_IsSubtype(classAt(type), &PyType_Type) != 0)
    return std::nullopt;
  Source source{Source::Member, tables.objects[type], tables.objects[name], tables.objects[after]};
  // Looking into the class gives it the tag that the assumption is checked by.
  _PyType_Lookup(classAt(type), source.key);
  PyObject *method = assume(source, "super()." + textOf(source.key)).value_or(nullptr);
  return isFunction(method) ? std::optional(idOf(method)) : std::nullopt;
}

Constructor LiveHost::constructor(ObjectId id) {
  PyTypeObject *type = classAt(id), *metaclass = Py_TYPE(tables.objects[id]);
  if (!isMutable(type) || !assumeClassOf(tables.objects[id]))
    return {};
  if (PyObject *call = member(metaclass, "__call__").value_or(nullptr); isFunction(call))
    return {Constructor::Metaclass, idOf(call)};
  PyObject *make = member(type, "__new__").value_or(nullptr),
           *initialise = member(type, "__init__").value_or(nullptr);
  if (!make || !initialise ||
      !usesSlot(metaclass, "__call__", reinterpret_cast<void *>(PyType_Type.tp_call)))
    return {};
  bool initialises = initialise != member(&PyBaseObject_Type, "__init__");
  if (PyObject *function = Py_IS_TYPE(make, &PyStaticMethod_Type) ? assumeWrapped(make) : nullptr)
    return !initialises && makesNamedTuple(function) &&
                   PyType_FastSubclass(type, Py_TPFLAGS_TUPLE_SUBCLASS)
               ? Constructor{Constructor::NamedTuple, idOf(function)}
               : Constructor();

  std::optional<PyObject *> finaliser = member(type, "__del__");
  if (make != member(&PyBaseObject_Type, "__new__") || !pvjitIsPlainClass(type) ||
      (hasDict(type) && !pvjitSharedKeys(type)) || (initialises && !isFunction(initialise)) ||
      !finaliser || !member(type, "__abstractmethods__") ||
      PyType_HasFeature(type, Py_TPFLAGS_IS_ABSTRACT))
    return {};
  return {Constructor::Plain, initialises ? std::optional(idOf(initialise)) : std::nullopt,
          *finaliser != nullptr};
}

int64_t LiveHost::clearingRank(ObjectId type, int64_t place) {
  if (place < 0)
    return ~place;
  // Slots come first, and a class's own before those of its base.
  auto *owner = reinterpret_cast<PyTypeObject *>(tables.objects[type]);
  while (owner->tp_base->tp_basicsize > place)
    owner = owner->tp_base;
  return place - (int64_t(owner->tp_basicsize) << 32);
}

ObjectId LiveHost::instanceLayout(ObjectId type, llvm::ArrayRef<int64_t> places) {
  for (const auto &[id, layout] : layouts)
    if (layout.first == type && places.equals(layout.second))
      return id;
  Ref layout = Ref::steal(PyTuple_New(Py_ssize_t(places.size()) + 1));
  PyTuple_SET_ITEM(layout.get(), 0, PyLong_FromUnsignedLong(type));
  for (auto [index, place] : llvm::enumerate(places))
    PyTuple_SET_ITEM(layout.get(), index + 1, PyLong_FromLongLong(place));
  ObjectId id = idOfMade(layout);
  layouts[id] = {type, places};
  return id;
}

} // namespace pvjit
