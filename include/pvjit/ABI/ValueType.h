// The type of a native value as plain data, and how it is laid out in words. The runtime reads
// these long after the MLIR context of a compilation is gone.
#pragma once

#include "pvjit/ABI/DTypes.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstdint>
#include <string>
#include <vector>

namespace pvjit {

using Word = uint64_t;

/// An index into a version's table of objects.
using ObjectId = uint32_t;

/// The name that an operator has in its special methods, such as "add", and its symbol.
std::pair<const char *, const char *> spellingOf(BinaryKind kind);
std::pair<const char *, const char *> spellingOf(Comparison kind);

/// A bit for each source of memory that an array may point into. Arrays with no bit in common do
/// not overlap.
using Origins = uint64_t;
/// The lower bits are for arrays that exist at entry, the others for allocation sites.
constexpr unsigned entryOriginCount = 44;
/// Memory that NumPy does not own. It may be mapped at several addresses, and change at any time.
constexpr Origins foreignOrigin = Origins(1) << (entryOriginCount - 1);
constexpr Origins unknownOrigins = ~foreignOrigin;
constexpr bool isForeign(Origins origins) { return (origins & foreignOrigin) != 0; }
/// Whether native code has allocated it during this run.
constexpr bool isFresh(Origins origins) { return origins % (Origins(1) << entryOriginCount) == 0; }

/// What is known of a Python int: it fits `bits` bits, and is negative only if `isSigned`.
struct IntBound {
  unsigned bits = 64;
  bool isSigned = true;

  unsigned signedBits() const { return bits + (isSigned ? 0 : 1); }
  unsigned storageBits() const { return bits <= 64 ? 64 : bits <= 128 ? 128 : 256; }
  bool fitsIn(IntBound other) const {
    return other.isSigned ? signedBits() <= other.bits : !isSigned && bits <= other.bits;
  }
  bool operator==(const IntBound &) const = default;
};
constexpr IntBound int64Bound{64, true};
/// Arrays with a longer axis stay objects, so that sums of a few indices need no overflow check.
constexpr IntBound axisBound{48, false};
/// No loop lasts long enough to count from here out of 64 bits.
constexpr IntBound enumerateStartBound{62, true};

/// An int of at most two digits, which is unboxed without a call.
constexpr IntBound smallIntBound{61, true};

/// Whether a program can get at the numbers among its fields.
constexpr bool showsItsNumbers(LazyKind kind) {
  return kind == LazyKind::Instance || kind == LazyKind::List;
}

struct ValueType {
  enum Kind : uint8_t {
    Unbound, // no words: an unbound local, or a NULL on the stack
    None,    // no words
    Known,   // no words: the object `detail`
    Object,  // the pointer. A negative `detail` is the complement of the id of its class
    Bool,    // one byte
    Int,     // as many words as the bound needs
    Float,
    Complex, // real, imaginary
    Scalar,  // a NumPy scalar; two words if complex
    Array,   // the object; a possible view adds a flag, data, shape and strides. With no axes, a
             // record
    Tuple,   // the object or null, then the fields
    Lazy,    // the fields
    Union,   // the index of the alternative, then every alternative
  };

  Kind kind = Object;
  IntBound bound;
  DType dtype = DType::Bool;
  Layout layout = Layout::C;
  unsigned rank = 0;
  bool writable = false;
  bool mayBeView = false;
  Origins origins = 0;
  LazyKind lazyKind = LazyKind::Range;
  int64_t detail = 0;
  std::vector<ValueType> fields;

  static ValueType of(Kind kind) { return {.kind = kind}; }
  static ValueType integer(IntBound bound = int64Bound) { return {.kind = Int, .bound = bound}; }
  static ValueType lazy(LazyKind lazyKind, int64_t detail, std::vector<ValueType> fields) {
    return {.kind = Lazy, .lazyKind = lazyKind, .detail = detail, .fields = std::move(fields)};
  }

  unsigned wordCount() const;
  /// Whether it is a number that Python code could tell from an equal one.
  bool hasIdentity() const { return kind >= Int && kind <= Scalar; }
  /// Visits those numbers in it that a program can get at, with the offset of their words. Those of
  /// a range or an iterator are not among them, nor those of a tuple that is being iterated.
  void forEachNumber(llvm::function_ref<void(const ValueType &, unsigned)> visit,
                     unsigned offset = 0) const;
  /// For people: "float64[:, :] C".
  std::string str() const;
  bool operator==(const ValueType &) const = default;
};

} // namespace pvjit
