// The type feedback of one site: the classes and objects that it has met.
#pragma once

#include "pvjit/Frontend/Host.h"
#include "pvjit/Guards/Holdings.h"
#include "pvjit/Runtime/Values/Ref.h"

namespace pvjit {

class Program;

class Probe {
public:
  /// Returns whether anything was new. A null object is not noted. `globals` are the site's.
  bool note(llvm::ArrayRef<PyObject *> objects, Channel channel, Program &program,
            PyObject *globals);
  /// `idOf` is also given what the object depends on: itself, or for a prototype its module or
  /// None.
  Profile profile(llvm::function_ref<ObjectId(PyObject *, PyObject *)> idOf) const;

  /// For people: for each input, what it has been that has no native form, or "".
  std::vector<std::string> describeInputs() const;

  /// Program::feedbackEpoch when the probe last met something new.
  unsigned changedAtEpoch = 0;
  /// Guesses that failed although they met nothing new.
  unsigned blindMisses = 0;

private:
  struct Seen {
    Sighting::Kind kind;
    ValueType type;
    PyObject *object = nullptr;
    /// The object is valid for as long as this is.
    WeakPointer anchor;

    bool matches(PyObject *candidate) const;
  };
  struct Input {
    llvm::SmallVector<Seen, 1> seen;
    bool isMany = false;
    std::string description;
  };

  static Seen describe(PyObject *object, Program &program, PyObject *globals);

  llvm::SmallVector<Input, 2> inputs;
  uint16_t pairs = 0;
  uint64_t count = 0;
};

} // namespace pvjit
