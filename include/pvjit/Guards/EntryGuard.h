// Decides whether a version may run on some arguments.
#pragma once

#include "pvjit/Guards/Assumptions.h"
#include "pvjit/Record.h"
#include "pvjit/Runtime/Frames/Activation.h"

namespace pvjit {

/// A call's parameters, or the slots of a frame that is under way. Null for one that is unbound.
using Slots = llvm::ArrayRef<PyObject *>;

/// What a version is entered with.
struct Admission {
  llvm::SmallVector<Word, 32> words;
  CapturedObjects captured;
  /// The objects of NativeContext::numbers, and then any others to which native code has no
  /// reference.
  llvm::SmallVector<PyObject *, 8> numbers;
};

class EntryGuard {
public:
  EntryGuard() = default;
  /// Assumes that arrays with no origin in common stay apart wherever one is written.
  EntryGuard(std::vector<ValueType> slots, Assumptions assumptions, Origins written);

  bool admit(const Tables &tables, PyObject *function, Slots given, Admission &admission) const;
  /// Why `admit` fails, and how far it got: of several versions, the nearest miss explains best.
  std::pair<GuardRecord, unsigned> explain(const Tables &tables, const FunctionInfo &info,
                                           PyObject *function, Slots given) const;
  /// One line for each thing that is checked.
  std::vector<std::string> describe(const Tables &tables, const FunctionInfo &info) const;

  const Assumptions &assumptions() const { return assumed; }
  llvm::ArrayRef<ValueType> slotTypes() const { return slots; }
  unsigned slotWords() const { return slotWordCount; }

private:
  const std::pair<unsigned, unsigned> *findOverlap(llvm::ArrayRef<PyObject *> arrays) const;
  std::string arrayName(const FunctionInfo &info, unsigned array) const;

  std::vector<ValueType> slots;
  Assumptions assumed;
  unsigned slotWordCount = 0;
  unsigned wordCount = 0;
  /// For each array in order, the slot that holds it. Assumptions follow the slots.
  std::vector<unsigned> arrayHolders;
  std::vector<std::pair<unsigned, unsigned>> disjoint;
};

/// Binds a call's arguments as CPython does.
class BoundArguments {
public:
  /// False, with no exception set, if they do not fit.
  bool bind(PyObject *function, PyObject *source, PyObject *const *arguments, size_t count,
            PyObject *names);
  Slots slots() const { return bound; }
  /// Drops what it has made or borrowed, once the callee has its own references.
  void release() { owned.clear(); }

private:
  bool bindKeywords(PyCodeObject *code, PyObject *const *values, PyObject *names, PyObject *rest);
  bool bindDefaults(PyObject *function, PyCodeObject *code);

  Slots bound;
  llvm::SmallVector<PyObject *, 8> storage;
  llvm::SmallVector<Ref, 2> owned;
};

/// Borrowed, or null if the parameter has no default.
PyObject *defaultOf(PyObject *function, PyObject *source, unsigned parameter);
GuardRecord argumentCountFailure(const FunctionInfo &info, size_t count, PyObject *names);

/// The class pvjit.GuardRuntimeError.
PyObject *guardErrorClass();
/// Returns null.
PyObject *raiseGuardError(const GuardRecord &record);
std::string describe(const GuardRecord &record);
/// The record of a GuardRuntimeError.
GuardRecord guardRecordOf(PyObject *exception);

} // namespace pvjit
