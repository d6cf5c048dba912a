// Answers the compiler's questions from live objects, and notes each answer as an assumption.
#pragma once

#include "pvjit/Jit/Program.h"
#include "pvjit/Runtime/NumPy.h"

namespace pvjit {

class LiveHost final : public Host, private Classifier {
public:
  LiveHost(Program &program, Unit &root, PyObject *rootFunction, Tables &tables);

  EntryPoint entryFor(unsigned instruction, Slots slots, bool identifiesFunctions);
  Assumptions takeAssumptions() { return std::move(assumptions); }

  Constant constant(ObjectId object) override;
  std::optional<std::string> text(ObjectId object) override;
  std::string builtinName(ObjectId object) override;
  std::optional<DType> dtypeNamedBy(ObjectId object) override;
  ObjectId dtypeObject(DType dtype) override;
  std::optional<ObjectId> inlinableFunction(ObjectId object) override;
  const FunctionInfo &function(ObjectId function) override { return unitOf(function).info; }
  ObjectId codeConstant(ObjectId function, unsigned index) override;
  ObjectId codeName(ObjectId function, unsigned index) override;
  std::optional<ObjectId> defaultOf(ObjectId function, unsigned parameter) override;
  Binding global(ObjectId function, ObjectId name) override;
  Binding freeVariable(ObjectId function, unsigned index) override;
  Binding attribute(ObjectId object, ObjectId name) override;
  const Feedback &feedback(ObjectId function, unsigned instruction) override;
  bool mayOmitWarnings() override;
  NumPyHabits numpyHabits() override { return numpy::habits(); }
  std::optional<unsigned> ufuncLoop(llvm::StringRef name, DType dtype) override {
    return numpy::findUfuncLoop(name, dtype);
  }

private:
  std::optional<ObjectId> identify(PyObject *object) override;
  Origins originsOf(PyObject *array) override;

  ObjectId idOf(PyObject *object);
  Unit &unitOf(ObjectId function) { return *static_cast<Unit *>(tables.codes.lookup(function)); }
  PyObject *functionOf(ObjectId id) {
    return id == RootFunctionId ? rootFunction : tables.objects[id];
  }
  bool assigns(ObjectId function, bytecode::Op op, llvm::function_ref<bool(unsigned)> isTarget);
  /// The version assumes that the source holds what it does now.
  Binding fix(const Source &source, std::string name);
  Binding bind(const Source &source, std::string name);

  Program &program;
  PyObject *rootFunction;
  Tables &tables;
  llvm::DenseMap<PyObject *, ObjectId> ids;
  std::map<Source, Binding> bindings;
  Assumptions assumptions;
  unsigned capturedWords = 0;
  std::vector<numpy::Extent> extents;
  bool identifies = false;
};

} // namespace pvjit
