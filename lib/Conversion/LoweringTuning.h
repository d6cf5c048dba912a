// The numbers by which the lowering decides. None of them affects a result.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace pvjit::tuning {

//--- Exits

/// Words that one function's exits may store themselves, in all.
constexpr unsigned wordsStoredByExits = 2000;

//--- Vector lanes

/// Running more than this with an empty mask costs more than testing the mask.
constexpr int64_t speculatedOperations = 24;
constexpr int64_t operationsPerCall = 50;
/// Iterations of idle lanes that are let pass before any have been paid for.
constexpr int64_t idleAllowance = 32;

//--- Arrays

/// A longer expression on arrays gets no code of its own for short ones.
constexpr size_t inlinedStageOperations = 40;

} // namespace pvjit::tuning
