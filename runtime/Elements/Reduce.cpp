// Feeds a reduction its blocks. The elements are `outer` groups of `length` rows of `inner` each.
// NumPy adds a group pairwise if its rows are single elements, and otherwise row by row.
#include "Blocks.h"
#include "Combine.h"

#include <atomic>
#include <cstring>

namespace pvjit {
namespace {

class Reducer {
public:
  Reducer(const ElementTask &task, int64_t length, int64_t inner)
      : task(task), evaluator(task),
        combiner{task.plan.reduction, task.plan.registers.back().dtype}, length(length),
        inner(inner) {}

  /// Reduces these groups.
  bool run(int64_t first, int64_t last) {
    if (length * inner <= task.capacity)
      reduceShortGroups(first, last);
    else
      for (int64_t group = first; group < last; ++group)
        inner == 1 ? reduceLongRow(group) : reduceColumns(group);
    return isCertain;
  }

private:
  char *resultOf(int64_t group) const {
    return task.destination.data + (group * inner * task.valueSize);
  }

  void reduceShortGroups(int64_t first, int64_t last) {
    int64_t size = length * inner;
    for (int64_t group = first, count = 0; group < last; group += count) {
      count = std::max<int64_t>((task.blockEnd(group * size, last * size) / size) - group, 1);
      const char *block = evaluator.compute(group * size, count * size);
      if (inner == 1)
        isCertain &= combiner.alongRows(block, count, length, resultOf(group), true);
      else
        for (int64_t each = 0; each < count; ++each)
          isCertain &= combiner.downColumns(block + (each * size * task.valueSize), length, inner,
                                            resultOf(group + each), true);
    }
  }

  void sumPairwise(int64_t begin, int64_t count, char *result) {
    if (count <= task.capacity) {
      combiner.alongRows(evaluator.compute(begin, count), 1, count, result, true);
      return;
    }
    Word second = 0;
    int64_t half = pairwiseHalf(count);
    sumPairwise(begin, half, result);
    sumPairwise(begin + half, count - half, reinterpret_cast<char *>(&second));
    combiner.alongRows(reinterpret_cast<char *>(&second), 1, 1, result, false);
  }

  void reduceLongRow(int64_t group) {
    int64_t first = group * length;
    if (combiner.kind == Reduction::Sum && infoOf(combiner.dtype).category == Category::Float) {
      sumPairwise(first, length, resultOf(group));
      return;
    }
    for (int64_t begin = first, end = 0; begin < first + length; begin = end) {
      end = task.blockEnd(begin, first + length);
      isCertain &= combiner.alongRows(evaluator.compute(begin, end - begin), 1, end - begin,
                                      resultOf(group), begin == first);
    }
  }

  void reduceColumns(int64_t group) {
    int64_t first = group * length * inner, last = first + (length * inner);
    for (int64_t begin = first, count = 0; begin < last; begin += count) {
      int64_t column = begin % inner, available = task.blockEnd(begin, last) - begin;
      int64_t columns = std::min(inner - column, available),
              rows = columns == inner ? available / inner : 1;
      count = rows * columns;
      isCertain &=
          combiner.downColumns(evaluator.compute(begin, count), rows, columns,
                               resultOf(group) + (column * task.valueSize), begin < first + inner);
    }
  }

  const ElementTask &task;
  BlockEvaluator evaluator;
  Combiner combiner;
  int64_t length, inner;
  bool isCertain = true;
};

} // namespace

bool reduceElements(const ElementTask &task, const Work &work) {
  if (task.size == 0) {
    // Only a sum of all elements may have none. NumPy would still have computed a temporary that is
    // then broadcast to nothing.
    std::memset(task.destination.data, 0, task.valueSize);
    return task.heeded.flags == 0 || !task.hasElementsToRead;
  }
  int64_t length = task.size, inner = 1;
  if (std::optional<unsigned> axis = task.plan.axis) {
    unsigned step = task.plan.layout == Layout::F ? *axis : task.plan.rank - 1 - *axis;
    length = task.shape[step];
    for (int64_t faster : llvm::ArrayRef(task.shape).take_front(step))
      inner *= faster;
  }
  std::atomic<bool> isCertain = true;
  shareAll(work, task.plan.axis ? task.size / (length * inner) : 1, 1,
           [&](int64_t first, int64_t last) {
             if (!Reducer(task, length, inner).run(first, last))
               isCertain = false;
           });
  if (!isCertain || !task.isFlagged)
    return isCertain;
  // Looking for an extreme flags any NaN as invalid, and NumPy does not warn of that.
  bool isExtreme =
      task.plan.reduction == Reduction::Minimum || task.plan.reduction == Reduction::Maximum;
  return isExtreme && !raisesFlags(task, work);
}

} // namespace pvjit
