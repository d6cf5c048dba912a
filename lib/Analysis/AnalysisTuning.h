// How far the analyses look. None of these affects a result.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace pvjit::tuning {

//--- Ranges and slopes

/// A longer index array is probably used only in part, and not worth looking at.
constexpr int64_t elementsPerIteration = 256;
/// How deep two expressions are compared.
constexpr unsigned comparedDepth = 10;

} // namespace pvjit::tuning
