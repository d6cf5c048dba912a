// On-stack replacement (OSR): enters native code at a loop header, in a call that is under way. The
// nest is then timed in CPython and natively by turns, until one has shown itself the quicker.
#pragma once

#include "JitTuning.h"
#include "Progress.h"
#include "Tiering/Time.h"

#include "pvjit/Runtime/CPython/LiveFrames.h"
#include "pvjit/Runtime/Frames/Activation.h"

#include <list>
#include <set>

namespace pvjit::hot {

struct HotFunction;

struct Nest {
  enum class State : uint8_t {
    Comparing,
    Faster,
    /// The nest runs natively, and cannot be timed because nothing shows how far it has got.
    Untimed,
    Slower,
    KeepsExiting,
    HasNoVersion,
  };

  bool isNative() const { return state == State::Faster || state == State::Untimed; }

  State state = State::Comparing;
  /// How the last comparison ended.
  std::optional<State> verdict;
  /// How many times as fast as CPython it last ran natively, or 0.
  double speed = 0;
  uint64_t entries = 0;
  /// The instructions at which it has been entered, which need no more compiling.
  std::set<unsigned> entrances;
  /// The nest is neither watched nor entered until this time.
  Clock::time_point restsUntil;
  unsigned comparisonsLost = 0;

  struct Comparison {
    /// Frames of other calls wait for the verdict.
    cpython::LiveFrame frame;
    Clock::time_point lastActive;
    unsigned round = 0, roundsLost = 0, roundsWarming = 0;
    Stretch inCPython;
    /// The thread's processor time when that stretch began.
    std::optional<Duration> startedAt;
    Duration compiling{};
    bool hasEnded = false;

    Duration stretchLength() const { return tuning::firstStretch * (1 << round); }
  } comparison;
};

class Loops {
public:
  explicit Loops(HotFunction &hotFunction) : hotFunction(hotFunction) {}

  /// The frame was found in CPython, in a call that has lasted long.
  void sample(PyThreadState *thread, cpython::LiveFrame frame);
  /// At every tick. Returns whether a comparison needs the next one soon.
  bool review();
  bool any(Nest::State verdict) const;

  /// Stops waiting for a loop to go round, if that is taking too long or `atOnce`.
  static void reviewWatch(bool atOnce = false);

  /// By the outermost loop's header block.
  std::map<unsigned, Nest> nests;

private:
  /// A frame that is running natively.
  struct Run {
    Nest &nest;
    PyThreadState *thread;
    unsigned long threadId;
    cpython::LiveFrame caller;
    Stretch stretch;
    /// The thread's processor time and the program's counts at the last tick.
    Duration clock;
    uint64_t versions, exits;
    bool hasCompiled = false;
    bool isPausing = false;
  };

  struct Whereabouts {
    /// False within a callee that may gain much, since a pause would leave the rest of it to
    /// CPython.
    bool canPause = false;
    /// The nest that the frame is in now. Null if there is none, or the frame cannot pause.
    const Nest *nest = nullptr;
  };

  static void atHeader(cpython::LiveFrame frame, unsigned offset);
  void arrive(cpython::LiveFrame frame, unsigned instruction, Duration waited);
  void enter(cpython::LiveFrame frame, unsigned instruction, Nest &nest, Progress progress);
  void advanceClock(Run &run);
  bool mayLoopLong(PyObject *code);
  Whereabouts find(const Run &run);
  void judge(Run &run);

  HotFunction &hotFunction;
  Ref ending;
  std::list<Run> runs;
  /// By the address of a callee's code.
  llvm::DenseMap<PyObject *, bool> hasLoop;
};

} // namespace pvjit::hot
