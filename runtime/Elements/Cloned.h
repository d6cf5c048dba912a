// Compiles a function once for each width of vector, and calls the copy for Cpu::target().
#pragma once

#include "pvjit/Pipeline/Cpu.h"

#define PVJIT_INLINED [[gnu::always_inline]] inline

namespace pvjit {

/// The function, and all that it calls for its work, have to be PVJIT_INLINED.
template <auto Function>
struct Cloned;

template <typename Result, typename... Parameters, Result (*Function)(Parameters...)>
struct Cloned<Function> {
  static Result call(Parameters... arguments) {
    static const auto chosen = choose();
    return chosen(arguments...);
  }

  static Result (*choose())(Parameters...) {
    const Cpu &cpu = Cpu::target();
    return cpu.has("avx512bw") ? wide : cpu.has("avx2") && cpu.has("fma") ? medium : narrow;
  }

private:
  [[gnu::target("avx512bw,fma")]] static Result wide(Parameters... arguments) {
    return Function(arguments...);
  }
  [[gnu::target("avx2,fma")]] static Result medium(Parameters... arguments) {
    return Function(arguments...);
  }
  static Result narrow(Parameters... arguments) { return Function(arguments...); }
};

} // namespace pvjit
