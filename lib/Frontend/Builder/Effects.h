// What has happened on one path that later code has to allow for.
#pragma once

#include "Values.h"

namespace pvjit::frontend {

/// Something that the path still owes.
enum class Due : uint8_t {
  /// Python code may have run since the assumptions were last checked.
  AssumptionCheck,
  /// That code may also have written to the frames' variables.
  FrameCheck,
  /// Something has been released whose finaliser may be waiting.
  Finalisers,
  /// No call has yet checked that there is room to recurse.
  RecursionCheck,
};

class Effects {
public:
  /// Something has happened that Python could see.
  void noteEffect() {
    lastCheckpoint = nullptr;
    held.clear();
  }
  /// A state since which there has been no effect, or null. Guards share it, and so share an exit.
  Value checkpoint() const { return lastCheckpoint; }
  void setCheckpoint(Value state) { lastCheckpoint = state; }

  /// The object has been read from another, which holds it until the next effect.
  void noteRead(Value object) { held.push_back(object); }
  bool isHeld(Value object) const { return llvm::is_contained(held, object); }

  void owe(Due due) { dues |= bitOf(due); }
  /// Returns whether it was owed. The caller then sees to it.
  bool take(Due due) { return (std::exchange(dues, dues & ~bitOf(due)) & bitOf(due)) != 0; }

  /// Whether a probe has been passed since the last loop header.
  bool isObserving() const { return hasProbe; }
  void setObserving(bool isObserving) { hasProbe = isObserving; }

  /// Where another path joins.
  void meet(const Effects &other) {
    dues |= other.dues;
    hasProbe |= other.hasProbe;
    if (other.lastCheckpoint != lastCheckpoint)
      lastCheckpoint = nullptr;
    llvm::erase_if(held, [&](Value value) { return !other.isHeld(value); });
  }

private:
  static unsigned bitOf(Due due) { return 1U << unsigned(due); }

  unsigned dues = bitOf(Due::RecursionCheck);
  bool hasProbe = false;
  Value lastCheckpoint;
  SmallVector<Value, 4> held;
};

} // namespace pvjit::frontend
