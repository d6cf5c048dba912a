#include "pvjit/Jit/Tiering/Policy.h"

#include "TieringTuning.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace pvjit::tiering {
namespace {

using Stage = Spot::Stage;
using Verdict = Spot::Verdict;

int32_t clamped(double ticks) { return int32_t(std::clamp<double>(ticks, 1, INT32_MAX)); }

int32_t ticksIn(const Spot &spot, std::chrono::duration<double> time) {
  return clamped(time / (tuning::timePerStep * spot.workPerTick));
}

bool losesMoreThan(const Survey &survey, double share) {
  return double(survey.losses) > share * double(survey.work);
}

Verdict verdictOn(const Survey &survey, bool isDispatched) {
  if (losesMoreThan(survey, tuning::toleratedLoss))
    return Verdict::CallsOut;
  if (survey.size > tuning::largestOptimised)
    return Verdict::TooLarge;
  uint64_t least = survey.isCallback ? tuning::leastWorkPerCallback : tuning::leastWorkPerRun;
  return !isDispatched && !survey.recurses && survey.work < survey.runs * least ? Verdict::TooShort
                                                                                : Verdict::None;
}

} // namespace

bool Policy::hasSeenEnough(const Spot &spot) {
  const Survey &survey = spot.survey;
  if (survey.size > tuning::largestOptimised)
    return true;
  if (spot.stage == Stage::Recording)
    return survey.work >= tuning::recordedWork ||
           (survey.work >= tuning::surveyedWork &&
            losesMoreThan(survey, 2 * tuning::toleratedLoss));
  return survey.work >= tuning::surveyedWork || survey.runs >= tuning::surveyedRuns ||
         (survey.work >= tuning::leastSurveyedWork &&
          losesMoreThan(survey, 2 * tuning::toleratedLoss));
}

int32_t Policy::judge(Spot &spot, bool isDispatched,
                      const std::function<Precedent()> &recall) const {
  if (!hasSeenEnough(spot))
    return 0;
  Survey survey = std::exchange(spot.survey, {});
  spot.workPerTick =
      std::max(1.0, double(survey.work) / double(std::max<uint64_t>(survey.ticks, 1)));
  spot.verdict = verdictOn(survey, isDispatched);
  if (spot.verdict != Verdict::None) {
    spot.stage = Stage::Surveying;
    return clamped(std::ldexp(tuning::ticksBeforeRetry, int(2 * spot.retries++)));
  }
  if (std::exchange(spot.stage, Stage::Recording) == Stage::Recording) {
    spot.stage = Stage::Optimised;
    return 0;
  }
  constexpr double factors[] = {1, tuning::earningIfCached, tuning::earningIfGivenBack};
  return ticksIn(spot,
                 (tuning::leastCompileTime + tuning::compileTimePerStep * survey.size) *
                     factors[size_t(recall())] *
                     (hasSpareCore ? tuning::earningWithSpareCore : tuning::earningOnOneCore));
}

int32_t Policy::credit(const Spot &spot, int32_t countdown, double work) {
  return int32_t(std::max(countdown - (work / spot.workPerTick), 0.0));
}

int32_t Policy::hurry(const Spot &caller, int32_t countdown, const Spot &callee) {
  if (caller.stage == Stage::Surveying)
    return caller.retries < callee.retries ? 0 : countdown;
  return callee.retries < 2 ? countdown
                            : credit(caller, countdown,
                                     std::ldexp(tuning::ticksBeforeRetry * callee.workPerTick,
                                                2 * (int(callee.retries) - 2)));
}

int32_t Policy::poll(const Spot &spot) { return ticksIn(spot, tuning::pollInterval); }

int32_t Policy::noteRun(Spot &spot, Clock::time_point started, bool hasExited) const {
  spot.turnsWaited = 0;
  spot.optimisedTime += (now() - started) * (hasExited ? 1 : tuning::entriesPerExit);
  if (++spot.optimisedRuns < tuning::judgedRuns)
    return 0;
  spot.optimisedRuns = 0;
  bool isTooShort =
      std::exchange(spot.optimisedTime, {}) < tuning::shortestRun * tuning::judgedRuns;
  spot.verdict = isTooShort ? Verdict::KeepsLeaving : Verdict::None;
  spot.rests = isTooShort ? spot.rests + 1 : 0;
  return isTooShort ? ticksIn(spot, tuning::firstRestInBaseline * std::exp2(spot.rests - 1)) : 0;
}

bool Policy::showsTooMuch(Showing &showing, Clock::time_point started) const {
  if (showing.samples++ == 0)
    showing.since = started;
  // Reading the clock takes about as long as showing one frame.
  Clock::time_point ended = now();
  showing.sampled +=
      std::clamp<Duration>((ended - started) - (now() - ended), {}, tuning::longestShow);
  if (showing.samples < tuning::samplesPerWindow)
    return false;
  Showing window = std::exchange(showing, {});
  return window.sampled * tuning::showsPerSample * tuning::costPerShow >
         (now() - window.since) * tuning::toleratedShowing;
}

bool Policy::awaitsOuterLoop(Spot &spot, bool isOutermost) {
  spot.turnsWaited += isOutermost || spot.turnsWaited == tuning::turnsBeforeInnerEntry ? 0 : 1;
  return !isOutermost && spot.turnsWaited < tuning::turnsBeforeInnerEntry;
}

void Policy::noteCompilation(Duration taken) {
  if (!hasSpareCore)
    restsUntil = now() + taken * tuning::restOnOneCore;
}

} // namespace pvjit::tiering
