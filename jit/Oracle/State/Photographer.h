// Takes snapshots, which also record which mutable objects are the same one.
#pragma once

#include "Census.h"

#include "pvjit/Jit/Oracle/Snapshot.h"

#include "llvm/ADT/MapVector.h"

#include <deque>

namespace pvjit::oracle {

class Photographer {
public:
  /// With a census, an object that is in it is only named. Without one, that goes for modules and
  /// for the classes that they define.
  explicit Photographer(const Census *census = nullptr) : census(census) {}

  Snapshot take(std::string label, PyObject *object);
  /// What an object of the census itself holds now.
  Snapshot takeContents(uint32_t index);

private:
  struct Visit {
    std::string path;
    Ref object;
  };

  /// Runs `fill`, and then adds what was too deep for it.
  Snapshot takeWhole(std::string label, PyObject *object,
                     llvm::function_ref<void(Snapshot &)> fill);
  void add(Snapshot &parent, std::string label, PyObject *object);
  void addAttribute(Snapshot &parent, PyObject *object, const char *name);
  void describe(Snapshot &snapshot, PyObject *object);
  /// Names it if it is in the census or has been met before.
  bool refer(Snapshot &snapshot, PyObject *object);
  void addContents(Snapshot &snapshot, PyObject *object, Kind kind);
  void addNativePart(Snapshot &snapshot, PyObject *object, Kind kind);
  void addInstancePart(Snapshot &snapshot, PyObject *object, Kind kind);
  void addItems(Snapshot &snapshot, PyObject *sequence);
  void addEntries(Snapshot &snapshot, PyObject *dict);
  void addMembers(Snapshot &snapshot, PyObject *set);

  // Arrays.cpp
  void addArray(Snapshot &snapshot, PyObject *object);
  void addPlacement(Snapshot &snapshot, PyObject *array);
  bool addExportedMemory(Snapshot &snapshot, PyObject *object);

  // Callables.cpp
  bool isNewClass(PyTypeObject *type) const;
  void addClass(Snapshot &snapshot, PyTypeObject *type);
  void addFunction(Snapshot &snapshot, PyObject *function);
  void addCode(Snapshot &snapshot, PyCodeObject *code);
  void addGenerator(Snapshot &snapshot, PyObject *generator);
  void addFrame(Snapshot &snapshot, PyObject *frame);
  void addTraceback(Snapshot &snapshot, PyObject *traceback);
  void addException(Snapshot &snapshot, PyObject *exception);

  // Extensions.cpp
  void addFile(Snapshot &snapshot, PyObject *file);
  void addExtension(Snapshot &snapshot, PyObject *object);
  bool addReadings(Snapshot &snapshot, PyObject *object);
  bool addPickled(Snapshot &snapshot, PyObject *object, PyTypeObject *type);
  bool addFields(Snapshot &snapshot, PyObject *object);

  const Census *census;
  std::string path;
  unsigned depth = 0;
  /// Whether the snapshots are only for sorting the members of a set.
  bool isGlancing = false;
  llvm::MapVector<PyObject *, Visit> visited;
  /// Objects whose contents are taken later, so that a long chain needs no deep recursion.
  std::deque<Visit> postponed;
  llvm::DenseMap<PyTypeObject *, bool> classesThatDefineState;
  /// The first array that was met on each owner's memory.
  llvm::DenseMap<PyObject *, Visit> firstViews;
};

} // namespace pvjit::oracle
