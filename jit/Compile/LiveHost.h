// Answers the compiler's questions from live objects, and notes each answer as an assumption.
#pragma once

#include "pvjit/Jit/Dispatch/Program.h"
#include "pvjit/Pipeline/Compiler.h"
#include "pvjit/Pipeline/Cpu.h"
#include "pvjit/Runtime/NumPy/NumPy.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringMap.h"

namespace pvjit {

/// Whether the compiler gains from knowing exactly which object this is.
bool isConstant(PyObject *object, unsigned depth = 0);

class LiveHost final : public Host, private Classifier {
public:
  LiveHost(Program &program, Unit &root, PyObject *rootFunction, Tables &tables, bool isStandalone);

  EntryPoint entryFor(unsigned instruction, Slots slots, bool identifiesFunctions);
  /// Must be told of each slot that the version is entered with.
  void countNumbers(const ValueType &type) {
    type.forEachNumber([&](const ValueType &, unsigned) { ++numberCount; });
  }
  Assumptions takeAssumptions() { return std::move(assumptions); }

  Constant constant(ObjectId object) override;
  std::optional<std::string> text(ObjectId object) override;
  std::string builtinName(ObjectId object) override;
  bool isBound(ObjectId builtin) override;
  bool isRandomSource(ObjectId type) override;
  std::vector<uint32_t> characters(ObjectId string) override;
  std::optional<DType> dtypeNamedBy(ObjectId object) override;
  ObjectId dtypeObject(DType dtype) override;
  std::optional<ObjectId> inlinableFunction(ObjectId object, bool evenFromLibrary) override;
  bool isPrototype(ObjectId function) override { return prototypes.contains(function); }
  ObjectId prototypeOf(ObjectId maker, ObjectId code) override;
  const FunctionInfo &function(ObjectId function) override { return unitOf(function).info; }
  ObjectId codeConstant(ObjectId function, unsigned index) override;
  ObjectId codeName(ObjectId function, unsigned index) override;
  std::optional<ObjectId> defaultOf(ObjectId function, unsigned parameter) override;
  Binding global(ObjectId function, ObjectId name) override;
  Binding freeVariable(ObjectId function, unsigned index) override;
  Binding attribute(ObjectId object, ObjectId name) override;
  std::optional<std::pair<ObjectId, int64_t>> globalEntry(ObjectId function,
                                                          ObjectId name) override;

  // LiveClasses.cpp
  ObjectId builtinClass(llvm::StringRef name) override;
  ObjectId classOf(ObjectId object) override {
    return idOf(reinterpret_cast<PyObject *>(Py_TYPE(tables.objects[object])));
  }
  bool isClass(ObjectId object) override { return PyType_Check(tables.objects[object]); }
  bool isMutableClass(ObjectId type) override;
  std::optional<bool> isSubclass(ObjectId type, ObjectId base) override;
  std::optional<ObjectId> ownerOf(ObjectId method) override;
  std::optional<ObjectId> special(ObjectId type, llvm::StringRef name) override;
  Attribute instanceAttribute(ObjectId type, ObjectId name, bool isStore) override;
  Attribute classAttribute(ObjectId type, ObjectId name) override;
  std::optional<ObjectId> superMethod(ObjectId type, ObjectId after, ObjectId name) override;
  Constructor constructor(ObjectId type) override;
  int64_t clearingRank(ObjectId type, int64_t place) override;
  ObjectId instanceLayout(ObjectId type, llvm::ArrayRef<int64_t> places) override;
  std::pair<ObjectId, std::vector<int64_t>> describeLayout(ObjectId layout) override {
    return layouts[layout];
  }

  Profile profile(ObjectId function, unsigned probe) override;
  const Feedback &feedback(ObjectId function, unsigned instruction) override;
  bool mayOmitWarnings() override;
  NumPyQuirks numpyQuirks() override { return numpy::quirks(); }
  std::optional<unsigned> ufuncLoop(llvm::StringRef name, DType dtype) override {
    return numpy::findUfuncLoop(name, dtype, Cpu::target().allowsGuardedMath());
  }

  std::optional<UfuncLoop> resolveUfunc(llvm::StringRef name,
                                        llvm::ArrayRef<ValueType> inputs) override;

private:
  std::optional<ObjectId> identify(PyObject *object) override;
  Origins originsOf(PyObject *array) override;

  ObjectId idOf(PyObject *object);
  /// For an object that nothing else has.
  ObjectId idOfMade(const Ref &object);
  ObjectId idOfPrototype(PyObject *prototype);
  void assumeUnmonitored(const Unit &unit);
  /// False if its `__class__` has been assigned too often.
  bool assumeClassOf(PyObject *object);
  /// Whether the value's class lacks this descriptor method, which the version then assumes.
  bool assumeLacks(PyObject *value, const char *method);
  /// The function that a descriptor calls, or null.
  PyObject *assumeWrapped(PyObject *descriptor, bool isStore = false);
  Unit &unitOf(ObjectId function) { return *static_cast<Unit *>(tables.codes.lookup(function)); }
  PyObject *functionOf(ObjectId id) {
    return id == RootFunctionId ? rootFunction : tables.objects[id];
  }
  bool assigns(ObjectId function, bytecode::Op op, llvm::function_ref<bool(unsigned)> isTarget);
  /// The version assumes that the source holds what it does now.
  Binding fix(const Source &source, std::string name);
  Binding bind(const Source &source, std::string name);
  Source globalSource(ObjectId function, ObjectId name);

  PyTypeObject *classAt(ObjectId type) const {
    return reinterpret_cast<PyTypeObject *>(tables.objects[type]);
  }
  /// What a source holds, which may be null. Nothing if it has changed too often to be assumed.
  std::optional<PyObject *> assume(const Source &source, const std::string &name);
  std::optional<PyObject *> member(PyTypeObject *type, PyObject *name);
  std::optional<PyObject *> member(PyTypeObject *type, const char *name);
  /// Whether the class's method of this name is a wrapper of this C function.
  bool usesSlot(PyTypeObject *type, const char *name, void *function);
  Attribute dataDescriptor(PyTypeObject *type, PyObject *descriptor, bool isStore);
  /// What is found on the class, by way of an instance or not.
  Attribute fromClass(PyTypeObject *type, PyObject *name, bool hasInstance);

  Program &program;
  PyObject *rootFunction;
  Tables &tables;
  bool isStandalone;
  llvm::DenseMap<PyObject *, ObjectId> ids;
  std::map<Source, Binding> bindings;
  Assumptions assumptions;
  unsigned capturedWords = 0, numberCount = 0;
  std::vector<numpy::Extent> extents;
  bool identifies = false;

  llvm::DenseSet<ObjectId> prototypes;

  llvm::StringMap<ObjectId> builtinClasses;
  std::map<ObjectId, std::pair<ObjectId, std::vector<int64_t>>> layouts;
};

} // namespace pvjit
