#include "FakeHost.h"

#include "Bytecode/Analysis.h"

#include "llvm/ADT/STLExtras.h"

namespace pvjit {

FakeHost::FakeHost() {
  while (objects.size() < WellKnownCount)
    add({});
  objects[NoneId].constant = {ValueType::of(ValueType::None)};
  objects[TrueId].constant = {ValueType::of(ValueType::Bool), llvm::APInt(64, 1)};
  objects[FalseId].constant = {ValueType::of(ValueType::Bool), llvm::APInt(64, 0)};
}

ObjectId FakeHost::add(Object object) {
  auto id = ObjectId(objects.size());
  if (object.constant.type.kind == ValueType::Object)
    object.constant.type = {.kind = ValueType::Known, .detail = id};
  objects.push_back(std::move(object));
  return id;
}

ObjectId FakeHost::addInt(int64_t value) {
  return add({.constant = {ValueType::integer(), llvm::APInt(64, value, /*isSigned=*/true)}});
}

ObjectId FakeHost::addFloat(double value) {
  return add({.constant = {.type = ValueType::of(ValueType::Float), .real = value}});
}

ObjectId FakeHost::addText(llvm::StringRef text) { return add({.text = text.str()}); }

ObjectId FakeHost::addBuiltin(llvm::StringRef name) { return add({.builtin = name.str()}); }

ObjectId FakeHost::addClass(std::vector<std::string> attributes) {
  return add({.isClass = true, .attributes = std::move(attributes)});
}

ObjectId FakeHost::addGlobal(llvm::StringRef name, ObjectId value) {
  return globals.emplace(addText(name), value).first->first;
}

ObjectId FakeHost::define(ObjectId id, const Function &function) {
  Object &object = objects.at(id);
  unsigned localCount = std::max(function.localCount, function.parameterCount);
  object.code.raw.localCount = localCount;
  object.code.instructions = function.instructions;
  for (auto [index, instruction] : llvm::enumerate(object.code.instructions)) {
    instruction.offset = instruction.workOffset = 2 * index;
    instruction.line = int(index) + 1;
    instruction.fallsThrough =
        instruction.op != bytecode::Op::Return && instruction.op != bytecode::Op::Jump;
  }
  bytecode::analyse(object.code);
  object.info = {.code = &object.code,
                 .name = "f" + std::to_string(id),
                 .file = "fake.py",
                 .localNames = std::vector<std::string>(localCount, "x"),
                 .positionalCount = function.parameterCount,
                 .firstFreeVariable = localCount};
  return id;
}

std::optional<ObjectId> FakeHost::inlinableFunction(ObjectId object, bool) {
  return objects.at(object).info.code ? std::optional(object) : std::nullopt;
}

Binding FakeHost::global(ObjectId, ObjectId name) {
  auto found = globals.find(name);
  return found == globals.end() ? Binding() : Binding{Binding::Fixed, found->second};
}

ObjectId FakeHost::builtinClass(llvm::StringRef name) {
  auto [entry, isNew] = builtinClasses.try_emplace(name.str());
  if (isNew)
    entry->second = add({.builtin = name.str(), .isClass = true});
  return entry->second;
}

Attribute FakeHost::instanceAttribute(ObjectId type, ObjectId name, bool) {
  const std::vector<std::string> &attributes = objects.at(type).attributes;
  auto found = llvm::find(attributes, text(name));
  if (found == attributes.end())
    return {};
  // As with `__slots__`: an offset past the object's header.
  return {.kind = Attribute::Stored, .place = 16 + (8 * (found - attributes.begin()))};
}

const Feedback &FakeHost::feedback(ObjectId function, unsigned instruction) {
  return function == RootFunctionId ? rootFeedback[instruction] : noFeedback;
}

} // namespace pvjit
