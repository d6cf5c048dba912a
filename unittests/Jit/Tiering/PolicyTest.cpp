#include "pvjit/Jit/Tiering/Policy.h"

#include "Tiering/TieringTuning.h"

#include <gtest/gtest.h>

namespace pvjit::tiering {
namespace {

using namespace std::chrono_literals;
using Stage = Spot::Stage;
using Verdict = Spot::Verdict;

constexpr Survey longLoop{.work = tuning::surveyedWork, .ticks = 300, .size = 20};

class PolicyTest : public testing::Test {
protected:
  Policy policyWith(bool hasSpareCore) {
    return {[this] { return time; }, hasSpareCore};
  }

  int32_t judge(const Survey &survey, Precedent precedent = Precedent::None) {
    spot.survey = survey;
    return policy.judge(spot, isDispatched, [&] { return precedent; });
  }

  /// The ticks that the last of a window of such runs gives.
  int32_t runFor(Duration each, bool hasExited = true) {
    int32_t ticks = 0;
    for (unsigned run = 0; run < tuning::judgedRuns; ++run)
      ticks = policy.noteRun(spot, std::exchange(time, time + each), hasExited);
    return ticks;
  }

  bool showsTooMuch(Duration each, Duration between) {
    Showing showing;
    bool answer = false;
    for (unsigned sample = 0; sample < tuning::samplesPerWindow; ++sample) {
      EXPECT_FALSE(answer);
      time += between * tuning::showsPerSample;
      answer = policy.showsTooMuch(showing, std::exchange(time, time + each));
    }
    return answer;
  }

