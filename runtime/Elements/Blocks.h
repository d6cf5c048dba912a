// Computes a whole-array expression a block at a time, so that what passes between its stages stays
// in the first cache. Generated code sees only flat blocks: an operand that is strided or broadcast
// is copied into one first.
#pragma once

#include "Strided.h"

#include "pvjit/ABI/Native.h"
#include "pvjit/Runtime/NumPy/NumPy.h"
#include "pvjit/Runtime/Threads/Workers.h"

namespace pvjit {

/// One run of a py.stages.
struct ElementTask {
  ElementTask(const ElementPlan &plan, Word *words);

  /// Where the block that starts here should end, at `end` at the latest.
  int64_t blockEnd(int64_t begin, int64_t end) const;

  const ElementPlan &plan;
  /// From the fastest axis to the slowest.
  llvm::SmallVector<int64_t, 4> shape;
  int64_t size = 1;
  const Word *functions;
  /// A scalar is its word, with no axes.
  llvm::SmallVector<Strided, 8> inputs;
  /// For a reduction only its data counts, since it is contiguous.
  Strided destination;
  int64_t valueSize;
  /// The most elements in a block.
  int64_t capacity;
  /// Whether some array among the inputs is not empty.
  bool hasElementsToRead = false;
  /// The floating-point flags that would make NumPy warn. None if no stage can warn.
  numpy::Heeded heeded;
  /// Whether a heeded flag has been raised, on any thread.
  mutable std::atomic<bool> isFlagged = false;

private:
  void chooseBlocks();

  int64_t blockLength = 0;
  /// Blocks do not cross a multiple of this, so that operands with long rows need no copy.
  int64_t runLength = INT64_MAX;
};

/// Computes a task's blocks. A thread may have only one at a time, since they share its buffers.
/// The task is told of the flags that are raised on the thread meanwhile.
class BlockEvaluator {
public:
  explicit BlockEvaluator(const ElementTask &task);
  BlockEvaluator(const BlockEvaluator &) = delete;
  BlockEvaluator &operator=(const BlockEvaluator &) = delete;
  ~BlockEvaluator() { noteFlags(); }

  /// Returns where the values are, which is `into` if that is given and the last stage can write
  /// there.
  char *compute(int64_t begin, int64_t count, char *into = nullptr);

private:
  struct Register {
    char *buffer;
    char *current;
    /// For an operand that repeats: the part of it that the buffer holds.
    int64_t period;
    int64_t heldBegin, heldCount;
  };

  static void load(const Strided &array, Register &target, int64_t begin, int64_t count);
  void noteFlags() const;

  const ElementTask &task;
  llvm::SmallVector<Register, 16> registers;
};

/// Calls `visit(evaluator, begin, count)`, on threads if that pays.
template <typename Visitor>
void forEachBlock(const ElementTask &task, const Work &work, Visitor visit) {
  int64_t granule = work.sharing.eager ? 1 : task.blockEnd(0, task.size);
  shareAll(work, task.size, granule, [&](int64_t first, int64_t last) {
    BlockEvaluator evaluator(task);
    for (int64_t begin = first, count = 0; begin < last; begin += count) {
      count = task.blockEnd(begin, last) - begin;
      visit(evaluator, begin, count);
    }
  });
}

/// Computes the elements only to see whether that raises a flag that is heeded.
bool raisesFlags(const ElementTask &task, const Work &work);

/// Returns false if NumPy has to do the operation, because it might warn.
bool assignElements(const ElementTask &task, const Work &work);
/// The same, straight from the words of a py.stages. Nothing unless that is short and simple.
std::optional<bool> collectFlat(const ElementPlan &plan, Word *words, int64_t mostElements);
/// Returns false if NumPy might warn, or the result depends on how its vector code meets zeros of
/// both signs.
bool reduceElements(const ElementTask &task, const Work &work);

} // namespace pvjit
