// Locals and globals.
#include "Frontend/Objects/Objects.h"

#include <fmt/format.h>

namespace pvjit::frontend {
namespace {

/// The global's present value, or null if it has to be looked up by name.
Value globalInPlace(Emitter &emitter, ObjectId name, SmallVector<Value> &place) {
  auto entry = emitter.expectsFailure() ? std::nullopt
                                        : emitter.host.globalEntry(emitter.frame().function, name);
  if (!entry)
    return nullptr;
  place = {emitter.box(emitter.known(entry->first)), emitter.integer(entry->second)};
  return emitter.read("Global", emitter.objectType(),
                      {place[0], place[1], emitter.box(emitter.known(name))});
}

} // namespace

Value ifBound(Emitter &emitter, Value value) {
  if (!llvm::any_of(py::alternativesOf(value.getType()), llvm::IsaPred<py::UnboundType>))
    return value;
  return emitter.split(value, [&](ArrayRef<Value> narrowed) {
    if (isa<py::UnboundType>(narrowed[0].getType())) {
      // Where the error is caught again and again, CPython raises it without an exit.
      if (emitter.isGeneric() && emitter.instruction().op == bytecode::Op::LoadLocal) {
        emitter.invoke(Helper::Step, {});
        emitter.moveTo(emitter.frame().instruction);
      }
      emitter.exit(ExitReason::Error);
    }
    return narrowed[0];
  });
}

Value boundLocal(Emitter &emitter, unsigned local) {
  Value value = ifBound(emitter, emitter.frame().slots[local]);
  return value ? emitter.frame().slots[local] = value : nullptr;
}

void storeLocal(Emitter &emitter, unsigned local, Value value) {
  emitter.drop(std::exchange(emitter.frame().slots[local], value));
  if (!isa<py::UnboundType>(value.getType()) && !knownObject(value))
    emitter.remark(Remark::Type, fmt::format("{}: {}", emitter.frame().info->localNames[local],
                                             py::toValueType(value.getType()).str()));
}

Value loadGlobal(Emitter &emitter, ObjectId name) {
  if (Value value = boundValue(emitter, emitter.host.global(emitter.frame().function, name)))
    return value;
  SmallVector<Value> place;
  Value value = globalInPlace(emitter, name, place);
  if (!value)
    return emitter.invoke(Helper::GetGlobal, emitter.known(name));
  emitter.push(value);
  emitter.choose(
      emitter.test("Exists", value), [] {},
      [&] {
        emitter.pop();
        emitter.push(emitter.invoke(Helper::GetGlobal, emitter.known(name)));
      });
  return emitter.pop();
}

void storeGlobal(Emitter &emitter, ObjectId name, Value value) {
  SmallVector<Value> place;
  value = emitter.box(value);
  auto byName = [&] { emitter.invoke(Helper::SetGlobal, {emitter.known(name), value}); };
  // The code that resumes a generator checks its assumptions only if it is told to.
  if (emitter.path.frames.front().info->isGenerator || emitter.directFunction ||
      !globalInPlace(emitter, name, place)) {
    byName();
    return;
  }
  emitter.choose(
      emitter.test("CanSetGlobal", {place[0], place[1], emitter.box(emitter.known(name))}),
      [&] {
        emitter.act("SetGlobal", nullptr, {place[0], place[1], value}, /*takes=*/true);
        emitter.noteReplaced();
      },
      byName);
}

} // namespace pvjit::frontend