  Clock::time_point time;
  Policy policy = policyWith(/*hasSpareCore=*/true);
  Spot spot;
  bool isDispatched = false;
};

TEST_F(PolicyTest, ALoopEarnsItsCompilationAndIsThenRecordedAndOptimised) {
  EXPECT_EQ(judge({.work = 100, .runs = 1}), 0);
  EXPECT_EQ(spot.stage, Stage::Surveying);
  // A fifth of 36 ms, at 20 steps of 1.5 ns a tick.
  EXPECT_NEAR(judge(longLoop), 240'000, 1);
  EXPECT_EQ(spot.stage, Stage::Recording);
  EXPECT_EQ(judge(longLoop), 0);
  EXPECT_EQ(spot.stage, Stage::Recording);
  EXPECT_EQ(judge({.work = tuning::recordedWork, .ticks = 7'500, .size = 20}), 0);
  EXPECT_EQ(spot.stage, Stage::Optimised);
}

TEST_F(PolicyTest, TheWaitDependsOnTheCoresAndOnEarlierRuns) {
  auto wait = [&](Precedent precedent) {
    spot = {};
    return judge(longLoop, precedent);
  };
  int32_t usual = wait(Precedent::None);
  EXPECT_LT(wait(Precedent::Optimised), usual / 10);
  EXPECT_GT(wait(Precedent::GivenBack), usual * 10);
  Spot alone{.survey = longLoop};
  EXPECT_GT(policyWith(false).judge(alone, false, [] { return Precedent::None; }), usual * 5);
}

TEST_F(PolicyTest, UnsuitedCodeIsLookedAtLessAndLessOften) {
  Survey callsOut{.work = tuning::leastSurveyedWork, .losses = tuning::leastSurveyedWork};
  int32_t first = judge(callsOut);
  EXPECT_EQ(spot.verdict, Verdict::CallsOut);
  EXPECT_EQ(judge(callsOut), 4 * first);
  for (int retry = 0; retry < 100; ++retry)
    EXPECT_GT(judge(callsOut), first);
  judge({.work = 3'000, .size = tuning::largestOptimised + 1});
  EXPECT_EQ(spot.verdict, Verdict::TooLarge);
}

TEST_F(PolicyTest, WhatRecordingFindsCanStillRuleCodeOut) {
  judge(longLoop);
  judge({.work = tuning::recordedWork, .losses = tuning::recordedWork / 2});
  EXPECT_EQ(spot.stage, Stage::Surveying);
  EXPECT_EQ(spot.verdict, Verdict::CallsOut);
}

TEST_F(PolicyTest, ShortRunsAreLeftUnlessTheyRecurseOrAreDispatchedAnyway) {
  Survey tiny{.work = 120, .ticks = 12, .size = 10, .runs = tuning::surveyedRuns};
  judge(tiny);
  EXPECT_EQ(spot.verdict, Verdict::TooShort);
  isDispatched = true;
  judge(tiny);
  EXPECT_EQ(spot.stage, Stage::Recording);
  spot = {};
  isDispatched = false;
  tiny.recurses = true;
  judge(tiny);
  EXPECT_EQ(spot.stage, Stage::Recording);
}

TEST_F(PolicyTest, ACallbackNeedsLessWorkSinceNoCallerInlinesIt) {
  Survey modest{.work = 6'000, .ticks = 6, .size = 100, .runs = 6};
  judge(modest);
  EXPECT_EQ(spot.verdict, Verdict::TooShort);
  modest.isCallback = true;
  judge(modest);
  EXPECT_EQ(spot.stage, Stage::Recording);
}

TEST_F(PolicyTest, TheTimeInAShortCalleeCountsForItsCaller) {
  Spot callee{.workPerTick = 6}, caller{.stage = Stage::Recording, .workPerTick = 6'000};
  callee.retries = 1;
  EXPECT_EQ(Policy::hurry(caller, 700, callee), 700);
  callee.retries = 2;
  EXPECT_EQ(Policy::hurry(caller, 700, callee), 600);
  callee.retries = 4;
  EXPECT_EQ(Policy::hurry(caller, 700, callee), 0);
}

TEST_F(PolicyTest, CodeThatKeepsLeavingRestsForLongerEachTime) {
  EXPECT_EQ(runFor(5us), 0);
  int32_t first = runFor(100ns);
  EXPECT_GT(first, 0);
  EXPECT_EQ(spot.verdict, Verdict::KeepsLeaving);
  EXPECT_NEAR(runFor(100ns), 2 * first, 2);
  EXPECT_EQ(runFor(5us), 0);
  EXPECT_EQ(spot.verdict, Verdict::None);
  EXPECT_EQ(runFor(100ns), first);
}

TEST_F(PolicyTest, ARunThatDoesNotExitMayBeShorter) {
  EXPECT_EQ(runFor(500ns, /*hasExited=*/false), 0);
  EXPECT_GT(runFor(100ns, /*hasExited=*/false), 0);
}

TEST_F(PolicyTest, CodeIsGivenBackIfShowingItsFramesTakesMuchOfTheTime) {
  EXPECT_TRUE(showsTooMuch(100ns, 300ns));
  EXPECT_FALSE(showsTooMuch(100ns, 2us));
  // Samples in which another process had the core.
  EXPECT_FALSE(showsTooMuch(1ms, 100us));
}

TEST_F(PolicyTest, OnOneCoreTheCompilerRests) {
  policy.noteCompilation(100ms);
  EXPECT_TRUE(policy.mayCompile());
  Policy alone = policyWith(/*hasSpareCore=*/false);
  alone.noteCompilation(100ms);
  time += 299ms;
  EXPECT_FALSE(alone.mayCompile());
  time += 1ms;
  EXPECT_TRUE(alone.mayCompile());
}

TEST_F(PolicyTest, AnOuterLoopIsAwaitedForAWhile) {
  EXPECT_FALSE(Policy::awaitsOuterLoop(spot, /*isOutermost=*/true));
  unsigned turns = 1;
  while (Policy::awaitsOuterLoop(spot, /*isOutermost=*/false))
    ++turns;
  EXPECT_EQ(turns, tuning::turnsBeforeInnerEntry);
}

} // namespace
} // namespace pvjit::tiering
