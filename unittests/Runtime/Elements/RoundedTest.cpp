#include "Elements/Rounded.h"

#include <gtest/gtest.h>

#include <random>

namespace pvjit {
namespace {

struct Case {
  const char *name;
  double (*rounded)(double);
  double (*libms)(double);
  long double (*exact)(long double);
  double from, to;
};

class Rounded : public testing::TestWithParam<Case> {};

/// libm rounds the wrong way only near a tie, so each such case has to be left in doubt.
TEST_P(Rounded, IsLibmsOrInDoubtNearTies) {
  if (!Cpu::target().allowsGuardedMath())
    GTEST_SKIP() << "this libm's error bound is not known";
  const Case &each = GetParam();
  std::mt19937_64 random(3); // NOLINT(bugprone-random-generator-seed)
  constexpr int count = 2'000'000;
  int doubts = 0, misrounded = 0;
  for (int trial = 0; trial < count; ++trial) {
    double x = std::uniform_real_distribution(each.from, each.to)(random);
    double found = each.rounded(x), expected = each.libms(x);
    doubts += int(std::isnan(found));
    misrounded += int(expected != double(each.exact(x)));
    ASSERT_TRUE(std::isnan(found) || found == expected) << std::hexfloat << x;
  }
  EXPECT_GT(misrounded, 0);
  EXPECT_LT(doubts, count / 6);
}

INSTANTIATE_TEST_SUITE_P(
    Each, Rounded,
    testing::Values(Case{"ExpNearZero", rounded::exponential, ::exp, ::expl, -1, 1},
                    Case{"ExpFar", rounded::exponential, ::exp, ::expl, -720, 720},
                    Case{"LogNearOne", rounded::logarithm, ::log, ::logl, 0.85, 1.15},
                    Case{"LogWithinAFactorOfTwo", rounded::logarithm, ::log, ::logl, 0.5, 2},
                    Case{"LogFar", rounded::logarithm, ::log, ::logl, 0, 100}),
    [](const auto &info) { return info.param.name; });

TEST(RoundedEdges, AreLeftToLibm) {
  for (double x : {0.0, -0.0, -1.0, 5e-324, double(INFINITY), double(NAN)})
    EXPECT_TRUE(std::isnan(rounded::logarithm(x))) << x;
  for (double x : {710.0, -710.0, 1e300, double(-INFINITY), double(NAN)})
    EXPECT_TRUE(std::isnan(rounded::exponential(x))) << x;
}

} // namespace
} // namespace pvjit
