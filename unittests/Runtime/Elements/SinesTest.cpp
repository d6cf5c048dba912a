#include "Elements/Sines.h"
#include "Elements/Flags.h"

#include "pvjit/Pipeline/Compiler.h"
#include "pvjit/Pipeline/Cpu.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace pvjit {
namespace {

class Sines : public testing::TestWithParam<Wave> {
protected:
  void SetUp() override {
    if (!Cpu::target().allowsGuardedMath())
      GTEST_SKIP() << "this libm's error bound is not known";
  }

  template <typename Real>
  static void apply(const double *from, double *to, int64_t count) {
    std::transform(from, from + count, to, [](Real angle) {
      return double(GetParam() == Wave::Sine ? std::sin(angle) : std::cos(angle));
    });
  }
};

TEST_P(Sines, GiveLibmsBitsAndSeldomAskForThem) {
  std::mt19937_64 random(1); // NOLINT(bugprone-random-generator-seed)
  for (double reach : {1e-4, 0.2, 1.0, 3.2, 100.0, 6e4}) {
    std::vector<double> angles(1'000'003), expected(angles.size()), found(angles.size());
    std::ranges::generate(angles,
                          [&] { return std::uniform_real_distribution(-reach, reach)(random); });
    auto count = int64_t(angles.size());
    int64_t asked = 0;
    apply<double>(angles.data(), expected.data(), count);
    guardedWave(GetParam(), angles.data(), found.data(), count,
                [&](const double *from, double *to, int64_t doubts) {
                  asked += doubts;
                  apply<double>(from, to, doubts);
                });
    EXPECT_TRUE(found == expected) << reach;
    EXPECT_LT(asked, count / 6) << reach;
  }
}

/// Angles whose result is 0.01 to 0.07 ulp from a tie, on both sides of the margin's edge.
TEST_P(Sines, GiveLibmsBitsNearTies) {
  std::mt19937_64 random(2); // NOLINT(bugprone-random-generator-seed)
  std::vector<double> angles;
  while (angles.size() < 200'000) {
    // glibc errs most where its table takes over from its series, at a result just above 1/8.
    double quarters = (2 * double(random() % 4)) + (GetParam() == Wave::Cosine ? 1 : 0);
    double angle = (quarters * M_PI_2) + std::uniform_real_distribution(0.11, 0.26)(random);
    long double exact = GetParam() == Wave::Sine ? sinl(angle) : cosl(angle);
    long double error = std::abs(std::ldexp(exact - double(exact), 52 - std::ilogb(exact)));
    if (error > 0.43 && error < 0.49)
      angles.push_back(angle);
  }
  auto count = int64_t(angles.size());
  std::vector<double> expected(count), found(count), rounded(count);
  apply<double>(angles.data(), expected.data(), count);
  apply<long double>(angles.data(), rounded.data(), count);
  guardedWave(GetParam(), angles.data(), found.data(), count, apply<double>);
  EXPECT_TRUE(rounded != expected);
  EXPECT_TRUE(found == expected);
}

TEST_P(Sines, RaiseOnlyLibmsFlags) {
  for (double angle : {double(NAN), 1e300, 0.0, double(INFINITY)}) {
    std::vector<double> angles(64, angle), found(64);
    clearFlags(warningFlags);
    guardedWave(GetParam(), angles.data(), found.data(), 64, apply<double>);
    EXPECT_EQ(std::fetestexcept(warningFlags), std::isinf(angle) ? FE_INVALID : 0) << angle;
  }
}

TEST_P(Sines, StandInForNoOtherCodeHoweverGood) {
  EXPECT_TRUE(isLibms(GetParam(), apply<double>));
  EXPECT_FALSE(isLibms(GetParam(), apply<long double>));
}

INSTANTIATE_TEST_SUITE_P(Both, Sines, testing::Values(Wave::Sine, Wave::Cosine));

} // namespace
} // namespace pvjit
