// Cells and nested functions. Until it is known to escape, a cell is only its frame's slot, and a
// function only a pack of its cells.

#include "Calls.h"
#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Lifetimes.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Objects/Objects.h"
#include "Frontend/Walk/Walk.h"

namespace pvjit::frontend {
namespace {

constexpr int closurePart = 8;

bool isBareCell(Value value) { return py::isLazy(value.getType(), LazyKind::Cell); }

/// The frame and the slot that hold a bare cell's contents.
std::pair<const Frame *, unsigned> homeOf(Emitter &emitter, Value cell) {
  for (const Frame &frame : emitter.frames().all())
    for (auto [local, mark] : frame.bareCells)
      if (mark.getType() == cell.getType())
        return {&frame, local};
  llvm_unreachable("a cell has outlived its frame without escaping");
}

Value loadBare(Emitter &emitter, Value cell) {
  auto [owner, local] = homeOf(emitter, cell);
  Value value = ifBound(emitter, owner->slots[local]);
  if (value)
    emitter.frames().replaceSlot(*homeOf(emitter, cell).first, local, value);
  return value;
}

void storeBare(Emitter &emitter, Value cell, Value value) {
  bool isOwn = homeOf(emitter, cell).first == &emitter.frame();
  if (!value && !loadBare(emitter, cell))
    return;
  Value contents = !value  ? emitter.ir().unbound()
                   : isOwn ? shareable(emitter, value)
                           : outliving(emitter, value);
  auto [owner, local] = homeOf(emitter, cell);
  Value old = owner->slots[local];
  emitter.frames().replaceSlot(*owner, local, contents);
  drop(emitter, old);
}

} // namespace

bool isCell(const Frame &frame, unsigned local) {
  return local >= frame.info->firstFreeVariable ||
         llvm::is_contained(llvm::make_first_range(frame.bareCells), local);
}

Value cellOf(Emitter &emitter, unsigned local) {
  const Frame &frame = emitter.frame();
  for (auto [own, mark] : frame.bareCells)
    if (own == local)
      return mark;
  unsigned firstFree = frame.info->firstFreeVariable;
  if (local < firstFree || isObject(frame.slots[local]) || isBareCell(frame.slots[local]))
    return boundLocal(emitter, local);
  Value function = frame.function == RootFunctionId
                       ? emitter.create<py::RunningOp>(false)
                       : box(emitter, emitter.ir().known(frame.function));
  return callPrimitive(emitter, Primitive::Cell,
                       {function, emitter.ir().integer(local - firstFree)});
}

void makeCell(Emitter &emitter, unsigned local) {
  const Frame &frame = emitter.frame();
  if (frame.code().lastingCells[local] &&
      !emitter.decisions().escapingCells.contains({frame.function, local})) {
    emitter.frames().edit().bareCells.emplace_back(local, emitter.ir().mark(LazyKind::Cell));
    return;
  }
  emitter.frames().replaceSlot(local,
                               callPrimitive(emitter, Primitive::NewCell, frame.slots[local]));
}

Value loadDeref(Emitter &emitter, unsigned local) {
  const Frame &frame = emitter.frame();
  if (unsigned firstFree = frame.info->firstFreeVariable; local >= firstFree)
    if (Value value =
            boundValue(emitter, emitter.host().freeVariable(frame.function, local - firstFree)))
      return value;
  Value cell = cellOf(emitter, local);
  if (isBareCell(cell))
    return loadBare(emitter, cell);
  Value value = callPrimitive(emitter, Primitive::CellValue, cell);
  expect(emitter, callPrimitive(emitter, Primitive::Exists, value));
  return value;
}

void storeDeref(Emitter &emitter, unsigned local, Value value) {
  Value cell = cellOf(emitter, local);
  if (isBareCell(cell)) {
    storeBare(emitter, cell, value);
    return;
  }
  if (!value)
    expect(emitter, callPrimitive(emitter, Primitive::Exists,
                                  callPrimitive(emitter, Primitive::CellValue, cell)));
  callPrimitive(emitter, Primitive::SetCell, {cell, value ? value : emitter.ir().unbound()});
  noteReplaced(emitter);
}

Value buildClosure(Emitter &emitter, ArrayRef<Value> items) {
  return llvm::any_of(items, isBareCell) ? emitter.ir().tuple(items) : nullptr;
}

Value makeFunction(Emitter &emitter, int parts, ArrayRef<Value> operands) {
  ObjectId prototype =
      emitter.host().prototypeOf(emitter.frame().function, *knownObject(operands.back()));
  bool isPlain =
      parts == 0 || (parts == closurePart && isa<py::TupleType>(operands.front().getType()));
  if (!isPlain || emitter.decisions().escapingFunctions.contains(prototype))
    return callPrimitive(emitter, Primitive::Function, withDetail(emitter, parts, operands));
  return emitter.ir().lazy(LazyKind::Function, prototype,
                           parts == 0 ? SmallVector<Value>() : fieldsOf(emitter, operands.front()));
}

Value setFunctionPart(Emitter &emitter, int part, Value value, Value function) {
  if (part == closurePart && isBareFunction(function) && isa<py::TupleType>(value.getType()))
    return emitter.ir().lazy(LazyKind::Function, detailOf(function), fieldsOf(emitter, value));
  return callPrimitive(emitter, Primitive::FunctionAttribute,
                       {emitter.ir().integer(part), value, function});
}

} // namespace pvjit::frontend
