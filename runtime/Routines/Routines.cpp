#include "Routines.h"

namespace pvjit {
namespace routines {
namespace {

template <typename Real>
bool areFinite(const char *elements, int64_t count) {
  bool areAll = true;
#pragma clang loop vectorize(disable) unroll(disable)
  for (Real value : llvm::ArrayRef(reinterpret_cast<const Real *>(elements), count))
    areAll &= std::isfinite(value);
  return areAll;
}

template <typename Element>
Element *packFrom(Array from, unsigned axis, char *data, Element *to) {
  Line<Element> line(data, from.length(axis), from.stride(axis));
  if (axis + 1 < from.rank)
    for (int64_t index = 0; index < line.length; ++index)
      to = packFrom(from, axis + 1, data + (index * line.stride), to);
  else if (line.stride == sizeof(Element))
    to = std::copy_n(&line[0], line.length, to);
  else
    for (int64_t index = 0; index < line.length; ++index)
      *to++ = line[index];
  return to;
}

std::pair<char *, char *> extentOf(Array array) {
  std::pair extent(array.data, array.data + array.elementSize());
  for (unsigned axis = 0; axis < array.rank; ++axis)
    (array.stride(axis) < 0 ? extent.first : extent.second) +=
        (array.length(axis) - 1) * array.stride(axis);
  return extent;
}

} // namespace

bool areFinite(const char *elements, int64_t count, DType dtype) {
  switch (dtype) {
  case DType::Float64:
  case DType::Complex128:
    return areFinite<double>(elements, dtype == DType::Float64 ? count : 2 * count);
  case DType::Float32:
  case DType::Complex64:
    return areFinite<float>(elements, dtype == DType::Float32 ? count : 2 * count);
  default:
    return true;
  }
}

void pack(Array from, char *to) {
  if (from.isContiguous())
    std::memcpy(to, from.data, from.size() * from.elementSize());
  else
    withSize(from.elementSize(), [&]<typename Element>(Element) {
      packFrom(from, 0, from.data, reinterpret_cast<Element *>(to));
    });
}

bool overlap(Array first, Array second) {
  auto [begin, end] = extentOf(first);
  auto [otherBegin, otherEnd] = extentOf(second);
  return begin < otherEnd && otherBegin < end && first.size() != 0 && second.size() != 0;
}

} // namespace routines

llvm::ArrayRef<HelperSymbol> routineHelpers() {
  using namespace routines;
  static const auto symbols = llvm::to_vector_of<HelperSymbol>(llvm::concat<const HelperSymbol>(
      indexingRoutines(), linearAlgebraRoutines(), productRoutines(), searchingRoutines(),
      sequenceRoutines(), sortingRoutines(), ufuncRoutines(), numpyRandomRoutines(),
      pythonRandomRoutines()));
  return symbols;
}

} // namespace pvjit
