#include "Access.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Helpers/Primitives.h"

#include <structmember.h>

namespace pvjit::baseline {

Access accessCache[accessCacheSize];

namespace {

const Access opaque;

PyObject *lookUp(PyTypeObject *type, PyObject *name) { return _PyType_Lookup(type, name); }

/// Whether the class gets attributes as `usual` does, but for a `__getattr__`.
bool getsAs(PyTypeObject *type, getattrofunc usual, Access &access) {
  static PyObject *const getAttribute = PyUnicode_InternFromString("__getattribute__"),
                         *const getAttr = PyUnicode_InternFromString("__getattr__");
  if (type->tp_getattro == usual)
    return true;
  PyObject *method = lookUp(type, getAttribute);
  access.hasFallback = true;
  return PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) && lookUp(type, getAttr) && method &&
         Py_IS_TYPE(method, &PyWrapperDescr_Type) &&
         as<PyWrapperDescrObject>(method)->d_wrapped == reinterpret_cast<void *>(usual);
}

bool isMutable(PyTypeObject *type) { return !PyType_HasFeature(type, Py_TPFLAGS_IMMUTABLETYPE); }

void setObject(Access &access, Access::Kind kind, PyObject *object) {
  access.kind = kind;
  access.object = object;
  access.isPythonFunction = PyFunction_Check(object);
}

void describeMember(Access &access, PyTypeObject *type, PyObject *member) {
  PyTypeObject *itsClass = Py_TYPE(member);
  PyObject *wrapped = cpython::wrappedBy(member, /*isStore=*/false);
  access.mayChange = isMutable(itsClass);
  setObject(access,
            !itsClass->tp_descr_get  ? (itsClass->tp_descr_set ? Access::Opaque : Access::Value)
            : itsClass->tp_descr_set ? Access::DataDescriptor
            : PyType_HasFeature(itsClass, Py_TPFLAGS_METHOD_DESCRIPTOR) && !access.mayChange
                ? Access::Function
                : Access::Descriptor,
            member);
  if (itsClass == &PyMemberDescr_Type) {
    const PyMemberDef *slot = as<PyMemberDescrObject>(member)->d_member;
    if (slot->type != T_OBJECT_EX || slot->flags != 0 || slot->offset > INT16_MAX ||
        PyType_IsSubtype(type, PyDescr_TYPE(member)) == 0)
      return;
    access.kind = Access::Member;
    access.offset = int16_t(slot->offset);
  } else if (wrapped && PyFunction_Check(wrapped) && itsClass == &PyProperty_Type) {
    // A property can be given another function by its `__init__`, so that is read each time.
    access.kind = access.hasFallback ? Access::DataDescriptor : Access::Getter;
  } else if (wrapped && PyFunction_Check(wrapped) && itsClass == &PyClassMethod_Type) {
    access.kind = Access::ClassMethod;
  } else if (itsClass == &PyStaticMethod_Type) {
    access.kind = Access::StaticMethod;
  } else if (llvm::StringRef(itsClass->tp_name).ends_with("collections._tuplegetter") &&
             !access.mayChange && PyType_FastSubclass(type, Py_TPFLAGS_TUPLE_SUBCLASS) &&
             cpython::fieldAt<size_t>(member, sizeof(PyObject)) <= INT16_MAX) {
    access.kind = Access::TupleItem;
    access.offset = cpython::fieldAt<int16_t>(member, sizeof(PyObject));
  }
}

bool describeStorage(Access &access, PyTypeObject *type) {
  bool isManaged = PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT);
  if (!isManaged && (type->tp_dictoffset < 0 || type->tp_dictoffset > INT16_MAX))
    return false;
  access.offset = int16_t(isManaged ? cpython::at::managedDict : type->tp_dictoffset);
  access.keys = cpython::sharedKeysOf(type);
  access.storage = access.keys          ? Access::Shared
                   : access.offset != 0 ? Access::InDict
                                        : Access::Nowhere;
  if (!access.keys)
    return true;
  access.index = int8_t(pvjitIndexOfKey(access.keys, access.name));
  access.keyCount = uint8_t(access.keys->dk_nentries);
  access.valuesOffset = uint8_t(type->tp_basicsize);
  return !cpython::embedsValues || type->tp_basicsize <= UINT8_MAX;
}

Access &neighbourOf(const Access &place) { return accessCache[(&place - accessCache) ^ 1]; }

const Access &remember(const Access &access, uint32_t version) {
  Access &place = cachedAccess(version, access.name);
  // The name is kept, so that no other comes to have its address.
  Py_INCREF(access.name);
  Py_XDECREF(std::exchange(neighbourOf(place), place).name);
  return place = access;
}

