#include "Elements/Sines.h"

#include "pvjit/Pipeline/Compiler.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace pvjit {
namespace {

class Sines : public testing::TestWithParam<Wave> {
protected:
  void SetUp() override {
    if (!hostAllowsGuardedMath())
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

TEST_P(Sines, StandInForNoOtherCodeHoweverGood) {
  EXPECT_TRUE(isLibms(GetParam(), apply<double>));
  EXPECT_FALSE(isLibms(GetParam(), apply<long double>));
}

INSTANTIATE_TEST_SUITE_P(Both, Sines, testing::Values(Wave::Sine, Wave::Cosine));

} // namespace
} // namespace pvjit
