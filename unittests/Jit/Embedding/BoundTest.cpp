// Python.h has to come before the standard headers.
#include <Python.h>

#include "Support.h"

#include <gtest/gtest.h>

#include <cmath>
#include <future>

namespace pvjit {
namespace {

constexpr const char *source = R"(import math
import numpy as np

RATE = 0.5
CURVE = np.array([1.0, 2.0, 4.0])

def helper(x):
    return x + 1.0

def formula(x, y):
    if x < 0:
        raise ValueError(f"{x} is negative")
    return helper(math.sqrt(x)) * RATE + y

def run(code):
    exec(code, globals())

def discount(i, scale=2.0):
    return scale * np.exp(-CURVE[i])

def same(x):
    return x

def product(a, b):
    return a * b

def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)

def total(start, values):
    for value in values:
        start += value
    return start

def add_up(out, values, step=1):
    for i in range(len(values)):
        out[i] += values[i] * step
    return len(out)

def count_up(out, n):
    for i in range(len(out)):
        out[i] += 1
        n *= n
    return n % 1000

def spell(x):
    return len(str(x))
)";

class Bind : public testing::Test {
protected:
  template <typename Signature>
  Bound<Signature> bind(const std::string &name) {
    return valueOf(function(name).bind<Signature>());
  }
  Function function(const std::string &name) {
    return valueOf(engine().function(module, name, {.cache = false}));
  }
  void run(const std::string &code) { valueOf(function("run").call({code})); }

  /// Runs it on another thread while this one holds the GIL. False if it waited for that.
  static bool needsNoGil(const std::function<void()> &work) {
    PyGILState_STATE gil = PyGILState_Ensure();
    std::future<void> done = std::async(std::launch::async, work);
    bool isDone = done.wait_for(std::chrono::seconds(20)) == std::future_status::ready;
    PyGILState_Release(gil);
    done.get();
    return isDone;
  }

  Object module = valueOf(engine().loadSource(source));
};

TEST_F(Bind, RunsWithoutTheGil) {
  auto formula = bind<double(double, double)>("formula");
  auto discount = bind<double(int)>("discount");
  auto fib = bind<int(int)>("fib");
  auto total = bind<double(double, std::span<const double>)>("total");
  auto addUp = bind<size_t(std::span<double>, std::span<const float>)>("add_up");
  ASSERT_EQ(formula.whyGil() + discount.whyGil() + fib.whyGil() + total.whyGil() + addUp.whyGil(),
            "");
  Doubles out(100, 1);
  std::vector<float> in(100, 0.5);
  EXPECT_TRUE(needsNoGil([&] {
    EXPECT_EQ(valueOf(formula(9, 0.25)), 2.25);
    EXPECT_DOUBLE_EQ(valueOf(discount(-1)), 2 * std::exp(-4));
    EXPECT_EQ(valueOf(fib(20)), 6765);
    EXPECT_EQ(valueOf(addUp(out, in)), 100U);
    EXPECT_EQ(valueOf(total(1, out)), 151);
    EXPECT_EQ(valueOf(total(1, {})), 1);
  }));
}

TEST_F(Bind, NoticesWhatChanges) {
  auto formula = bind<double(double, double)>("formula");
  for (int rate = 1; rate < 100; ++rate) {
    run("RATE = " + std::to_string(rate) + ".0");
    ASSERT_EQ(valueOf(formula(9, 0)), 4.0 * rate);
  }
  run("def helper(x): return x");
  EXPECT_EQ(valueOf(formula(9, 0)), 3.0 * 99);
  run("helper.__code__ = (lambda x: -x).__code__");
  EXPECT_EQ(valueOf(formula(9, 0)), -3.0 * 99);
  EXPECT_TRUE(needsNoGil([&] { EXPECT_EQ(valueOf(formula(4, 0)), -2.0 * 99); }));
  run("del RATE");
  EXPECT_EQ(errorOf(formula(9, 0)).type, "NameError");

  auto discount = bind<double(int)>("discount");
  run("CURVE[0] = 0.0");
  EXPECT_EQ(valueOf(discount(0)), 2);
  run("CURVE = np.array([9.0, 0.0])");
  EXPECT_EQ(valueOf(discount(1)), 2);
  run("CURVE = np.zeros(2, np.int64)");
  EXPECT_EQ(valueOf(discount(0)), 2);
}