template <typename Index>
[[gnu::always_inline]] Py_ssize_t indexOf(PyDictKeysObject *keys, PyObject *name) {
  const auto *indices = reinterpret_cast<const Index *>(keys->dk_indices);
  size_t mask = (size_t(1) << keys->dk_log2_size) - 1, hash = as<PyASCIIObject>(name)->hash;
  for (size_t bucket = hash & mask, perturbation = hash;;
       perturbation >>= 5, bucket = ((bucket * 5) + perturbation + 1) & mask) {
    Py_ssize_t index = indices[bucket]; // NOLINT(bugprone-signed-char-misuse)
    if (index == DKIX_EMPTY)
      return -1;
    PyObject *key = index < 0 ? nullptr : DK_UNICODE_ENTRIES(keys)[index].me_key;
    if (key == name ||
        (key && size_t(as<PyASCIIObject>(key)->hash) == hash && PyUnicode_Compare(key, name) == 0))
      return index;
  }
}

/// The instance's own value, or null. `isSure` is cleared if looking might run Python code.
[[gnu::always_inline]] inline PyObject *ownValue(PyObject *owner, const Access &access,
                                                 bool &isSure) {
  if (access.storage == Access::Nowhere)
    return nullptr;
  if (PyDictValues *values = access.keys ? cpython::sharedValuesOf(owner) : nullptr)
    return access.index < 0 ? nullptr : values->values[access.index];
  PyObject *dict = cpython::fieldAt(owner, access.offset);
  isSure = !dict || hasOnlyStrings(dict);
  PyObject **place = dict && isSure ? findString(as<PyDictObject>(dict), access.name) : nullptr;
  return place ? *place : nullptr;
}

bool isStillValue(const Access &access) {
  return !access.mayChange || !Py_TYPE(access.object)->tp_descr_get;
}

Peeked boundToClass(const Access &access) {
  PyObject *function = cpython::fieldAt(access.object, sizeof(PyObject));
  return function && PyFunction_Check(function) ? Peeked{function, Method | Computed} : Peeked();
}

Peeked unwrapped(const Access &access) {
  PyObject *callable = cpython::fieldAt(access.object, sizeof(PyObject));
  return callable ? Peeked{callable, Plain} : Peeked();
}

[[gnu::noinline]] Peeked peekIntoOther(PyObject *owner, PyObject *name) {
  if (PyModule_CheckExact(owner)) {
    PyObject *dict = as<PyModuleObject>(owner)->md_dict;
    PyObject **place = dict && hasOnlyStrings(dict) && !lookUp(&PyModule_Type, name)
                           ? findString(as<PyDictObject>(dict), name)
                           : nullptr;
    return place && *place && !pvjitIsLazyImport(*place) ? Peeked{*place, Plain} : Peeked();
  }
  const Access &access =
      PyType_Check(owner) ? accessOfClass(as<PyTypeObject>(owner), name) : opaque;
  return access.kind == Access::ClassMethod                     ? boundToClass(access)
         : access.kind == Access::StaticMethod                  ? unwrapped(access)
         : access.kind == Access::Value && isStillValue(access) ? Peeked{access.object, Plain}
                                                                : Peeked();
}

struct Verdict {
  uint32_t objectVersion, classVersion, metaclassVersion;
  int32_t answer;
};
Verdict verdicts[4096];

[[gnu::noinline]] int64_t findVerdict(PyTypeObject *type, PyTypeObject *wanted, Verdict &place) {
  static PyObject *const check = PyUnicode_InternFromString("__instancecheck__"),
                         *const claim = PyUnicode_InternFromString("__class__");
  Access ignored;
  int answer = PyType_IsSubtype(type, wanted);
  // An object may claim to be of another class.
  if (lookUp(Py_TYPE(wanted), check) != lookUp(&PyType_Type, check) ||
      (answer == 0 && (lookUp(type, claim) != lookUp(&PyBaseObject_Type, claim) ||
                       !(getsAs(type, PyObject_GenericGetAttr, ignored) ||
                         type->tp_getattro == PyType_Type.tp_getattro))))
    answer = -1;
  // Looking into a class gives it a version.
  lookUp(type, check);
  lookUp(wanted, check);
  Verdict found{cpython::versionOf(type), cpython::versionOf(wanted),
                cpython::versionOf(Py_TYPE(wanted)), answer};
  if (found.objectVersion != 0 && found.classVersion != 0 && found.metaclassVersion != 0)
    place = found;
  return answer;
}

