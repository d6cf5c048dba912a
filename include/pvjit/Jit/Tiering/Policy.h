// Decides which code goes from the baseline to the optimiser, and when. It judges by what the code
// does, so a program gets the same tiers in each run. The clock only tells it to give code back.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

namespace pvjit::tiering {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::nanoseconds;

/// What some runs of a function have done, with their callees.
struct Survey {
  /// In the units of TieringTuning.h.
  uint64_t work = 0, losses = 0, ticks = 0;
  /// The different steps that ran.
  uint64_t size = 0;
  /// Those that were watched to their end.
  unsigned runs = 0;
  bool recurses = false;
  /// C calls it, so no caller can inline it.
  bool isCallback = false;
};

/// What became of a function in an earlier run.
enum class Precedent : uint8_t { None, Optimised, GivenBack };

/// Samples of the time that a version takes to show its frames.
struct Showing {
  Clock::time_point since;
  Duration sampled{};
  unsigned samples = 0;
};

/// Where one function stands.
struct Spot {
  enum class Stage : uint8_t { Surveying, Recording, Optimised };
  /// Why it is in the baseline, if the policy has looked at it.
  enum class Verdict : uint8_t { None, TooShort, TooLarge, CallsOut, KeepsLeaving };

  Stage stage = Stage::Surveying;
  Verdict verdict = Verdict::None;
  /// What has been watched at this stage.
  Survey survey;
  double workPerTick = 1;
  unsigned retries = 0, rests = 0;
  /// Since it was last judged.
  unsigned optimisedRuns = 0;
  Duration optimisedTime{};
  unsigned turnsWaited = 0;
};

class Policy {
public:
  Policy(std::function<Clock::time_point()> now, bool hasSpareCore)
      : now(std::move(now)), hasSpareCore(hasSpareCore) {}

  /// Whether enough has been watched at the spot's stage.
  /// The new countdown of a function on whose behalf so much work was done. Its own ticks do not
  /// tell, as a survey may end within the first.
  static int32_t credit(const Spot &spot, int32_t countdown, double work);
  /// The new countdown of a function whose callee has again been found too short.
  static int32_t hurry(const Spot &caller, int32_t countdown, const Spot &callee);
  static bool hasSeenEnough(const Spot &spot);

  // Each of these gives the ticks that the spot should run for before it is offered again.

  /// After watching it. A function whose every call is dispatched anyway is never too short.
  /// `recall` is asked only about one that suits the optimiser.
  int32_t judge(Spot &spot, bool isDispatched, const std::function<Precedent()> &recall) const;
  /// While the compiler is busy.
  static int32_t poll(const Spot &spot);
  /// After its optimised code has run, from this time on.
  int32_t noteRun(Spot &spot, Clock::time_point started, bool hasExited) const;

  /// Adds a sample, which began at that time. Whether the version loses more than it could gain.
  bool showsTooMuch(Showing &showing, Clock::time_point started) const;

  /// Whether a loop with no optimised code should be passed over for one around it.
  static bool awaitsOuterLoop(Spot &spot, bool isOutermost);

  /// Whether an idle compiler may begin.
  bool mayCompile() const { return now() >= restsUntil; }
  void noteCompilation(Duration taken);

  const std::function<Clock::time_point()> now;

private:
  bool hasSpareCore;
  Clock::time_point restsUntil;
};

} // namespace pvjit::tiering
