// The memory of arrays that live only within a kernel, and the rows that lanes keep there.
#include "Cloned.h"
#include "RuntimeTuning.h"

#include "pvjit/ABI/Native.h"
#include "pvjit/Runtime/Helpers/Helpers.h"

#include <cstring>
#include <memory>

namespace pvjit {
namespace {

struct alignas(64) Line {
  std::array<char, 64> bytes;
};

/// Pages that are never touched cost nothing.
struct Arena {
  static constexpr int64_t capacity = tuning::scratchBytes / sizeof(Line);

  std::unique_ptr<Line[]> lines;
  int64_t used = 0;
};

/// A kernel on a thread has the first, and a kernel for lanes, which it may call, the second.
thread_local std::array<Arena, 2> arenas;

template <size_t Size>
struct Bytes {
  std::array<char, Size> all;
};

template <typename Element>
PVJIT_INLINED void fillWith(void *memory, int64_t count, const void *value) {
  Element element;
  std::memcpy(&element, value, sizeof element);
  for (int64_t index = 0; index < count; ++index)
    static_cast<Element *>(memory)[index] = element;
}

PVJIT_INLINED void fill(void *memory, int64_t count, int64_t size, const void *value) {
  switch (size) {
  case 1:
    return fillWith<uint8_t>(memory, count, value);
  case 2:
    return fillWith<uint16_t>(memory, count, value);
  case 4:
    return fillWith<uint32_t>(memory, count, value);
  case 8:
    return fillWith<uint64_t>(memory, count, value);
  default:
    return fillWith<Bytes<16>>(memory, count, value);
  }
}

/// Null if there is no room. With no `value` the elements are left as they are.
void *allocate(int32_t isForLanes, int64_t count, int64_t size, const void *value) {
  Arena &arena = arenas[isForLanes];
  if (!arena.lines)
    arena.lines.reset(new (std::nothrow) Line[Arena::capacity]);
  auto wanted = int64_t(llvm::divideCeil(count * size, sizeof(Line)));
  if (!arena.lines || wanted > Arena::capacity - arena.used)
    return nullptr;
  void *memory = arena.lines.get() + std::exchange(arena.used, arena.used + wanted);
  if (value)
    Cloned<fill>::call(memory, count, size, value);
  return memory;
}

void freeAll(int32_t isForLanes) { arenas[isForLanes].used = 0; }

/// `count` rows of an array, and the same with their elements side by side in `lanes`.
struct Rows {
  char *first;
  int64_t count, length, stride;
  char *interleaved;
  int64_t lanes;
  /// From one element of a row to the next.
  int64_t step;
};

/// A round zips the first half of the rows with the second. As many as `Size` has bits transpose
/// it.
template <typename Element, size_t Size, size_t... At>
PVJIT_INLINED void transposeTile(const char *from, int64_t fromStride, char *to, int64_t toStride,
                                 std::index_sequence<At...> /*places*/) {
  using Vector [[gnu::vector_size(Size * sizeof(Element))]] = Element;
  Vector rows[Size];
  (std::memcpy(&rows[At], from + (int64_t(At) * fromStride), sizeof(Vector)), ...);
#pragma unroll
  for (size_t round = 1; round < Size; round *= 2) {
    Vector zipped[Size];
#pragma unroll
    for (size_t row = 0; row < Size / 2; ++row) {
      Vector a = rows[row], b = rows[row + (Size / 2)];
      zipped[2 * row] = __builtin_shufflevector(a, b, ((At / 2) + (At % 2 * Size))...);
      zipped[(2 * row) + 1] =
          __builtin_shufflevector(a, b, (((At + Size) / 2) + (At % 2 * Size))...);
    }
    ((rows[At] = zipped[At]), ...);
  }
  (std::memcpy(to + (int64_t(At) * toStride), &rows[At], sizeof(Vector)), ...);
}

/// Moves whole tiles of the lanes from `lane` on, and gives the first lane that is left.
template <typename Element, bool IsBack, int64_t Size>
PVJIT_INLINED int64_t moveTiles(Rows rows, int64_t lane) {
  constexpr int64_t size = sizeof(Element);
  for (; rows.length >= Size && lane + Size <= rows.count; lane += Size)
    for (int64_t next = 0; next < rows.length; next += Size) {
      // The last tile overlaps the one before it.
      int64_t at = std::min(next, rows.length - Size);
      char *inRows = rows.first + (lane * rows.stride) + (at * size),
           *inLanes = rows.interleaved + (((at * rows.lanes) + lane) * size);
      transposeTile<Element, Size>(
          IsBack ? inLanes : inRows, IsBack ? rows.lanes * size : rows.stride,
          IsBack ? inRows : inLanes, IsBack ? rows.stride : rows.lanes * size,
          std::make_index_sequence<Size>());
    }
  return lane;
}

/// Likewise where the lanes' elements are side by side already.
template <typename Element, bool IsBack, int64_t Size>
PVJIT_INLINED int64_t moveColumns(Rows rows, int64_t lane) {
  constexpr int64_t size = sizeof(Element);
  for (; lane + Size <= rows.count; lane += Size)
    for (int64_t at = 0; at < rows.length; ++at) {
      char *inRows = rows.first + (lane * size) + (at * rows.step),
           *inLanes = rows.interleaved + (((at * rows.lanes) + lane) * size);
      std::memcpy(IsBack ? inRows : inLanes, IsBack ? inLanes : inRows, Size * size);
    }
  return lane;
}

template <typename Element, bool IsBack>
PVJIT_INLINED void moveRows(Rows rows) {
  constexpr int64_t size = sizeof(Element);
  int64_t lane = 0;
  if (rows.step == size) {
    if constexpr (size < 8)
      lane = moveTiles<Element, IsBack, 16>(rows, lane);
    lane = moveTiles<Element, IsBack, 8>(rows, lane);
    lane = moveTiles<Element, IsBack, 4>(rows, lane);
  } else if (rows.stride == size) {
    lane = moveColumns<Element, IsBack, 16>(rows, lane);
    lane = moveColumns<Element, IsBack, 4>(rows, lane);
  }
  for (int64_t at = 0; lane < rows.count && at < rows.length; ++at)
#pragma clang loop vectorize(disable) unroll_count(4)
    for (int64_t rest = lane; rest < rows.count; ++rest) {
      char *inRow = rows.first + (rest * rows.stride) + (at * rows.step),
           *inLane = rows.interleaved + (((at * rows.lanes) + rest) * size);
      std::memcpy(IsBack ? inRow : inLane, IsBack ? inLane : inRow, size);
    }
}

template <bool IsBack>
PVJIT_INLINED void moveAnyRows(char *first, int64_t count, int64_t length, int64_t stride,
                               char *interleaved, int64_t lanes, int64_t step, int64_t size) {
  Rows rows{first, count, length, stride, interleaved, lanes, step};
  switch (size) {
  case 1:
    return moveRows<uint8_t, IsBack>(rows);
  case 2:
    return moveRows<uint16_t, IsBack>(rows);
  case 4:
    return moveRows<uint32_t, IsBack>(rows);
  default:
    return moveRows<uint64_t, IsBack>(rows);
  }
}

} // namespace

llvm::ArrayRef<HelperSymbol> scratchHelpers() {
  static const HelperSymbol symbols[] = {{"scratch", allocate},
                                         {"freeScratch", freeAll},
                                         {"interleave", Cloned<moveAnyRows<false>>::choose()},
                                         {"deinterleave", Cloned<moveAnyRows<true>>::choose()}};
  return symbols;
}

} // namespace pvjit
