// While a thread is watched, the evaluator runs all its steps, and shows each to the watcher.
#pragma once

#include "Routine.h"

namespace pvjit::baseline {

class Watcher {
public:
  virtual ~Watcher() = default;

  /// For just before the step runs.
  virtual void see(Routine &routine, Frame *frame, Step &step) = 0;
  virtual void seeBranch(Routine &routine, Frame *frame, Step &step, bool isTaken) = 0;
  /// The evaluator is about to leave the frame, which is still there.
  virtual void seeEnd(Frame *frame) = 0;

  PyThreadState *thread = nullptr;
};

inline Watcher *watcher = nullptr;

inline bool isWatching(PyThreadState *thread) { return watcher && watcher->thread == thread; }

} // namespace pvjit::baseline
