// What the routines share. Operand.h says how they are called.
#pragma once

#include "Elements/Flags.h"
#include "RuntimeTuning.h"

#include "pvjit/ABI/Operand.h"
#include "pvjit/Runtime/Frames/Activation.h"
#include "pvjit/Runtime/Helpers/Helpers.h"
#include "pvjit/Runtime/NumPy/NumPy.h"

#include <cmath>
#include <cstring>

namespace pvjit::routines {

using Context = NativeContext *;
using Array = const Operand &;
using Symbols = llvm::ArrayRef<HelperSymbol>;

Symbols indexingRoutines();
Symbols linearAlgebraRoutines();
Symbols productRoutines();
Symbols searchingRoutines();
Symbols sequenceRoutines();
Symbols sortingRoutines();
Symbols ufuncRoutines();
Symbols numpyRandomRoutines();
Symbols pythonRandomRoutines();

/// Elements at equal distances.
template <typename Element>
struct Line {
  Line(char *data, int64_t length, int64_t stride) : data(data), length(length), stride(stride) {}
  /// Of a vector, of a scalar, or of all of a contiguous array.
  explicit Line(Array array)
      : Line(array.data, array.size(), array.rank == 1 ? array.stride() : array.elementSize()) {}
  /// Of a row of a matrix, or of a vector.
  Line(Array array, int64_t row)
      : Line(array.data + (row * array.stride()), array.length(array.rank - 1),
             array.stride(array.rank - 1)) {}

  Element &operator[](int64_t index) const {
    return *reinterpret_cast<Element *>(data + (index * stride));
  }

  char *data;
  int64_t length, stride;
};

inline int64_t rowCountOf(Array array) { return array.rank == 2 ? array.length() : 1; }

/// Calls `visit` with a value of the C type of a dtype that is not complex. A bool is a byte.
template <typename Visitor>
auto withRealType(DType dtype, Visitor visit) {
  switch (dtype) {
  case DType::Float64: // NOLINT(bugprone-branch-clone): the types differ.
    return visit(double());
  case DType::Int64:
    return visit(int64_t());
  case DType::Float32:
    return visit(float());
  case DType::Int32:
    return visit(int32_t());
  case DType::Int16:
    return visit(int16_t());
  case DType::Int8:
    return visit(int8_t());
  case DType::UInt64:
    return visit(uint64_t());
  case DType::UInt32:
    return visit(uint32_t());
  case DType::UInt16:
    return visit(uint16_t());
  default:
    return visit(uint8_t());
  }
}

/// The same with any type of that size, for elements that are only moved.
template <typename Visitor>
auto withSize(int64_t bytes, Visitor visit) {
  switch (bytes) {
  case 8: // NOLINT(bugprone-branch-clone): the types differ.
    return visit(uint64_t());
  case 4:
    return visit(uint32_t());
  case 2:
    return visit(uint16_t());
  case 1:
    return visit(uint8_t());
  default:
    return visit(std::array<uint64_t, 2>());
  }
}

template <typename Number>
bool isNan(Number value) {
  if constexpr (std::is_floating_point_v<Number>)
    return std::isnan(value);
  return false;
}

/// Room for elements, which is on the stack if they are few. `data` is null if memory ran out.
template <typename Element>
class Scratch {
public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
  explicit Scratch(int64_t count)
      : allocated(count > std::ssize(few) ? new (std::nothrow) Element[count] : nullptr),
        data(count > std::ssize(few) ? allocated.get() : few.data()) {}
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;
  ~Scratch() = default;

private:
  alignas(16) std::array<Element, 2048 / sizeof(Element)> few;
  std::unique_ptr<Element[]> allocated;

public:
  Element *const data;
};

/// Lets other threads run during long work, whose result they cannot see.
class LongWork : Activation::Unlocked {
public:
  LongWork(Context context, double steps)
      : Unlocked(Activation::of(context), steps > tuning::stepsWithGil) {}
};

/// Runs it, and says whether it has raised none of these status flags.
template <typename Work>
bool withoutFlags(int flags, Work work) {
  clearFlags(flags);
  work();
  return std::fetestexcept(flags) == 0;
}

/// The same for those of which NumPy would warn.
template <typename Work>
bool withoutWarning(Work work) {
  return withoutFlags(numpy::heeded().flags, work);
}

/// Of any numeric dtype, side by side.
bool areFinite(const char *elements, int64_t count, DType dtype);

/// The same, for work that may be repeated, and in whose results any such flag leaves an infinity
/// or a NaN. Looking at a few results is quicker than reading the flags.
template <typename Work>
[[gnu::always_inline]] inline bool withoutWarning(const char *results, int64_t count, DType dtype,
                                                  Work work) {
  if (count <= tuning::shortLine) {
    work();
    if (count == 1 && dtype == DType::Float64
            ? std::isfinite(*reinterpret_cast<const double *>(results))
            : areFinite(results, count, dtype))
      return true;
  }
  return withoutWarning(work);
}

/// Copies its elements side by side, in C order.
void pack(Array from, char *to);
bool overlap(Array first, Array second);

} // namespace pvjit::routines