[[gnu::always_inline]] inline int64_t isInstanceOfClass(PyTypeObject *type, PyTypeObject *wanted) {
  if (type == wanted)
    return 1;
  Verdict &known =
      verdicts[(type->tp_version_tag * 41 + wanted->tp_version_tag) % std::size(verdicts)];
  return known.objectVersion == type->tp_version_tag &&
                 known.classVersion == wanted->tp_version_tag &&
                 known.metaclassVersion == Py_TYPE(wanted)->tp_version_tag &&
                 known.classVersion != 0
             ? known.answer
             : findVerdict(type, wanted, known);
}

} // namespace

const Access &findAccess(PyTypeObject *type, PyObject *name) {
  if (const Access &known = neighbourOf(cachedAccess(type->tp_version_tag, name));
      isFor(known, type, name))
    return known;
  if (!PyUnicode_CheckExact(name) || as<PyASCIIObject>(name)->hash == -1)
    return opaque;
  PyObject *member = lookUp(type, name);
  Access access{.name = name, .version = cpython::versionOf(type)};
  if (access.version == 0)
    return opaque;
  if (getsAs(type, PyObject_GenericGetAttr, access) && describeStorage(access, type)) {
    access.kind = Access::Missing;
    if (member)
      describeMember(access, type, member);
    access.isSettable = type->tp_setattro == PyObject_GenericSetAttr && !access.mayChange &&
                        access.kind != Access::Opaque && access.kind <= Access::Member;
  } else if (member && PyFunction_Check(member)) {
    // A special method is looked up in the same way in every class.
    setObject(access, Access::Opaque, member);
  }
  return remember(access, access.version);
}

const Access &accessOfClass(PyTypeObject *type, PyObject *name) {
  PyTypeObject *metaclass = Py_TYPE(type);
  // Apart from the entry for its instances.
  auto keyOf = [](uint32_t version) { return version + 1000; };
  const Access &first = cachedAccess(keyOf(type->tp_version_tag), name);
  for (const Access *known : {&first, &std::as_const(neighbourOf(first))})
    if (known->name == name && known->ownVersion == type->tp_version_tag &&
        known->ownVersion != 0 && known->version == metaclass->tp_version_tag)
      return *known;
  if (!PyUnicode_CheckExact(name))
    return opaque;
  PyObject *inherited = lookUp(metaclass, name), *member = lookUp(type, name);
  Access access{.name = name,
                .version = cpython::versionOf(metaclass),
                .ownVersion = cpython::versionOf(type)};
  if (access.version == 0 || access.ownVersion == 0)
    return opaque;
  if (member && getsAs(metaclass, PyType_Type.tp_getattro, access) &&
      (!inherited || (!isMutable(Py_TYPE(inherited)) && !Py_TYPE(inherited)->tp_descr_set))) {
    describeMember(access, type, member);
    // A function that is found on its class is not bound.
    access.kind = PyFunction_Check(member) ? Access::Value
                  : llvm::is_contained({Access::Value, Access::ClassMethod, Access::StaticMethod},
                                       access.kind)
                      ? access.kind
                      : Access::Opaque;
  }
  return remember(access, keyOf(access.ownVersion));
}

PyObject **findString(PyDictObject *dict, PyObject *name) {
  PyDictKeysObject *keys = dict->ma_keys;
  Py_ssize_t index = keys->dk_log2_size < 8    ? indexOf<int8_t>(keys, name)
                     : keys->dk_log2_size < 16 ? indexOf<int16_t>(keys, name)
                     : keys->dk_log2_size < 32 ? indexOf<int32_t>(keys, name)
                                               : indexOf<int64_t>(keys, name);
  return index < 0         ? nullptr
         : dict->ma_values ? &dict->ma_values->values[index]
                           : &DK_UNICODE_ENTRIES(keys)[index].me_value;
}

Peeked peek(PyObject *owner, PyObject *name) {
  const Access &access = accessOf(Py_TYPE(owner), name);
  if (access.kind == Access::Member) {
    PyObject *value = cpython::fieldAt(owner, access.offset);
    return value ? Peeked{value, Plain} : Peeked();
  }
  if (access.kind == Access::TupleItem && access.offset < Py_SIZE(owner))
    return {PyTuple_GET_ITEM(owner, access.offset), Plain};
  if (access.kind == Access::Opaque)
    return peekIntoOther(owner, name);
  if (access.kind > Access::Member) {
    PyObject *getter =
        access.kind == Access::Getter ? cpython::fieldAt(access.object, sizeof(PyObject)) : nullptr;
    return getter && PyFunction_Check(getter) ? Peeked{getter, Property} : Peeked();
  }
  // The value's class may since have become a descriptor that comes first.
  bool isSure = !access.mayChange || !Py_TYPE(access.object)->tp_descr_set;
  if (PyObject *value = isSure ? ownValue(owner, access, isSure) : nullptr)
    return {value, Plain};
  return !isSure                                                 ? Peeked()
         : access.kind == Access::Function                       ? Peeked{access.object, Method}
         : access.kind == Access::Value && isStillValue(access)  ? Peeked{access.object, Plain}
         : access.kind == Access::ClassMethod                    ? boundToClass(access)
         : access.kind == Access::StaticMethod                   ? unwrapped(access)
         : access.kind == Access::Missing && !access.hasFallback ? Peeked{nullptr, 0}
                                                                 : Peeked();
}

