// Locals and globals.
#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/ControlFlow.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"
#include "Frontend/Builder/Lifetimes.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Objects/Objects.h"
#include "Walk.h"

#include <fmt/format.h>

namespace pvjit::frontend {
namespace {

/// The global's present value, or null if it has to be looked up by name.
Value globalInPlace(Emitter &emitter, ObjectId name, SmallVector<Value> &place) {
  auto entry = expectsFailure(emitter) ? std::nullopt
                                       : emitter.host().globalEntry(emitter.frame().function, name);
  if (!entry)
    return nullptr;
  place = {box(emitter, emitter.ir().known(entry->first)), emitter.ir().integer(entry->second)};
  return callPrimitive(emitter, Primitive::Global, {place[0], place[1], emitter.ir().known(name)});
}

} // namespace

Value ifBound(Emitter &emitter, Value value) {
  if (!llvm::any_of(py::alternativesOf(value.getType()), llvm::IsaPred<py::UnboundType>))
    return value;
  return split(emitter, value, [&](ArrayRef<Value> narrowed) {
    if (isa<py::UnboundType>(narrowed[0].getType())) {
      // Where the error is caught again and again, CPython raises it without an exit.
      if (isGeneric(emitter) && emitter.instruction().op == bytecode::Op::LoadLocal) {
        callPrimitive(emitter, Primitive::Step, {});
        emitter.moveTo(emitter.frame().instruction);
      }
      exitHere(emitter, ExitReason::Error);
    }
    return narrowed[0];
  });
}

Value boundLocal(Emitter &emitter, unsigned local) {
  Value value = ifBound(emitter, emitter.frame().slots[local]);
  if (value && value != emitter.frame().slots[local])
    emitter.frames().replaceSlot(local, value);
  return value;
}

void storeLocal(Emitter &emitter, unsigned local, Value value) {
  drop(emitter, emitter.frames().replaceSlot(local, value));
  if (!isa<py::UnboundType>(value.getType()) && !knownObject(value))
    remark(emitter, Remark::Type,
           fmt::format("{}: {}", emitter.frame().info->localNames[local],
                       py::toValueType(value.getType()).str()));
}

Value loadGlobal(Emitter &emitter, ObjectId name) {
  if (Value value = boundValue(emitter, emitter.host().global(emitter.frame().function, name)))
    return value;
  SmallVector<Value> place;
  Value value = globalInPlace(emitter, name, place);
  if (!value)
    return callPrimitive(emitter, Primitive::GetGlobal, emitter.ir().known(name));
  emitter.frames().push(value);
  choose(
      emitter, callPrimitive(emitter, Primitive::Exists, value), [] {},
      [&] {
        emitter.frames().pop();
        emitter.frames().push(
            callPrimitive(emitter, Primitive::GetGlobal, emitter.ir().known(name)));
      });
  return emitter.frames().pop();
}

void storeGlobal(Emitter &emitter, ObjectId name, Value value) {
  SmallVector<Value> place;
  value = box(emitter, value);
  auto byName = [&] {
    callPrimitive(emitter, Primitive::SetGlobal, {emitter.ir().known(name), value});
  };
  // A store by name advances the epoch, which is how a resumed generator or a direct caller learns
  // that it must check its assumptions.
  if (emitter.frames().running().front().info->isGenerator || emitter.progress().directFunction() ||
      !globalInPlace(emitter, name, place)) {
    byName();
    return;
  }
  choose(
      emitter,
      callPrimitive(emitter, Primitive::CanReplaceGlobal,
                    {place[0], place[1], emitter.ir().known(name)}),
      [&] {
        callPrimitive(emitter, Primitive::ReplaceGlobal, {place[0], place[1], value});
        noteReplaced(emitter);
      },
      byName);
}

} // namespace pvjit::frontend
