// Any ufunc on scalars, through its own inner loop.
#include "Routines.h"

namespace pvjit::routines {
namespace {

/// NumPy's loops take another path for operands that are close enough to overlap.
constexpr size_t distance = 256;

template <typename... Inputs>
struct Ufunc {
  static bool apply(Context context, int64_t loop, int64_t resultSize, Inputs... inputs,
                    char *result) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
    alignas(16) std::array<char, 2 * distance> output;
    char *operands[] = {inputs.data..., &output[distance]};
    std::array<int64_t, sizeof...(Inputs) + 1> steps{};
    steps.back() = resultSize;
    bool isQuiet = withoutFlags(
        // Standalone code cannot ask which of them NumPy heeds.
        context->awaken ? FE_ALL_EXCEPT & ~FE_INEXACT : numpy::heeded().flags,
        [&] { numpy::runUfuncLoop(loop, operands, 1, steps.data()); });
    std::memcpy(result, &output[distance], 2 * sizeof(Word));
    return isQuiet;
  }
};

} // namespace

Symbols ufuncRoutines() {
  static_assert(mostUfuncInputs == 4);
  static const HelperSymbol symbols[] = {{"ufunc1", Ufunc<Array>::apply},
                                         {"ufunc2", Ufunc<Array, Array>::apply},
                                         {"ufunc3", Ufunc<Array, Array, Array>::apply},
                                         {"ufunc4", Ufunc<Array, Array, Array, Array>::apply}};
  return symbols;
}

} // namespace pvjit::routines
