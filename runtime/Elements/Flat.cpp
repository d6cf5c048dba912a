// The commonest short operation, without the walk over axes and blocks: one generated stage, from
// contiguous arrays of one shape into a new array.
#include "Blocks.h"
#include "Flags.h"
#include "StageWords.h"

#include "pvjit/ABI/Limits.h"

#include <bit>

namespace pvjit {

std::optional<bool> collectFlat(const ElementPlan &plan, Word *words, int64_t mostElements) {
  if (!plan.isNew || plan.reduction != Reduction::None || plan.layout != Layout::C ||
      plan.stages.size() != 1 || plan.stages.front().loop || plan.inputCount > limits::fusedArrays)
    return std::nullopt;
  StageWords reader(plan, words);
  const int64_t *shape = reader.shape;
  int64_t size = 1;
  for (int64_t length : llvm::ArrayRef(shape, plan.rank))
    size *= length;
  if (size == 0 || size > mostElements)
    return std::nullopt;
  auto stage = std::bit_cast<StageFunction>(*reader.functions);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
  std::array<char *, limits::fusedArrays + 1> inputs, operands;
  for (unsigned index = 0; index < plan.inputCount; ++index) {
    const ValueType &type = plan.registers[index];
    if (type.kind != ValueType::Array) {
      inputs[index] = reader.takeScalar(type);
      continue;
    }
    if (type.rank != plan.rank)
      return std::nullopt;
    StageWords::Array array = reader.takeArray(plan.rank);
    inputs[index] = array.data;
    int64_t stride = infoOf(type.dtype).bytes();
    for (unsigned axis = plan.rank; axis-- > 0; stride *= shape[axis])
      if (array.lengths[axis] != shape[axis] || array.strides[axis] != stride)
        return std::nullopt;
  }
  char **output = llvm::transform(plan.stages.front().inputs, operands.begin(),
                                  [&](unsigned index) { return inputs[index]; });
  *output = reader.nextData();
  int flags = plan.mayWarn ? numpy::heeded().flags : 0;
  clearFlags(flags);
  stage(operands.data(), size);
  return std::fetestexcept(flags) == 0;
}

} // namespace pvjit
