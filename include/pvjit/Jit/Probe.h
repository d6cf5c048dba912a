// What one site of a function has been seen to work on.
#pragma once

#include "pvjit/Frontend/Host.h"
#include "pvjit/Runtime/Ref.h"

namespace pvjit {

class Probe {
public:
  /// Returns whether anything was new. A null object is not noted.
  bool note(llvm::ArrayRef<PyObject *> objects, Channel channel, Keeper &keeper);
  /// `idOf` is told whether the object is a prototype.
  Profile profile(llvm::function_ref<ObjectId(PyObject *, bool)> idOf) const;

  /// Program::lessonCount when it last changed.
  unsigned changedAt = 0;
  /// Guesses that failed although they met nothing new.
  unsigned blindMisses = 0;
  static constexpr unsigned blindMissesUntilUnreliable = 2;

private:
  struct Seen {
    Sighting::Kind kind;
    ValueType type;
    PyObject *object = nullptr;

    bool matches(PyObject *candidate) const;
  };
  struct Input {
    llvm::SmallVector<Seen, 1> seen;
    bool isMany = false;
  };

  static Seen describe(PyObject *object, Keeper &keeper);

  llvm::SmallVector<Input, 2> inputs;
  uint16_t pairs = 0;
  uint64_t count = 0;
};

} // namespace pvjit
