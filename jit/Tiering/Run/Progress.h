// How far a loop nest has got, read from the frame's own values. Counting its iterations would
// slow what is being timed.
#pragma once

#include "pvjit/Runtime/Frames/PythonCode.h"

namespace pvjit::hot {

/// The header blocks of the loops around an instruction, outermost first.
std::vector<unsigned> loopsAround(const bytecode::Code &code, unsigned instruction);

/// For each of those loops whose iterator or counter shows it, a number that an iteration raises by
/// one.
struct Progress {
  Progress() = default;
  Progress(const PythonCode &code, unsigned instruction, llvm::ArrayRef<PyObject *> slots);

  struct Level {
    unsigned header;
    int64_t position;
  };
  std::vector<Level> levels;
};

/// A time for which a nest ran.
struct Stretch {
  Progress from, to;
  double milliseconds = 0;
};

/// Bounds on how many times as fast as `base` the nest went in `other`.
struct SpeedRange {
  double least = 0, most = INFINITY;
};
SpeedRange compareSpeeds(const Stretch &base, const Stretch &other);

} // namespace pvjit::hot
