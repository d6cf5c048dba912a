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
};

constexpr int64_t tile = 8;

/// Three rounds of zipping the first half of the rows with the second transpose 8 by 8.
template <typename Element, typename Source, typename Target>
PVJIT_INLINED void transposeTile(Source source, Target target) {
  using Vector [[gnu::vector_size(tile * sizeof(Element))]] = Element;
  Vector rows[tile], zipped[tile];
#pragma unroll
  for (int64_t row = 0; row < tile; ++row)
    std::memcpy(&rows[row], source(row), sizeof(Vector));
#pragma unroll
  for (int round = 0; round < 3; ++round) {
#pragma unroll
    for (int64_t row = 0; row < tile / 2; ++row) {
      zipped[2 * row] = __builtin_shufflevector(rows[row], rows[row + 4], 0, 8, 1, 9, 2, 10, 3, 11);
      zipped[(2 * row) + 1] =
          __builtin_shufflevector(rows[row], rows[row + 4], 4, 12, 5, 13, 6, 14, 7, 15);
    }
#pragma unroll
    for (int64_t row = 0; row < tile; ++row)
      rows[row] = zipped[row];
  }
#pragma unroll
  for (int64_t row = 0; row < tile; ++row)
    std::memcpy(target(row), &rows[row], sizeof(Vector));
}

template <typename Element, bool IsBack>
PVJIT_INLINED void moveRows(Rows rows) {
  constexpr int64_t size = sizeof(Element);
  auto inRow = [&](int64_t lane, int64_t at) {
    return rows.first + (lane * rows.stride) + (at * size);
  };
  auto inLane = [&](int64_t lane, int64_t at) {
    return rows.interleaved + (((at * rows.lanes) + lane) * size);
  };
  int64_t lane = 0;
  for (; rows.length >= tile && lane + tile <= rows.count; lane += tile)
    for (int64_t next = 0; next < rows.length; next += tile) {
      // The last tile overlaps the one before it.
      int64_t at = std::min(next, rows.length - tile);
      auto row = [&](int64_t step) { return inRow(lane + step, at); };
      auto column = [&](int64_t step) { return inLane(lane, at + step); };
      if constexpr (IsBack)
        transposeTile<Element>(column, row);
      else
        transposeTile<Element>(row, column);
    }
  for (int64_t at = 0; at < rows.length; ++at)
#pragma clang loop vectorize(disable) unroll_count(4)
    for (int64_t rest = lane; rest < rows.count; ++rest)
      std::memcpy(IsBack ? inRow(rest, at) : inLane(rest, at),
                  IsBack ? inLane(rest, at) : inRow(rest, at), size);
}

template <bool IsBack>
PVJIT_INLINED void moveAnyRows(char *first, int64_t count, int64_t length, int64_t stride,
                               char *interleaved, int64_t lanes, int64_t size) {
  Rows rows{first, count, length, stride, interleaved, lanes};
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
