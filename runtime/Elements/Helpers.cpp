// Whole-array operations and NumPy's inner loops, as generated code calls them.
#include "Blocks.h"
#include "Cloned.h"
#include "Combine.h"
#include "RuntimeTuning.h"

#include "pvjit/Runtime/Frames/Activation.h"
#include "pvjit/Runtime/Helpers/Helpers.h"
#include "pvjit/Runtime/NumPy/NumPy.h"
#include "pvjit/Runtime/NumPy/Ownership.h"

namespace pvjit {
namespace {

int32_t runStages(NativeContext *context, uint32_t site, Word *words, PyObject *written) {
  auto &activation = *static_cast<Activation *>(context);
  const ElementPlan &plan = activation.tables.sites[site].plan;
  if (std::optional<bool> done =
          collectFlat(plan, words, activation.sharing.eager ? 0 : tuning::manyElements))
    return int32_t(*done);
  ElementTask task(plan, words);
  auto run = task.plan.reduction == Reduction::None ? assignElements : reduceElements;
  if (task.size < tuning::manyElements && !activation.sharing.eager)
    return int32_t(run(task, {}));
  Activation::Unlocked unlocked(
      activation, !written || activation.sharing.nogil ||
                      numpy::isPrivate(activation.tables.sites[site].values.front(), written));
  return int32_t(
      run(task, {activation.sharing, &activation.tables.paces[site], double(task.size)}));
}

void applyUfuncToBlock(uint64_t loop, char *from, char *to, int64_t count, int64_t elementSize) {
  char *operands[] = {from, to};
  const int64_t steps[] = {elementSize, elementSize};
  numpy::runUfuncLoop(loop, operands, count, steps);
}

template <typename Real>
PVJIT_INLINED Real applyUfuncTo(uint64_t loop, Real input) {
  // Input and output are kept apart, since NumPy takes another path for operands that may overlap.
  using Vector [[gnu::vector_size(64)]] = Real;
  Vector values[5];
  // NumPy's loop reads a whole vector, which would have to wait for a narrower store to retire.
  values[0] = Vector{input};
  char *operands[] = {reinterpret_cast<char *>(&values[0]), reinterpret_cast<char *>(&values[4])};
  const int64_t steps[] = {sizeof(Real), sizeof(Real)};
  numpy::runUfuncLoop(loop, operands, 1, steps);
  return values[4][0];
}

template <typename Unsigned>
PVJIT_INLINED int64_t largestOf(const void *row, int64_t count) {
  Unsigned largest = 0;
  for (int64_t index = 0; index < count; ++index) {
    Unsigned element = static_cast<const Unsigned *>(row)[index];
    largest = element > largest ? element : largest;
  }
  return std::make_signed_t<Unsigned>(largest);
}

/// Taken as unsigned, a negative element is the largest.
PVJIT_INLINED int64_t largestIn(const void *row, int64_t count, int64_t elementSize) {
  return elementSize == sizeof(uint32_t) ? largestOf<uint32_t>(row, count)
                                         : largestOf<uint64_t>(row, count);
}

int64_t largest(const void *row, int64_t count, int64_t elementSize, int64_t most) {
  return count > most ? -1 : Cloned<largestIn>::call(row, count, elementSize);
}

} // namespace

llvm::ArrayRef<HelperSymbol> arrayHelpers() {
  static const HelperSymbol symbols[] = {{"stages", runStages},
                                         {"largest", largest},

                                         {"sumShort", sumOfLeaf<double>},
                                         {"sumShortf", sumOfLeaf<float>},
                                         {"ufunc", Cloned<applyUfuncTo<double>>::choose()},
                                         {"ufuncf", Cloned<applyUfuncTo<float>>::choose()},
                                         {"ufuncOnBlock", applyUfuncToBlock}};
  return symbols;
}

} // namespace pvjit
