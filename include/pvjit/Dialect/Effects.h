// What an op does, for passes to ask. Interfaces.td says what the answers mean.
#pragma once

#include "pvjit/Dialect/Ops.h"

namespace pvjit::py {

bool isObservable(mlir::Operation *op);
bool borrows(mlir::Operation *op);
bool isSlow(mlir::Operation *op);
bool showsFrames(mlir::Operation *op);
bool needsGil(mlir::Operation *op);
inline bool onlyServesExits(mlir::Operation *op) { return op->hasTrait<ServesExits>(); }
/// Whether it is cheap and harmless to run on any operands, even where a loop would not have.
bool mayRunEarly(mlir::Operation *op);
/// Whether its results depend on its operands alone, and it does nothing but give them.
bool isPure(mlir::Operation *op);

/// A set of the resources that ops read and write.
class Resources {
public:
  static constexpr unsigned count = unsigned(Storage::Anything) + 1;

  static Resources all() { return Resources((1U << count) - 1); }
  /// Control is in no set.
  static Resources of(mlir::SideEffects::Resource *resource);

  Resources() = default;
  bool isEmpty() const { return bits == 0; }
  bool contains(unsigned index) const { return ((bits >> index) & 1) != 0; }
  bool meets(Resources other) const { return (bits & other.bits) != 0; }
  Resources &operator|=(Resources other) {
    bits |= other.bits;
    return *this;
  }
  bool operator==(const Resources &) const = default;

private:
  explicit Resources(unsigned bits) : bits(bits) {}

  unsigned bits = 0;
};

struct Effects {
  explicit Effects(mlir::Operation *op);

  /// Whether it could be repeated or left out, as far as memory and exits go.
  bool onlyReads() const { return writes.isEmpty() && !isOrdered; }

  Resources reads, writes;
  /// It writes Control.
  bool isOrdered = false;
  bool createsIdentity = false;
};

} // namespace pvjit::py
