// An array's elements in the order of some walk over its axes.
#pragma once

#include "llvm/ADT/SmallVector.h"

#include <cstdint>

namespace pvjit {

class Strided {
public:
  struct Axis {
    int64_t length;
    int64_t stride;

    bool operator==(const Axis &) const = default;
  };

  Strided(char *data, int64_t elementSize) : data(data), elementSize(elementSize) {}
  /// Axes are added from the fastest to the slowest, and merged where they run on.
  void addAxis(int64_t length, int64_t stride) {
    if (!axes.empty() && stride == axes.back().length * axes.back().stride)
      axes.back().length *= length;
    else if (length != 1)
      axes.push_back({length, stride});
  }

  /// Where so many elements from `begin` are, or null unless they are side by side.
  char *inPlace(int64_t begin, int64_t count) const {
    if (axes.size() > 1)
      return inOneRun(begin, count);
    return axes.empty() || axes[0].stride == elementSize ? data + (begin * elementSize) : nullptr;
  }
  void copyOut(int64_t begin, int64_t count, char *to) const;
  void copyIn(int64_t begin, int64_t count, char *from) const;
  /// After how many elements they repeat, or 0 if they never do.
  int64_t period() const;
  bool overlaps(const Strided &other) const;
  bool operator==(const Strided &) const = default;

  char *data;
  int64_t elementSize;
  llvm::SmallVector<Axis, 3> axes;

private:
  char *inOneRun(int64_t begin, int64_t count) const;
};

} // namespace pvjit