TEST_F(Bind, AnErrorHasItsTraceback) {
  Error error = errorOf(bind<double(double, double)>("formula")(-1, 0));
  EXPECT_EQ(error.message, "-1.0 is negative");
  EXPECT_EQ(std::pair(error.file, error.line), std::pair(std::string("<embedded>"), 12));
  EXPECT_NE(error.traceback.find("line 12, in formula"), std::string::npos);
  EXPECT_EQ(errorOf(function("formula").bind<double(double)>()).type, "TypeError");
}

TEST_F(Bind, EachWriteIsMadeOnceAcrossAnExit) {
  Doubles out(40, 1), in(50, 2);
  auto addUp = bind<void(std::span<double>, std::span<const double>)>("add_up");
  EXPECT_EQ(errorOf(addUp(out, in)).type, "IndexError");
  EXPECT_EQ(out, Doubles(40, 3));

  auto countUp = bind<int(std::span<int32_t>, int)>("count_up");
  ASSERT_EQ(countUp.whyGil(), "");
  std::vector<int32_t> counts(9);
  for (int call = 0; call < 5; ++call)
    ASSERT_EQ(valueOf(countUp(counts, 3)), 441);
  EXPECT_EQ(counts, std::vector<int32_t>(9, 5));
}

TEST_F(Bind, SpansMayOverlapAndMayBeConst) {
  Doubles cells(200, 1);
  valueOf(bind<void(std::span<double>, std::span<const double>)>("add_up")(
      std::span(cells).subspan(1), std::span(cells).first(199)));
  EXPECT_EQ(cells.back(), 200);
  Error error =
      errorOf(bind<void(std::span<const double>, std::span<const double>)>("add_up")(cells, cells));
  EXPECT_EQ(error.message, "assignment destination is read-only");
}

TEST_F(Bind, AResultHasToFit) {
  using Complex = std::complex<double>;
  EXPECT_EQ(valueOf(bind<double(int)>("same")(-3)), -3);
  EXPECT_EQ(valueOf(bind<uint64_t(uint64_t)>("same")(UINT64_MAX)), UINT64_MAX);
  EXPECT_EQ(valueOf(bind<Complex(Complex, bool)>("product")({1, 2}, true)), Complex(1, 2));
  EXPECT_TRUE(valueOf(bind<bool(float)>("same")(0.5F)));
  EXPECT_EQ(errorOf(bind<int(double)>("same")(1.5)).type, "TypeError");
  EXPECT_EQ(errorOf(bind<uint8_t(int)>("same")(-1)).type, "OverflowError");
  EXPECT_EQ(errorOf(bind<int64_t(int64_t, int)>("product")(INT64_MAX, 2)).type, "OverflowError");
  EXPECT_EQ(valueOf(bind<double(int64_t, int)>("product")(INT64_MIN, 4)), -0x1p65);
}

TEST_F(Bind, CodeOnObjectsTakesTheGilAndSaysWhy) {
  auto spell = bind<int(double)>("spell");
  EXPECT_EQ(spell.whyGil(), "line 47 makes or uses objects");
  EXPECT_EQ(valueOf(spell(0.125)), 5);
}

TEST_F(Bind, ThreadsSeeOnlyValuesThatTheGlobalHasHad) {
  auto formula = bind<double(double, double)>("formula");
  std::atomic<bool> isDone = false;
  auto watch = [&] {
    double last = 0;
    while (!isDone)
      if (double now = valueOf(formula(9, 0));
          std::exchange(last, now) > now || now != std::floor(now))
        return false;
    return valueOf(formula(9, 0)) == 4 * 300.5;
  };
  std::future<bool> first = std::async(std::launch::async, watch),
                    second = std::async(std::launch::async, watch);
  for (int step = 0; step < 300; ++step)
    run("RATE += 1.0");
  isDone = true;
  EXPECT_TRUE(first.get() && second.get());
}

} // namespace
} // namespace pvjit
