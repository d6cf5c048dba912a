// Writes an expression's elements. If NumPy might have warned, CPython runs the statement again,
// and must find what it would have found.
#include "Blocks.h"
#include "RuntimeTuning.h"

#include <cstring>
#include <memory>

namespace pvjit {
namespace {

void write(const ElementTask &task, const Strided &destination, const Work &work) {
  // NumPy's loops may round differently if their output touches their input.
  bool mayWriteThere = task.plan.isNew || task.plan.stages.empty() || !task.plan.stages.back().loop;
  forEachBlock(task, work, [&](BlockEvaluator &evaluator, int64_t begin, int64_t count) {
    char *place = destination.inPlace(begin, count),
         *values = evaluator.compute(begin, count, mayWriteThere ? place : nullptr);
    if (!place)
      destination.copyIn(begin, count, values);
    else if (values != place)
      std::memcpy(place, values, count * task.valueSize);
  });
}

bool writeOneBlock(const ElementTask &task) {
  // The buffer is the thread's, and outlives the evaluator.
  char *values = BlockEvaluator(task).compute(0, task.size);
  if (task.isFlagged)
    return false;
  if (char *place = task.destination.inPlace(0, task.size))
    std::memcpy(place, values, task.size * task.valueSize);
  else
    task.destination.copyIn(0, task.size, values);
  return true;
}

bool writeThroughCopy(const ElementTask &task, const Work &work) {
  std::unique_ptr<char[]> copy(new (std::nothrow) char[task.size * task.valueSize]);
  if (!copy)
    return false;
  Strided flat(copy.get(), task.valueSize);
  flat.addAxis(task.size, task.valueSize);
  write(task, flat, work);
  if (task.isFlagged)
    return false;
  task.destination.copyIn(0, task.size, copy.get());
  return true;
}

} // namespace

bool assignElements(const ElementTask &task, const Work &work) {
  const ElementPlan &plan = task.plan;
  const Strided &destination = task.destination;
  // NumPy would still have computed a temporary that is then broadcast to nothing.
  if (task.size == 0)
    return task.heeded.flags == 0 || !task.hasElementsToRead;
  if (plan.stages.empty() && task.inputs[0] == destination)
    return true;

  bool isInPlace = false, isShifted = false;
  for (const Strided &input : task.inputs)
    (input == destination ? isInPlace : isShifted) |= input.overlaps(destination);
  bool mayWriteEarly = task.heeded.flags == 0 || plan.isNew ||
                       (plan.isUnread && !isInPlace && !task.heeded.runsHook);
  if (mayWriteEarly && !isShifted) {
    write(task, destination, work);
    return !task.isFlagged;
  }
  if (!plan.stages.empty() && task.size <= task.capacity)
    return writeOneBlock(task);
  if (isShifted || task.size * task.valueSize <= tuning::largestCopy ||
      llvm::any_of(plan.stages, [](const ElementPlan::Stage &stage) { return stage.loop; }))
    return writeThroughCopy(task, work);
  if (raisesFlags(task, work))
    return false;
  write(task, destination, work);
  return true;
}

} // namespace pvjit
