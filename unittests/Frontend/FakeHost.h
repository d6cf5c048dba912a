// A host with no CPython behind it. A test makes up the objects, the bytecode and the profile.
#pragma once

#include "pvjit/Frontend/Host.h"

#include <deque>
#include <map>

namespace pvjit {

class FakeHost : public Host {
public:
  FakeHost();

  ObjectId addInt(int64_t value);
  ObjectId addFloat(double value);
  ObjectId addText(llvm::StringRef text);
  /// `name` is as in the table of builtins, such as "math.sqrt".
  ObjectId addBuiltin(llvm::StringRef name);
  /// Its instances store these attributes.
  ObjectId addClass(std::vector<std::string> attributes);

  /// Where an instruction would have the index of a constant or a name, it has the object itself.
  struct Function {
    unsigned parameterCount = 0;
    unsigned localCount = 0;
    std::vector<bytecode::Instruction> instructions;
  };
  void setRoot(const Function &function) { define(RootFunctionId, function); }
  ObjectId addFunction(const Function &function) { return define(add({}), function); }

  /// Makes a global that never changes, and returns its name.
  ObjectId addGlobal(llvm::StringRef name, ObjectId value);
  /// What every probe says from now on.
  void setProfile(Profile profile) { everyProfile = std::move(profile); }
  void setFeedback(unsigned instruction, Feedback feedback) {
    rootFeedback[instruction] = feedback;
  }

  Constant constant(ObjectId object) override { return objects.at(object).constant; }
  std::optional<std::string> text(ObjectId object) override { return objects.at(object).text; }
  std::string builtinName(ObjectId object) override { return objects.at(object).builtin; }
  std::optional<ObjectId> inlinableFunction(ObjectId object, bool) override;
  const FunctionInfo &function(ObjectId function) override { return objects.at(function).info; }
  ObjectId codeConstant(ObjectId, unsigned index) override { return index; }
  ObjectId codeName(ObjectId, unsigned index) override { return index; }
  Binding global(ObjectId function, ObjectId name) override;
  ObjectId builtinClass(llvm::StringRef name) override;
  ObjectId classOf(ObjectId) override { return builtinClass("object"); }
  bool isClass(ObjectId object) override { return objects.at(object).isClass; }
  bool isMutableClass(ObjectId type) override { return objects.at(type).builtin.empty(); }
  Attribute instanceAttribute(ObjectId type, ObjectId name, bool isStore) override;
  Profile profile(ObjectId, unsigned) override { return everyProfile; }
  const Feedback &feedback(ObjectId function, unsigned instruction) override;

  // It knows nothing of the rest.
  std::optional<DType> dtypeNamedBy(ObjectId) override { return {}; }
  ObjectId dtypeObject(DType) override { return NoneId; }
  bool isPrototype(ObjectId) override { return false; }
  ObjectId prototypeOf(ObjectId, ObjectId) override { return NoneId; }
  std::optional<ObjectId> defaultOf(ObjectId, unsigned) override { return {}; }
  Binding freeVariable(ObjectId, unsigned) override { return {}; }
  Binding attribute(ObjectId, ObjectId) override { return {}; }
  std::optional<std::pair<ObjectId, int64_t>> globalEntry(ObjectId, ObjectId) override {
    return {};
  }
  std::optional<bool> isSubclass(ObjectId, ObjectId) override { return {}; }
  std::optional<ObjectId> ownerOf(ObjectId) override { return {}; }
  std::optional<ObjectId> special(ObjectId, llvm::StringRef) override { return NoneId; }
  Attribute classAttribute(ObjectId, ObjectId) override { return {}; }
  std::optional<ObjectId> superMethod(ObjectId, ObjectId, ObjectId) override { return {}; }
  Constructor constructor(ObjectId) override { return {}; }
  int64_t clearingRank(ObjectId, int64_t place) override { return place; }
  ObjectId instanceLayout(ObjectId, llvm::ArrayRef<int64_t>) override { return NoneId; }
  std::pair<ObjectId, std::vector<int64_t>> describeLayout(ObjectId) override { return {}; }
  bool mayOmitWarnings() override { return true; }
  NumPyQuirks numpyQuirks() override { return {}; }
  bool isRandomSource(ObjectId) override { return false; }
  std::vector<uint32_t> characters(ObjectId) override { return {}; }
  bool isBound(ObjectId) override { return false; }
  std::optional<UfuncLoop> resolveUfunc(llvm::StringRef, llvm::ArrayRef<ValueType>) override {
    return {};
  }
  std::optional<unsigned> ufuncLoop(llvm::StringRef, DType) override { return {}; }

private:
  struct Object {
    Constant constant;
    std::optional<std::string> text;
    std::string builtin;
    bool isClass = false;
    std::vector<std::string> attributes;
    bytecode::Code code;
    FunctionInfo info;
  };

  ObjectId add(Object object);
  ObjectId define(ObjectId id, const Function &function);

  /// A deque, because `info` points at `code`.
  std::deque<Object> objects;
  std::map<ObjectId, ObjectId> globals;
  std::map<std::string, ObjectId> builtinClasses;
  std::map<unsigned, Feedback> rootFeedback;
  Feedback noFeedback;
  Profile everyProfile;
};

} // namespace pvjit
