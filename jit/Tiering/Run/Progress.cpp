#include "Progress.h"

#include "pvjit/ABI/Enums.h"

#include "llvm/ADT/Sequence.h"

namespace pvjit::hot {
namespace {

using bytecode::Instruction;
using bytecode::Op;

std::optional<int64_t> integerOf(PyObject *object) {
  int overflows = 1;
  int64_t value =
      object && PyLong_CheckExact(object) ? PyLong_AsLongLongAndOverflow(object, &overflows) : 0;
  // Half the range, so that differences fit.
  return overflows == 0 && value > INT64_MIN / 2 && value < INT64_MAX / 2 ? std::optional(value)
                                                                          : std::nullopt;
}

/// Asks only builtin types, so none of the program's code runs.
std::optional<int64_t> positionOf(PyObject *iterator) {
  PyTypeObject *type = Py_TYPE(iterator);
  if (type == &PyEnum_Type || type == &PyZip_Type || type == &PyMap_Type) {
    Ref reduced = Ref::borrow(iterator).attribute("__reduce__")();
    PyErr_Clear();
    PyObject *parts = reduced ? PyTuple_GET_ITEM(reduced.get(), 1) : nullptr;
    if (!parts || PyTuple_GET_SIZE(parts) == 0)
      return std::nullopt;
    return type == &PyEnum_Type ? integerOf(PyTuple_GET_ITEM(parts, 1))
                                : positionOf(PyTuple_GET_ITEM(parts, type == &PyMap_Type ? 1 : 0));
  }
  // For these types the length hint could call Python code, such as the sequence's __len__.
  if (PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) || type == &PySeqIter_Type ||
      type == &PyReversed_Type)
    return std::nullopt;
  Py_ssize_t left = PyObject_LengthHint(iterator, -1);
  PyErr_Clear();
  return left >= 0 ? std::optional(-left) : std::nullopt;
}

/// The constant that is added, if the store ends `x += constant`, `x = x - constant` or the like.
std::optional<int64_t> stepOf(const PythonCode &code, unsigned index) {
  if (index < 3)
    return std::nullopt;
  const Instruction *store = &code.code.instructions[index];
  const Instruction &load = store[-3], &constant = store[-2], &operation = store[-1];
  auto kind = BinaryKind(operation.argument);
  if (load.op != (store->op == Op::StoreLocal ? Op::LoadLocal : Op::LoadGlobal) ||
      load.argument != store->argument || constant.op != Op::LoadConst ||
      (operation.op != Op::InPlace && operation.op != Op::Binary) ||
      (kind != BinaryKind::Add && kind != BinaryKind::Sub))
    return std::nullopt;
  std::optional<int64_t> step = integerOf(code.constant(constant.argument));
  return step && kind == BinaryKind::Sub ? -*step : step;
}

/// From a variable that the loop only ever steps by one constant.
std::optional<int64_t> counterOf(const PythonCode &code, unsigned header,
                                 llvm::ArrayRef<PyObject *> slots) {
  // Zero for a variable that is no counter.
  llvm::MapVector<std::pair<Op, int>, int64_t> steps;
  const std::vector<bytecode::Block> &blocks = code.code.blocks;
  for (unsigned block : blocks[header].loop.set_bits())
    for (unsigned index : llvm::seq(blocks[block].begin, blocks[block].end))
      if (const Instruction &store = code.code.instructions[index];
          store.op == Op::StoreLocal || store.op == Op::StoreGlobal) {
        int64_t step = stepOf(code, index).value_or(0);
        int64_t &known = steps.try_emplace({store.op, store.argument}, step).first->second;
        known = known == step ? step : 0;
      }
  // The variable that is stored last is the likeliest to be stepped in every iteration.
  for (auto [variable, step] : llvm::reverse(steps)) {
    auto [store, index] = variable;
    bool isLocal = store == Op::StoreLocal;
    // Native code drops a local that nothing will read.
    if (step == 0 || (isLocal && !code.code.liveLocals[blocks[header].begin][index]))
      continue;
    if (std::optional<int64_t> value =
            integerOf(isLocal ? slots[index] : PyDict_GetItem(code.globals, code.name(index))))
      return *value / step;
  }
  return std::nullopt;
}

} // namespace

std::vector<unsigned> loopsAround(const bytecode::Code &code, unsigned instruction) {
  std::vector<unsigned> headers;
  for (unsigned block : code.order)
    if (code.blocks[block].isLoopHeader() && code.blocks[block].loop[code.blockOf[instruction]])
      headers.push_back(block);
  return headers;
}

Progress::Progress(const PythonCode &code, unsigned instruction, llvm::ArrayRef<PyObject *> slots) {
  llvm::ArrayRef<PyObject *> stack = slots.drop_front(code.code.raw.localCount);
  for (unsigned header : loopsAround(code.code, instruction)) {
    std::optional<int64_t> position;
    if (code.code.instructions[code.code.blocks[header].begin].op == Op::ForIter) {
      stack = stack.drop_until([](PyObject *slot) { return slot && PyIter_Check(slot); });
      if (!stack.empty())
        position = positionOf(stack.consume_front());
    }
    if (!position)
      position = counterOf(code, header, slots);
    if (position)
      levels.push_back({header, *position});
  }
}

SpeedRange compareSpeeds(const Stretch &base, const Stretch &other) {
  for (auto [baseFrom, baseTo, from, to] :
       llvm::zip(base.from.levels, base.to.levels, other.from.levels, other.to.levels)) {
    auto baseCount = double(baseTo.position - baseFrom.position);
    auto count = double(to.position - from.position);
    if (!llvm::all_equal({baseFrom.header, baseTo.header, from.header, to.header}) ||
        baseCount < 0 || count < 0)
      break;
    // An inner loop's positions compare only within one iteration of this one.
    if (baseCount == 0 && count == 0)
      continue;
    // A stretch begins and ends anywhere in an iteration.
    double scale = base.milliseconds / other.milliseconds;
    return {std::max(count - 1, 0.0) / (baseCount + 1) * scale,
            baseCount > 1 ? (count + 1) / (baseCount - 1) * scale : INFINITY};
  }
  return {};
}

} // namespace pvjit::hot
