#include "Blocks.h"

#include "Flags.h"
#include "RuntimeTuning.h"
#include "StageWords.h"

#include "pvjit/ABI/Operand.h"

#include <bit>

namespace pvjit {
namespace {

/// Longer than a block, so that the same element of two buffers is not in the same cache set.
struct alignas(64) Buffer {
  char bytes[tuning::blockBytes + tuning::blockPadding];
};

int64_t sizeOf(const ValueType &type) { return infoOf(type.dtype).bytes(); }

} // namespace

ElementTask::ElementTask(const ElementPlan &plan, Word *words)
    : plan(plan), destination(reinterpret_cast<char *>(words), 0),
      valueSize(sizeOf(plan.registers.back())),
      heeded(plan.mayWarn ? numpy::heeded() : numpy::Heeded()) {
  StageWords reader(plan, words);
  // Counted from the last, so that operands of a lower rank line up.
  auto axisAt = [&](unsigned step) {
    return plan.layout == Layout::F ? plan.rank - 1 - step : step;
  };
  for (unsigned step = 0; step < plan.rank; ++step)
    size *= shape.emplace_back(reader.shape[plan.rank - 1 - axisAt(step)]);
  functions = reader.functions;

  auto read = [&](Strided &array, unsigned rank) {
    StageWords::Array given = reader.takeArray(rank);
    array.data = given.data;
    for (unsigned step = 0; step < plan.rank; ++step) {
      unsigned back = axisAt(step);
      bool isBroadcast = back >= rank || given.lengths[rank - 1 - back] == 1;
      array.addAxis(shape[step], isBroadcast ? 0 : given.strides[rank - 1 - back]);
    }
    return llvm::ArrayRef(given.lengths, rank);
  };
  for (const ValueType &type : llvm::ArrayRef(plan.registers).take_front(plan.inputCount)) {
    if (type.kind != ValueType::Array) {
      inputs.emplace_back(reader.takeScalar(type), 0);
      continue;
    }
    llvm::ArrayRef<int64_t> lengths =
        read(inputs.emplace_back(reader.nextData(), sizeOf(type)), type.rank);
    hasElementsToRead |= size != 0 || !llvm::is_contained(lengths, 0);
  }
  destination.elementSize = valueSize;
  if (plan.reduction == Reduction::None)
    (void)read(destination, plan.destinationRank);
  else if (plan.destinationRank != 0)
    destination.data = reader.nextData();
  chooseBlocks();
}

void ElementTask::chooseBlocks() {
  int64_t widest = 1;
  for (auto [index, type] : llvm::enumerate(plan.registers))
    widest = std::max(widest, index < inputs.size() ? inputs[index].elementSize : sizeOf(type));
  blockLength = capacity = tuning::blockBytes >> std::countr_zero(uint64_t(widest));
  if (size == 0)
    return;
  int64_t unit = 1;
  auto consider = [&](const Strided &array) {
    if (array.axes.size() < 2)
      return;
    Strided::Axis row = array.axes[0];
    if (int64_t period = array.period(); period != 0 && period <= capacity)
      unit = std::max(unit, period);
    else if (row.stride == array.elementSize && row.length >= tuning::shortestUncopiedRow)
      runLength = std::min(runLength, row.length);
    else if (row.length <= capacity)
      unit = std::max(unit, row.length);
  };
  llvm::for_each(inputs, consider);
  consider(destination);
  blockLength -= unit > 1 ? capacity % unit : 0;
}

int64_t ElementTask::blockEnd(int64_t begin, int64_t end) const {
  int64_t length =
      runLength == INT64_MAX ? blockLength : std::min(blockLength, runLength - (begin % runLength));
  return std::min(begin + length, end);
}

BlockEvaluator::BlockEvaluator(const ElementTask &task) : task(task) {
  thread_local std::vector<Buffer> buffers;
  if (buffers.size() < task.plan.registers.size())
    buffers.resize(task.plan.registers.size());
  for (size_t index = 0; index < task.plan.registers.size(); ++index) {
    const Strided *input = index < task.inputs.size() ? &task.inputs[index] : nullptr;
    registers.push_back(
        {buffers[index].bytes, input ? input->data : nullptr, input ? input->period() : 0, 0, 0});
  }
  if (task.heeded.flags != 0)
    clearFlags(task.heeded.flags);
}

void BlockEvaluator::noteFlags() const {
  if (task.heeded.flags != 0 && std::fetestexcept(task.heeded.flags) != 0)
    task.isFlagged = true;
}

void BlockEvaluator::load(const Strided &array, Register &target, int64_t begin, int64_t count) {
  target.current = array.inPlace(begin, count);
  if (target.current)
    return;
  target.current = target.buffer;
  int64_t phase = target.period != 0 ? begin % target.period : begin;
  if (phase == target.heldBegin && count <= target.heldCount)
    return;
  array.copyOut(begin, count, target.buffer);
  target.heldBegin = phase;
  target.heldCount = count;
}

char *BlockEvaluator::compute(int64_t begin, int64_t count, char *into) {
  Register *output = registers.data();
  for (const Strided &input : task.inputs) {
    if (input.elementSize != 0)
      load(input, *output, begin, count);
    ++output;
  }
  const Word *function = task.functions;
  for (const ElementPlan::Stage &stage : task.plan.stages) {
    llvm::SmallVector<char *, 32> operands;
    for (unsigned input : stage.inputs)
      operands.push_back(registers[input].current);
    output->current =
        operands.emplace_back(into && output == &registers.back() ? into : output->buffer);
    if (stage.loop) {
      std::array<int64_t, mostUfuncInputs + 1> steps{};
      for (auto [step, input] : llvm::zip(steps, stage.inputs))
        step = input < task.inputs.size() ? task.inputs[input].elementSize
                                          : sizeOf(task.plan.registers[input]);
      steps[stage.inputs.size()] = sizeOf(task.plan.registers[output - registers.data()]);
      // Some of NumPy's loops clear the flags.
      noteFlags();
      numpy::runUfuncLoop(*stage.loop, operands.data(), count, steps.data());
    } else {
      std::bit_cast<StageFunction> (*function++)(operands.data(), count);
    }
    ++output;
  }
  return registers.back().current;
}

bool raisesFlags(const ElementTask &task, const Work &work) {
  task.isFlagged = false;
  forEachBlock(task, work, [](BlockEvaluator &evaluator, int64_t begin, int64_t count) {
    evaluator.compute(begin, count);
  });
  return task.isFlagged;
}

} // namespace pvjit