DictEntry entryOf(PyObject *dict, PyObject *name) {
  auto *own = as<PyDictObject>(dict);
  PyObject **place = hasOnlyStrings(dict) ? findString(own, name) : nullptr;
  if (!place || !*place)
    return {};
  PyDictUnicodeEntry *entries = DK_UNICODE_ENTRIES(own->ma_keys);
  ptrdiff_t index =
      own->ma_values ? place - own->ma_values->values : (place - &entries->me_value) / 2;
  ptrdiff_t offset =
      reinterpret_cast<char *>(entries + index) - reinterpret_cast<char *>(own->ma_keys);
  if (entries[index].me_key != name || offset > INT32_MAX / 2)
    return {};
  return {cpython::fieldAt<uint16_t>(own->ma_keys, cpython::at::keysShape),
          own->ma_values != nullptr, int32_t(offset), int32_t(index)};
}

llvm::SmallVector<size_t, 4> bucketsFor(PyObject *name, size_t bucketCount, size_t count) {
  size_t perturbation = as<PyASCIIObject>(name)->hash;
  llvm::SmallVector<size_t, 4> buckets = {perturbation % bucketCount};
  while (buckets.size() < count)
    buckets.push_back(((buckets.back() * 5) + (perturbation >>= 5) + 1) % bucketCount);
  return buckets;
}

DictEntry absenceOf(PyObject *dict, PyObject *name) {
  constexpr size_t mostBuckets = 4;
  PyDictKeysObject *keys = as<PyDictObject>(dict)->ma_keys;
  // Only the smaller tables have a byte for each bucket.
  if (!hasOnlyStrings(dict) || keys->dk_log2_size != keys->dk_log2_index_bytes ||
      findString(as<PyDictObject>(dict), name))
    return {};
  for (auto [index, bucket] : llvm::enumerate(bucketsFor(name, DK_SIZE(keys), mostBuckets)))
    if (int8_t(keys->dk_indices[bucket]) == DKIX_EMPTY)
      return {cpython::fieldAt<uint16_t>(keys, cpython::at::keysShape), false, -1,
              int32_t(index + 1)};
  return {};
}

bool canStore(PyObject *owner, const Access &access) {
  // A dict may be a view of embedded values, and then has a count of its own.
  return access.isSettable &&
         (access.kind == Access::Member ||
          (access.index >= 0 && cpython::sharedValuesOf(owner) &&
           !(cpython::embedsValues && cpython::fieldAt(owner, access.offset))));
}

PyObject **placeToStore(PyObject *owner, const Access &access) {
  if (!canStore(owner, access)) {
    PyObject *dict = access.isSettable && access.storage != Access::Nowhere &&
                             !(access.keys && cpython::sharedValuesOf(owner))
                         ? cpython::fieldAt(owner, access.offset)
                         : nullptr;
    PyObject **place =
        dict && hasOnlyStrings(dict) ? findString(as<PyDictObject>(dict), access.name) : nullptr;
    return place && *place && pvjitBeginChange(dict) ? place : nullptr;
  }
  if (access.kind == Access::Member)
    return &cpython::fieldAt(owner, access.offset);
  PyDictValues *values = cpython::sharedValuesOf(owner);
  if (!values->values[access.index])
    cpython::addToOrder(values, access.index);
  return &values->values[access.index];
}

int64_t isInstance(PyObject *object, PyObject *classes) {
  if (PyType_Check(classes))
    return isInstanceOfClass(Py_TYPE(object), as<PyTypeObject>(classes));
  if (!PyTuple_CheckExact(classes))
    return -1;
  for (PyObject *each : llvm::ArrayRef(as<PyTupleObject>(classes)->ob_item, Py_SIZE(classes)))
    if (int64_t answer =
            PyType_Check(each) ? isInstanceOfClass(Py_TYPE(object), as<PyTypeObject>(each)) : -1;
        answer != 0)
      return answer;
  return 0;
}

} // namespace pvjit::baseline
