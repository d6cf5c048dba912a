// What native code can call with its operands still borrowed: these run no Python code and free
// nothing. One that cannot answer gives null or -1, having done nothing.
#pragma once

#include "Step.h"

namespace pvjit::baseline::quiet {

/// Whether its instances are always true, and are hashed and compared by their identity.
bool isPlain(PyTypeObject *type);

int64_t truth(PyObject *object);
int64_t length(PyObject *object);
/// For `==` on strings, None and plain objects.
int64_t areEqual(PyObject *lhs, PyObject *rhs);
int64_t contains(PyObject *container, PyObject *item);
/// Borrowed.
PyObject *dictItem(PyObject *dict, PyObject *key);

/// Takes the item's reference, unless there is no memory.
bool growAndAppend(PyObject *list, PyObject *item);

/// These store the number in the place. They return the reference that was there, or null if the
/// number could take over its object.
PyObject *storeInt(PyObject **place, int64_t value);
PyObject *storeFloat(PyObject **place, double value);

} // namespace pvjit::baseline::quiet
