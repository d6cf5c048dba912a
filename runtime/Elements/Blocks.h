// Computes a whole-array expression a block at a time, so that what passes between its stages stays
// in the first cache. Generated code sees only flat blocks: an operand that is strided or broadcast
// is copied into one first.
#pragma once

#include "Strided.h"

#include "pvjit/ABI/Native.h"
#include "pvjit/Runtime/Workers.h"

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

private:
  void chooseBlocks();

  int64_t blockLength = 0;
  /// Blocks do not cross a multiple of this, so that operands with long rows need no copy.
  int64_t runLength = INT64_MAX;
};

/// Each thread has its own, and only one at a time.
class BlockEvaluator {
public:
  explicit BlockEvaluator(const ElementTask &task);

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

  const ElementTask &task;
  llvm::SmallVector<Register, 16> registers;
};

/// Returns false if the result depends on how NumPy's vector code meets zeros of both signs.
bool reduceElements(const ElementTask &task, const Work &work);

} // namespace pvjit
