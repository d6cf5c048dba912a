#include "Strided.h"

#include "Cloned.h"

#include "llvm/ADT/ArrayRef.h"

#include <array>

namespace pvjit {
namespace {

using Axis = Strided::Axis;

template <typename Element, bool Out>
PVJIT_INLINED void move(char *strided, Element *flat) {
  if constexpr (Out)
    *flat = *reinterpret_cast<Element *>(strided);
  else
    *reinterpret_cast<Element *>(strided) = *flat;
}

/// `Length` is that of a row, or 0 if it is not known.
template <typename Element, bool Out, int64_t Length>
PVJIT_INLINED void moveRows(char *strided, Element *__restrict flat, Axis row, Axis rows) {
  int64_t length = Length != 0 ? Length : row.length;
  for (int64_t r = 0; r < rows.length; ++r, strided += rows.stride, flat += length) {
    if (Length == 0 && row.stride == sizeof(Element))
      for (int64_t i = 0; i < length; ++i)
        move<Element, Out>(strided + (i * sizeof(Element)), flat + i);
    else if (Length == 0 && Out && row.stride == 0)
      for (int64_t i = 0; i < length; ++i)
        move<Element, Out>(strided, flat + i);
    else
      for (int64_t i = 0; i < length; ++i)
        move<Element, Out>(strided + (i * row.stride), flat + i);
  }
}

template <typename Element, bool Out>
PVJIT_INLINED void moveRows(char *strided, char *bytes, Axis row, Axis rows) {
  auto *flat = reinterpret_cast<Element *>(bytes);
  // Coordinates make short rows common, and a loop's overhead would dominate them.
  if (Out && row.length == 2)
    moveRows<Element, Out, 2>(strided, flat, row, rows);
  else if (Out && row.length == 3)
    moveRows<Element, Out, 3>(strided, flat, row, rows);
  else
    moveRows<Element, Out, 0>(strided, flat, row, rows);
}

template <bool Out>
PVJIT_INLINED void moveRows(int64_t size, char *strided, char *flat, Axis row, Axis rows) {
  switch (size) {
  case 1:
    return moveRows<uint8_t, Out>(strided, flat, row, rows);
  case 2:
    return moveRows<uint16_t, Out>(strided, flat, row, rows);
  case 4:
    return moveRows<uint32_t, Out>(strided, flat, row, rows);
  case 8:
    return moveRows<uint64_t, Out>(strided, flat, row, rows);
  default:
    return moveRows<std::array<uint64_t, 2>, Out>(strided, flat, row, rows);
  }
}

PVJIT_INLINED void moveMatrix(bool out, int64_t size, char *strided, char *flat, Axis row,
                              Axis rows) {
  if (out)
    moveRows<true>(size, strided, flat, row, rows);
  else
    moveRows<false>(size, strided, flat, row, rows);
}

char *addressOf(char *data, llvm::ArrayRef<Axis> axes, int64_t index) {
  for (Axis axis : axes) {
    data += index % axis.length * axis.stride;
    index /= axis.length;
  }
  return data;
}

void moveAll(const Strided &array, bool out, int64_t begin, int64_t count, char *flat) {
  Axis row = array.axes.empty() ? Axis{1, 0} : array.axes[0];
  Axis rows = array.axes.size() > 1 ? array.axes[1] : Axis{1, 0};
  while (count > 0) {
    int64_t column = begin % row.length;
    int64_t length = std::min(row.length - column, count);
    int64_t wholeRows =
        length < row.length
            ? 1
            : std::min(count / length, rows.length - (begin / length % rows.length));
    Cloned<moveMatrix>::call(out, array.elementSize, addressOf(array.data, array.axes, begin), flat,
                             {length, row.stride}, {wholeRows, rows.stride});
    begin += length * wholeRows;
    count -= length * wholeRows;
    flat += length * wholeRows * array.elementSize;
  }
}

std::pair<char *, char *> extentOf(const Strided &array) {
  std::pair extent(array.data, array.data + array.elementSize);
  for (Axis axis : array.axes)
    (axis.stride < 0 ? extent.first : extent.second) += (axis.length - 1) * axis.stride;
  return extent;
}

} // namespace

char *Strided::inOneRun(int64_t begin, int64_t count) const {
  bool isOneRun =
      axes[0].stride == elementSize && (begin % axes[0].length) + count <= axes[0].length;
  return isOneRun ? addressOf(data, axes, begin) : nullptr;
}

void Strided::copyOut(int64_t begin, int64_t count, char *to) const {
  moveAll(*this, true, begin, count, to);
}

void Strided::copyIn(int64_t begin, int64_t count, char *from) const {
  moveAll(*this, false, begin, count, from);
}

int64_t Strided::period() const {
  if (axes.empty() || axes.back().stride != 0)
    return 0;
  int64_t elements = 1;
  for (Axis axis : llvm::ArrayRef(axes).drop_back())
    elements *= axis.length;
  return elements;
}

bool Strided::overlaps(const Strided &other) const {
  auto [begin, end] = extentOf(*this);
  auto [otherBegin, otherEnd] = extentOf(other);
  return begin < otherEnd && otherBegin < end;
}

} // namespace pvjit
