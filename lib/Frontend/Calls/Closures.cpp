// Cells and nested functions. Until it is known to escape, a cell is only its frame's slot, and a
// function only a pack of its cells.

#include "Frontend/Objects/Objects.h"

namespace pvjit::frontend {
namespace {

constexpr int closurePart = 8;

bool isBareCell(Value value) { return py::isLazy(value.getType(), LazyKind::Cell); }

/// The frame and the slot that hold a bare cell's contents.
std::pair<Frame *, unsigned> homeOf(Emitter &emitter, Value cell) {
  for (Frame &frame : emitter.path.allFrames())
    for (auto [local, mark] : frame.bareCells)
      if (mark.getType() == cell.getType())
        return {&frame, local};
  llvm_unreachable("a cell has outlived its frame without escaping");
}

Value loadBare(Emitter &emitter, Value cell) {
  auto [owner, local] = homeOf(emitter, cell);
  Value value = ifBound(emitter, owner->slots[local]);
  if (value)
    homeOf(emitter, cell).first->slots[local] = value;
  return value;
}

void storeBare(Emitter &emitter, Value cell, Value value) {
  bool isOwn = homeOf(emitter, cell).first == &emitter.frame();
  if (!value && !loadBare(emitter, cell))
    return;
  Value contents = !value  ? emitter.unbound()
                   : isOwn ? emitter.shareable(value)
                           : emitter.outliving(value);
  auto [owner, local] = homeOf(emitter, cell);
  Value old = owner->slots[local];
  emitter.replaceSlot(*owner, local, contents);
  emitter.drop(old);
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
  Value function = frame.function == RootFunctionId ? emitter.create<py::RunningOp>(false)
                                                    : emitter.box(emitter.known(frame.function));
  return emitter.read("Cell", emitter.objectType(), {function, emitter.integer(local - firstFree)});
}

void makeCell(Emitter &emitter, unsigned local) {
  Frame &frame = emitter.frame();
  if (frame.code().lastingCells[local] &&
      !emitter.decisions.escapingCells.contains({frame.function, local})) {
    frame.bareCells.emplace_back(local, emitter.mark(LazyKind::Cell));
    return;
  }
  emitter.replaceSlot(
      local, emitter.make("NewCell", emitter.objectType(), emitter.box(frame.slots[local])));
}

Value loadDeref(Emitter &emitter, unsigned local) {
  const Frame &frame = emitter.frame();
  if (unsigned firstFree = frame.info->firstFreeVariable; local >= firstFree)
    if (Value value =
            boundValue(emitter, emitter.host.freeVariable(frame.function, local - firstFree)))
      return value;
  Value cell = cellOf(emitter, local);
  if (isBareCell(cell))
    return loadBare(emitter, cell);
  Value value = emitter.read("CellValue", emitter.objectType(), cell);
  emitter.expect(emitter.test("Exists", value));
  return value;
}

void storeDeref(Emitter &emitter, unsigned local, Value value) {
  Value cell = cellOf(emitter, local);
  if (isBareCell(cell)) {
    storeBare(emitter, cell, value);
    return;
  }
  if (!value)
    emitter.expect(emitter.test("Exists", emitter.read("CellValue", emitter.objectType(), cell)));
  emitter.act("SetCell", nullptr, {cell, emitter.box(value ? value : emitter.unbound())},
              /*takes=*/true);
  emitter.noteReplaced();
}

Value buildClosure(Emitter &emitter, ArrayRef<Value> items) {
  return llvm::any_of(items, isBareCell) ? emitter.tuple(items) : nullptr;
}

Value makeFunction(Emitter &emitter, int parts, ArrayRef<Value> operands) {
  ObjectId prototype =
      emitter.host.prototypeOf(emitter.frame().function, *knownObject(operands.back()));
  bool isPlain =
      parts == 0 || (parts == closurePart && isa<py::TupleType>(operands.front().getType()));
  if (!isPlain || emitter.decisions.escapingFunctions.contains(prototype))
    return emitter.invoke(Helper::Function, operands, parts);
  return emitter.lazy(LazyKind::Function, prototype,
                      parts == 0 ? SmallVector<Value>() : emitter.fields(operands.front()));
}

Value setFunctionPart(Emitter &emitter, int part, Value value, Value function) {
  if (part == closurePart && isBareFunction(function) && isa<py::TupleType>(value.getType()))
    return emitter.lazy(LazyKind::Function, detailOf(function), emitter.fields(value));
  return emitter.invoke(Helper::FunctionAttribute, {value, function}, part);
}

} // namespace pvjit::frontend
