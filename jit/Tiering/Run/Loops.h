// Enters native code in a call that is already under way, at a loop header. The nest then runs for
// a stretch in CPython and a stretch natively, by turns, until one has shown itself the quicker.
#pragma once

#include "Tiering/Time.h"
#include "Progress.h"

#include "pvjit/Runtime/Frames/Activation.h"
#include "pvjit/Runtime/CPython/LiveFrames.h"

#include <list>
#include <set>

namespace pvjit::hot {

struct Spot;

struct Nest {
  enum class State : uint8_t {
    Trial,
    Faster,
    /// It runs natively, and nothing shows how far it has got.
    Untimed,
    Slower,
    KeepsExiting,
    HasNoVersion,
  };

  bool isNative() const { return state == State::Faster || state == State::Untimed; }

  State state = State::Trial;
  /// How the last trial ended.
  std::optional<State> verdict;
  /// How many times as fast as CPython it last ran natively, or 0.
  double speed = 0;
  uint64_t entries = 0;
  /// The instructions at which it has been entered, which need no more compiling.
  std::set<unsigned> entrances;
  /// It is left alone until then.
  Clock::time_point restsUntil;
  unsigned trialsLost = 0;

  struct Trial {
    /// Frames of other calls wait for the verdict.
    cpython::LiveFrame frame;
    Clock::time_point lastActive;
    unsigned round = 0, roundsLost = 0, roundsWarming = 0;
    Stretch inCPython;
    /// The thread's processor time when that stretch began.
    std::optional<Duration> startedAt;
    Duration compiling{};
    bool hasEnded = false;

    Duration stretchLength() const { return 8ms * (1 << round); }
  } trial;
};

class Loops {
public:
  explicit Loops(Spot &spot) : spot(spot) {}

  /// The frame was found in CPython, in a call that has lasted long.
  void sample(PyThreadState *thread, cpython::LiveFrame frame);
  /// At every tick. Returns whether a trial needs the next one soon.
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
    /// At the last tick.
    Duration clock;
    uint64_t versions, exits;
    bool hasCompiled = false;
    bool isPausing = false;
  };

  struct Whereabouts {
    /// A callee that is paused runs to its end in CPython, so not within one that may gain much.
    bool canPause = false;
    /// Null if it is in none, or cannot pause.
    const Nest *nest = nullptr;
  };

  static void atHeader(cpython::LiveFrame frame, unsigned offset);
  void arrive(cpython::LiveFrame frame, unsigned instruction, Duration waited);
  void enter(cpython::LiveFrame frame, unsigned instruction, Nest &nest, Progress progress);
  void advanceClock(Run &run);
  bool mayLoopLong(PyObject *code);
  Whereabouts find(const Run &run);
  void judge(Run &run);

  Spot &spot;
  Ref ending;
  std::list<Run> runs;
  /// By the address of a callee's code.
  llvm::DenseMap<PyObject *, bool> hasLoop;
};

} // namespace pvjit::hot
