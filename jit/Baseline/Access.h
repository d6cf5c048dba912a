// What a class makes of an attribute's name. It holds for as long as the class keeps its version.
#pragma once

#include "Step.h"

namespace pvjit::baseline {

struct Access {
  /// What the class has under the name.
  enum Kind : uint8_t {
    Opaque, // not known, or looked up in some way of its own
    Missing,
    Value,
    Function, // or any other descriptor that only binds
    ClassMethod,
    StaticMethod,
    Descriptor,
    // The rest come before the instance's own attributes.
    Member,
    TupleItem, // a named tuple's field, whose index is the offset
    Getter,    // a property that calls a Python function
    DataDescriptor,
  };
  /// Where an instance keeps its own attributes.
  enum Storage : uint8_t { Nowhere, Shared, InDict };

  PyObject *name = nullptr;
  /// Borrowed: the value, the descriptor, or the function that the descriptor calls.
  PyObject *object = nullptr;
  PyDictKeysObject *keys = nullptr;
  /// Of the object's class, and of the object if it is itself a class.
  uint32_t version = 0, ownVersion = 0;
  /// Of a member, or else of the instance's dict.
  int16_t offset = 0;
  /// Among the shared keys, or -1 for as long as there are `keyCount` of them.
  int8_t index = -1;
  uint8_t keyCount = 0;
  Kind kind = Opaque;
  Storage storage = Nowhere;
  bool isSettable : 1 = false;
  /// The value's class could be given a `__get__`.
  bool mayChange : 1 = false;
  /// A name that is not found goes to `__getattr__`.
  bool hasFallback : 1 = false;
  bool isPythonFunction : 1 = false;
  uint8_t valuesOffset = 0;
};

constexpr size_t accessCacheSize = 4096;
extern Access accessCache[accessCacheSize];

/// An entry that loses this place moves to its neighbour.
inline Access &cachedAccess(uint32_t version, PyObject *name) {
  constexpr uint64_t scatter = 0x9E3779B97F4A7C15;
  return accessCache[(((std::bit_cast<uintptr_t>(name) + version) * scatter) >> 40) %
                     accessCacheSize];
}

inline bool isFor(const Access &known, PyTypeObject *type, PyObject *name) {
  return known.version == type->tp_version_tag && known.name == name && known.ownVersion == 0 &&
         (known.index >= 0 || !known.keys || known.keys->dk_nentries == known.keyCount);
}

const Access &findAccess(PyTypeObject *type, PyObject *name);

/// For the instances of a class. It is valid until Python code next runs.
inline const Access &accessOf(PyTypeObject *type, PyObject *name) {
  const Access &known = cachedAccess(type->tp_version_tag, name);
  return isFor(known, type, name) ? known : findAccess(type, name);
}

/// Borrowed. Null unless the object's class has a Python function of that name.
inline PyObject *specialMethod(PyObject *object, PyObject *name) {
  if (PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_IMMUTABLETYPE))
    return nullptr;
  const Access &access = accessOf(Py_TYPE(object), name);
  return access.isPythonFunction ? access.object : nullptr;
}

/// For the class itself. Its kind is Opaque, Value, ClassMethod or StaticMethod.
const Access &accessOfClass(PyTypeObject *type, PyObject *name);

/// The place of the value for an interned string, or null. The dict's keys must all be strings.
PyObject **findString(PyDictObject *dict, PyObject *name);

inline bool hasOnlyStrings(PyObject *dict) {
  return as<PyDictObject>(dict)->ma_keys->dk_kind != DICT_KEYS_GENERAL;
}

/// Where a name is in a dict of strings, for as long as that has keys of this shape.
struct DictEntry {
  /// The two bytes that give the size of the keys' indices, and their kind.
  uint16_t shape = 0;
  bool isSplit = false;
  /// Of the key, from the start of the keys.
  int32_t offset = 0;
  int32_t index = 0;

  explicit operator bool() const { return offset != 0; }
  bool operator==(const DictEntry &) const = default;
};
/// The same for a name that is not a key: its offset is -1, and its index is the number of buckets
/// that show that. Empty if those are many.
DictEntry absenceOf(PyObject *dict, PyObject *name);
/// The buckets that a search for the name visits, in turn.
llvm::SmallVector<size_t, 4> bucketsFor(PyObject *name, size_t bucketCount, size_t count);
/// Empty unless that very string is a key and has a value.
DictEntry entryOf(PyObject *dict, PyObject *name);

/// An attribute, as far as it can be known without running Python code.
struct Peeked {
  /// Borrowed.
  PyObject *object = nullptr;
  /// One bit of `Found`, or 0 if there is no such attribute. A class method is Method and Computed.
  unsigned found = Computed;
};
Peeked peek(PyObject *owner, PyObject *name);

/// Whether a store is no more than putting the value in its place.
bool canStore(PyObject *owner, const Access &access);
/// Null unless that is so, or the instance's dict has a value to replace. The place has to be
/// filled.
PyObject **placeToStore(PyObject *owner, const Access &access);

/// 1 or 0, or -1 if finding out might run Python code.
int64_t isInstance(PyObject *object, PyObject *classes);

} // namespace pvjit::baseline
