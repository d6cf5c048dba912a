// What the dearer instructions cost on Cpu::target(), by LLVM's tables.
#pragma once

namespace pvjit {

/// In cycles, for doubles. Each has the machine to itself for that long.
struct InstructionCosts {
  static const InstructionCosts &ofTarget();

  double division = 4, root = 6;
  /// For a whole register.
  double vectorDivision = 16, vectorRoot = 24;
  /// For each lane.
  double gather = 1.4, scatter = 2.8;
};

} // namespace pvjit
