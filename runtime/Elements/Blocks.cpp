#include "Blocks.h"

#include "Flags.h"

#include "pvjit/Runtime/Values/Values.h"

#include <bit>

namespace pvjit {
namespace {

constexpr int64_t blockBytes = 4096;
/// Shorter rows are cheaper to copy than to take one at a time.
constexpr int64_t shortestRun = 96;

/// Longer than a block, so that the same element of two buffers is not in the same cache set.
struct alignas(64) Buffer {
  char bytes[blockBytes + 192];
};

int64_t sizeOf(const ValueType &type) { return infoOf(type.dtype).bytes(); }

} // namespace

ElementTask::ElementTask(const ElementPlan &plan, Word *words)
    : plan(plan), destination(reinterpret_cast<char *>(words), 0),
      valueSize(sizeOf(plan.registers.back())),
      heeded(plan.mayWarn ? numpy::heeded() : numpy::Heeded()) {
  auto *next = reinterpret_cast<int64_t *>(words + 1);
  // Counted from the last, so that operands of a lower rank line up.
  auto axisAt = [&](unsigned step) {
    return plan.layout == Layout::F ? plan.rank - 1 - step : step;
  };
  for (unsigned step = 0; step < plan.rank; ++step)
    size *= shape.emplace_back(next[plan.rank - 1 - axisAt(step)]);
  next += plan.rank;
  functions = reinterpret_cast<Word *>(next);
  next += llvm::count_if(plan.stages, [](const ElementPlan::Stage &stage) { return !stage.loop; });

  auto read = [&](Strided &array, unsigned rank) {
    array.data = reinterpret_cast<char *>(objectIn(*next));
    const int64_t *lastLength = next + rank, *lastStride = lastLength + rank;
    for (unsigned step = 0; step < plan.rank; ++step) {
      unsigned back = axisAt(step);
      array.addAxis(shape[step],
                    back < rank && *(lastLength - back) != 1 ? *(lastStride - back) : 0);
    }
    next += 1 + (2 * rank);
  };
  for (const ValueType &type : llvm::ArrayRef(plan.registers).take_front(plan.inputCount)) {
    Strided &input = inputs.emplace_back(reinterpret_cast<char *>(next),
                                         type.kind == ValueType::Array ? sizeOf(type) : 0);
    if (type.kind == ValueType::Array) {
      hasElementsToRead |= size != 0 || !llvm::is_contained(llvm::ArrayRef(next + 1, type.rank), 0);
      read(input, type.rank);
    } else {
      ++next;
    }
  }
  destination.elementSize = valueSize;
  if (plan.reduction == Reduction::None)
    read(destination, plan.destinationRank);
  else if (plan.destinationRank != 0)
    destination.data = reinterpret_cast<char *>(objectIn(*next));
  chooseBlocks();
}

void ElementTask::chooseBlocks() {
  int64_t widest = 1;
  for (auto [index, type] : llvm::enumerate(plan.registers))
    widest = std::max(widest, index < inputs.size() ? inputs[index].elementSize : sizeOf(type));
  blockLength = capacity = blockBytes >> std::countr_zero(uint64_t(widest));
  if (size == 0)
    return;
  int64_t unit = 1;
  auto consider = [&](const Strided &array) {
    if (array.axes.size() < 2)
      return;
    Strided::Axis row = array.axes[0];
    if (int64_t period = array.period(); period != 0 && period <= capacity)
      unit = std::max(unit, period);
    else if (row.stride == array.elementSize && row.length >= shortestRun)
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
      int64_t size = sizeOf(task.plan.registers[output - registers.data()]);
      std::array steps = {size, size, size};
      for (auto [step, input] : llvm::zip(steps, stage.inputs))
        step = input < task.inputs.size() ? task.inputs[input].elementSize : size;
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
