// Every object that a program can reach, with a fingerprint of what it holds.
//
// Processes that are forked after a census agree on each object's index. So each can find what a
// call has changed, and name the objects that were there before it.
#pragma once

#include "Kinds.h"

#include "llvm/ADT/DenseMap.h"

#include <optional>
#include <vector>

namespace pvjit::oracle {

class Census {
public:
  struct Root {
    /// An expression for it.
    std::string name;
    Ref object;
  };

  /// Only for a forked process, since some objects can then never die. One replaces another.
  explicit Census(std::vector<Root> roots);
  Census(const Census &) = delete;
  Census &operator=(const Census &) = delete;
  ~Census();

  /// The objects that hold something else now. It forgets those that have died or that neither the
  /// roots nor `outcome` reach any more.
  std::vector<uint32_t> findChanges(PyObject *outcome);

  /// Nothing for a new object. After a call, `findChanges` has to come first.
  std::optional<uint32_t> indexOf(PyObject *object) const;
  /// Null if it has been forgotten.
  PyObject *objectAt(uint32_t index) const;
  /// What it was first reached from. Nothing for a root.
  std::optional<uint32_t> parentOf(uint32_t index) const;

  /// Stands for the object in a snapshot.
  static std::string tokenOf(uint32_t index);
  /// Puts an expression for each object in place of its token. Nothing may have changed.
  std::string withNames(llvm::StringRef text) const;

private:
  static constexpr uint32_t none = UINT32_MAX;

  /// How it is known whether the object at an address is still the same one.
  enum class Watch : uint8_t { Frozen, ReportsDeath, Held };

  struct Entry {
    PyObject *object;
    uint32_t parent;
    Watch watch;
    uint64_t fingerprint = 0;
  };

  uint32_t enter(PyObject *object, uint32_t parent);
  Kind kindOfObject(PyObject *object);
  /// `identify` gives a number for each object that it refers to.
  uint64_t fingerprintOf(PyObject *object, llvm::function_ref<uint64_t(PyObject *)> identify);
  void forgetReusedAddresses();
  static void freeArray(void *array);
  std::string pathOf(uint32_t index) const;

  std::vector<Root> roots;
  std::vector<Entry> entries;
  llvm::DenseMap<PyObject *, uint32_t> indices;
  llvm::DenseMap<PyTypeObject *, Kind> kinds;
  /// A buffer for `fingerprintOf`.
  std::vector<uint64_t> words;
};

} // namespace pvjit::oracle
