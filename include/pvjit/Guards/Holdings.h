// Compiled code must keep nothing alive whose end a program could notice.
#pragma once

#include "pvjit/Runtime/Values/Ref.h"

#include <vector>

namespace pvjit {

/// Whether the object can be kept alive without keeping any of the program's functions, classes,
/// namespaces or instances.
bool isHarmless(PyObject *object);

/// A pointer that knows whether its object is still there. It owns one that is harmless.
class WeakPointer {
public:
  WeakPointer() = default;
  /// It is null if the object is not harmless and cannot be watched either.
  explicit WeakPointer(PyObject *object);
  PyObject *get() const;

private:
  Ref reference;
  bool isWeak = false;
};

/// The objects that one version refers to.
class Holdings {
public:
  /// Owns the object or watches it. If neither can be done, an assumption has to find it in its
  /// place before each use.
  void add(PyObject *object);
  void own(PyObject *object) { references.push_back(Ref::borrow(object)); }
  bool haveLostOne() const { return lost && PyCell_GET(lost.get()); }

private:
  std::vector<Ref> references;
  /// A cell that is filled when a watched object dies, and the callback that does so.
  Ref lost, callback;
};

/// A function that stands for all those with one code and one namespace. It does not keep the
/// latter alive, so it is hidden from the cycle collector and must never reach Python code.
class Prototype {
public:
  Prototype(PyObject *model, PyObject *code);
  Prototype(const Prototype &) = delete;
  Prototype &operator=(const Prototype &) = delete;
  ~Prototype();
  PyObject *get() const { return function.get(); }

private:
  Ref function;
};

} // namespace pvjit
