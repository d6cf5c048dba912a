// Python.h has to come before the standard headers.
#include <Python.h>

#include "Support.h"

#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <thread>

namespace pvjit {
namespace {

constexpr const char *source = R"(
def add(a, b):
    return a + b

def divide(a, b):
    return a // b

def same(x):
    return x

def total(n):
    s = 0
    for i in range(n):
        s += i
    return s

def scale(out, a, factor=2.0):
    for i in range(len(a)):
        out[i] = a[i] * factor

def at(a, i, j):
    return a[i, j]

def address(a):
    return a.ctypes.data

def reads_its_frame():
    value = 2
    return locals()["value"]
)";

Function load(const std::string &name, Options options = {}) {
  options.cache = false;
  return valueOf(engine().function(valueOf(engine().loadSource(source)), name, options));
}

void expectCalls(const Function &function, uint64_t native, uint64_t fallback = 0) {
  Stats stats = function.record().stats;
  EXPECT_EQ(stats.nativeCalls, native);
  EXPECT_EQ(stats.fallbackCalls, fallback);
}

TEST(Engine, PassesScalars) {
  using Complex = std::complex<double>;
  Function add = load("add");
  EXPECT_EQ(call<int64_t>(add, {int64_t(2), int64_t(-5)}), -3);
  EXPECT_EQ(call<double>(add, {0.1, 0.2}), 0.30000000000000004);
  EXPECT_EQ(call<int64_t>(add, {true, true}), 2);
  EXPECT_EQ(call<Complex>(add, {Complex(1, 2), 0.5}), Complex(1.5, 2));
  EXPECT_EQ(call<std::string>(add, {std::string("na"), std::string("ïve")}), "naïve");
  expectCalls(add, 5);

  Function same = load("same");
  EXPECT_TRUE(call<bool>(same, {true}));
  EXPECT_TRUE(std::holds_alternative<std::monostate>(valueOf(same.call({std::monostate()}))));
  expectCalls(same, 2);
}

TEST(Engine, AnIntegerThatOutgrowsAWordIsAnObject) {
  Function add = load("add");
  EXPECT_EQ(call<Object>(add, {INT64_MAX, int64_t(1)}).repr(), "9223372036854775808");
  expectCalls(add, 1);
}

TEST(Engine, PassesKeywordsTuplesAndArrays) {
  Doubles out(2), in = {1, 2};
  valueOf(load("scale").call({buffer(out)}, {{"factor", 5.0}, {"a", buffer(in)}}));
  EXPECT_EQ(out, (Doubles{5, 10}));
  EXPECT_EQ(errorOf(load("add").call({1.0}, {{"b", 1.0}, {"b", 2.0}})).type, "TypeError");

  auto pair = call<Tuple>(load("add"), {Tuple{{1.5}}, Tuple{{Tuple{{true}}}}});
  EXPECT_EQ(std::get<double>(pair.items.at(0)), 1.5);
  EXPECT_TRUE(std::get<bool>(std::get<Tuple>(pair.items.at(1)).items.at(0)));

  auto sum = call<Buffer>(load("add"), {buffer(in), 0.5});
  auto twice = call<Buffer>(load("add"), {sum, sum});
  EXPECT_TRUE(std::ranges::equal(twice.elements<const double>().value(), Doubles{3, 5}));
  EXPECT_FALSE(twice.elements<float>());
}

TEST(Engine, ManyUntypedCallsAreAllCounted) {
  Function divide = load("divide");
  for (int64_t n = 1; n <= 3000; ++n)
    ASSERT_EQ(std::get<int64_t>(valueOf(divide.call({int64_t(-7), n}))),
              n > 7 ? -1 : (-7 - n + 1) / n);
  EXPECT_EQ(errorOf(divide.call({int64_t(1), int64_t(0)})).type, "ZeroDivisionError");
  EXPECT_EQ(call<double>(divide, {7.0, int64_t(2)}), 3);
  expectCalls(divide, 3002);
}

TEST(Engine, UsesTheHostsMemory) {
  Doubles out(3);
  const Doubles in = {1, 2, 3};
  Function scale = load("scale");
  valueOf(scale.call({buffer(out), buffer(in)}));
  EXPECT_EQ(out, (Doubles{2, 4, 6}));
  expectCalls(scale, 1);
  EXPECT_EQ(call<int64_t>(load("address"), {buffer(out)}), reinterpret_cast<intptr_t>(out.data()));
}

TEST(Engine, HonoursShapeAndStrides) {
  std::vector<int32_t> cells = {0, 1, 2, 3, 4, 5};
  Buffer matrix = Buffer::of(std::span(cells), {2, 3});
  Function at = load("at");
  EXPECT_EQ(call<int64_t>(at, {matrix, int64_t(1), int64_t(0)}), 3);
  matrix.strides = {4, 8};
  EXPECT_EQ(call<int64_t>(at, {matrix, int64_t(1), int64_t(0)}), 1);
  expectCalls(at, 2);
}

TEST(Engine, RefusesABufferThatLeavesItsSpan) {
  Function at = load("at");
  Doubles cells{1, 2, 3, 4, 5, 6};
  std::span four = std::span(cells).first(4);
  auto shaped = [&](std::vector<int64_t> shape, std::vector<int64_t> strides, int first = 0) {
    Buffer made = Buffer::of(four, std::move(shape));
    made.strides = std::move(strides);
    made.data = four.data() + first;
    return made;
  };
  for (const Buffer &outside :
       {shaped({2, 3}, {}), shaped({-2, -2}, {}), shaped({int64_t(1) << 61, 8}, {}),
        shaped({2, 2}, {24, 8}), shaped({2, 2}, {-16, 8}), shaped({2, 2}, {}, 1),
        shaped({3, 2}, {INT64_MIN, 8})}) {
    Result<Value> result = at.call({outside, int64_t(-1), int64_t(-1)});
    ASSERT_FALSE(result);
    EXPECT_EQ(result.error().type, "ValueError");
    EXPECT_TRUE(result.error().message.starts_with("a buffer's shape"));
  }
  EXPECT_EQ(call<double>(at, {shaped({1, 3}, {}), int64_t(-1), int64_t(-1)}), 3);
  EXPECT_EQ(call<double>(at, {shaped({2, 2}, {-16, 8}, 2), int64_t(-1), int64_t(-1)}), 2);
  EXPECT_EQ(call<double>(at, {shaped({9, 4}, {0, 8}), int64_t(-1), int64_t(-1)}), 4);
}

TEST(Engine, NeverWritesToAConstBuffer) {
  const Doubles out(2), in = {1, 2};
  Error error = errorOf(load("scale").call({buffer(out), buffer(in)}));
  EXPECT_EQ(error.type, "ValueError");
  EXPECT_EQ(error.message, "assignment destination is read-only");
  EXPECT_EQ(out, Doubles(2));
}

TEST(Engine, CompilesWithoutCalling) {
  Record record = valueOf(load("total").compile({int64_t(10)}));
  EXPECT_EQ(record.name, "total");
  EXPECT_EQ(record.status(), Status::CompiledFull);
  EXPECT_EQ(record.claimTier(), ClaimTier::Unvalidated);
  EXPECT_EQ(record.correct(), std::nullopt);
  EXPECT_EQ(record.stats.compilations, 1U);
  EXPECT_EQ(record.stats.nativeCalls, 0U);
}

TEST(Engine, VerifiesAndLeavesTheArguments) {
  Doubles out(3), in = {1, 2, 3};
  Function scale = load("scale");
  Record record = valueOf(scale.verify({buffer(out), buffer(in)}));
  EXPECT_EQ(out, Doubles(3));
  EXPECT_EQ(record.verdict.status, OracleStatus::Passed);
  EXPECT_EQ(record.claimTier(), ClaimTier::Public);
  EXPECT_GT(record.stats.nativeCalls, 0U);
  EXPECT_NE(record.toJson().find("COMPILED_FULL"), std::string::npos);
  EXPECT_NE(record.summary().find("Oracle: passed"), std::string::npos);
  EXPECT_NE(scale.explain().find("out and a do not overlap"), std::string::npos);
}

TEST(Engine, TheOracleCatchesAPlantedFault) {
  Function total = load("total", {.fault = "add-to-sub"});
  ASSERT_EQ(call<int64_t>(total, {int64_t(10)}), -45);
  Record record = valueOf(total.verify({int64_t(10)}));
  EXPECT_EQ(record.status(), Status::Failed);
  EXPECT_EQ(record.correct(), false);
  EXPECT_EQ(record.claimTier(), ClaimTier::None);
  // The faulty code is never used again.
  EXPECT_EQ(call<int64_t>(total, {int64_t(10)}), 45);
}

TEST(Engine, AnExceptionIsAValue) {
  Function divide = load("divide");
  Error error = errorOf(divide.call({int64_t(1), int64_t(0)}));
  EXPECT_EQ(error.kind, Error::Kind::Python);
  EXPECT_EQ(error.type, "ZeroDivisionError");
  EXPECT_EQ(error.message,
            PY_MINOR_VERSION < 14 ? "integer division or modulo by zero" : "division by zero");
  EXPECT_EQ(call<int64_t>(divide, {int64_t(-7), int64_t(2)}), -4);
  expectCalls(divide, 2);
}

TEST(Engine, AFailureToLoadIsAValue) {
  EXPECT_EQ(errorOf(engine().loadSource("def f(:")).type, "SyntaxError");
  EXPECT_EQ(errorOf(engine().loadSource("raise KeyError(1)")).type, "KeyError");
  Object module = valueOf(engine().loadSource("number = 1"));
  EXPECT_EQ(errorOf(engine().function(module, "missing")).type, "AttributeError");
  EXPECT_EQ(errorOf(engine().function(module, "number")).type, "TypeError");
}

TEST(Engine, CompileModeRefusesWhatAutoModeRuns) {
  EXPECT_EQ(errorOf(load("reads_its_frame", {.mode = Options::Mode::Compile}).call()).kind,
            Error::Kind::Compile);
  Function lenient = load("reads_its_frame");
  EXPECT_EQ(call<int64_t>(lenient), 2);
  EXPECT_NE(lenient.record().status(), Status::CompiledFull);
}

TEST(Engine, InterpretModeClaimsNothing) {
  Function total = load("total", {.mode = Options::Mode::Interpret});
  EXPECT_EQ(call<int64_t>(total, {int64_t(10)}), 45);
  expectCalls(total, 0, 1);
  EXPECT_EQ(total.record().status(), Status::CompatibilityExecuted);
  EXPECT_EQ(total.record().claimTier(), ClaimTier::None);
}

TEST(Engine, TakesCallsFromManyThreads) {
  constexpr int64_t calls = 500, threadCount = 16;
  Function total = load("total");
  valueOf(total.compile({int64_t(1)}));
  auto work = [&](int64_t first) {
    for (int64_t n = first; n < first + calls; ++n)
      EXPECT_EQ(call<int64_t>(total, {n}), n * (n - 1) / 2);
  };
  std::vector<std::jthread> threads(threadCount);
  for (int64_t index = 0; index < threadCount; ++index)
    threads[index] = std::jthread(work, index * 10'000);
  threads.clear();
  expectCalls(total, threadCount * calls);
}

TEST(Engine, IsCreatedAndDestroyedOnManyThreadsAtOnce) {
  auto work = [] {
    for (int64_t n = 0; n < 10; ++n) {
      // Its engine is gone before it is called.
      Function total = load("total");
      EXPECT_EQ(call<int64_t>(total, {n}), n * (n - 1) / 2);
      expectCalls(total, 1);
    }
  };
  std::array<std::jthread, 8> threads;
  for (std::jthread &thread : threads)
    thread = std::jthread(work);
}

/// Exits with 0 if native code ran in an interpreter that the host started and then finalised.
[[noreturn]] void hostWithItsOwnInterpreter() {
  PyConfig config;
  PyConfig_InitPythonConfig(&config);
  PyConfig_SetBytesString(&config, &config.executable, PVJIT_PYTHON);
  Py_InitializeFromConfig(&config);
  PyConfig_Clear(&config);
  bool isRight = false;
  {
    PyObject *globals = PyModule_GetDict(PyImport_AddModule("__main__"));
    PyRun_SimpleString("offset = 40\ndef shifted(x): return x + offset");
    Object original(PyDict_GetItemString(globals, "shifted"));
    Function shifted = valueOf(valueOf(Engine::create()).function(original, {.cache = false}));
    isRight = call<int64_t>(shifted, {int64_t(2)}) == 42;
    PyRun_SimpleString("offset = 1");
    isRight &= call<int64_t>(shifted, {int64_t(2)}) == 3;
    isRight &= shifted.record().stats.nativeCalls == 2 && PyGILState_Check() != 0;
  }
  std::_Exit(Py_FinalizeEx() == 0 && isRight ? 0 : 1);
}

TEST(EngineDeathTest, UsesTheHostsInterpreter) {
  // This style starts a new process, in which no other test has started Python.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(hostWithItsOwnInterpreter(), testing::ExitedWithCode(0), "");
}

/// `scale` with its one version taken by separate, contiguous float64 arrays.
class Guard : public testing::Test {
protected:
  Function pinned(bool fallback) {
    Function scale = load("scale", {.maxSpecializations = 1, .fallback = fallback});
    Doubles scratch(in.size());
    valueOf(scale.call({buffer(scratch), buffer(in)}));
    expectCalls(scale, 1);
    return scale;
  }

  void expectDiverted(const std::vector<Value> &arguments) {
    Function scale = pinned(true);
    valueOf(scale.call(arguments));
    expectCalls(scale, 1, 1);
    EXPECT_EQ(scale.record().stats.guardFailures, 1U);
    EXPECT_TRUE(scale.record().fallbackUsed);
  }

  GuardRecord refusal(const std::vector<Value> &arguments) {
    Function scale = pinned(false);
    Error error = errorOf(scale.call(arguments));
    EXPECT_EQ(error.kind, Error::Kind::Guard);
    expectCalls(scale, 1);
    EXPECT_EQ(out, Doubles(4));
    EXPECT_EQ(in, (Doubles{1, 2, 3, 4}));
    GuardRecord record = error.guard.value_or(GuardRecord());
    EXPECT_EQ(record.function, "scale");
    EXPECT_NE(record.expected, record.actual);
    return record;
  }

  std::vector<Value> withSingles() { return {buffer(out), buffer(singles)}; }
  std::vector<Value> withEveryOther() {
    return {buffer(out), Buffer{.data = in.data(), .shape = {2}, .strides = {2 * sizeof(double)}}};
  }
  std::vector<Value> withOverlap() {
    return {Buffer::of(std::span(in).subspan(1)), Buffer::of(std::span(in).first(3))};
  }

  Doubles out = Doubles(4);
  Doubles in = {1, 2, 3, 4};
  std::array<float, 4> singles = {0.5, 1.5, 2.5, 3.5};
};

TEST_F(Guard, ArgumentCountDivertsToCPythonsError) {
  Function scale = pinned(true);
  Error error = errorOf(scale.call({buffer(out)}));
  EXPECT_EQ(error.kind, Error::Kind::Python);
  EXPECT_EQ(error.type, "TypeError");
  EXPECT_EQ(error.message, "scale() missing 1 required positional argument: 'a'");
  expectCalls(scale, 1, 0);
}

TEST_F(Guard, ArgumentCountRefuses) {
  EXPECT_EQ(refusal({buffer(out)}).guard, "argument_count");
  EXPECT_EQ(refusal({buffer(out), buffer(in), 2.0, 2.0}).guard, "argument_count");
}

TEST_F(Guard, DtypeDiverts) {
  expectDiverted(withSingles());
  EXPECT_EQ(out, (Doubles{1, 3, 5, 7}));
}

TEST_F(Guard, DtypeRefuses) {
  GuardRecord record = refusal(withSingles());
  EXPECT_EQ(record.guard, "dtype");
  EXPECT_EQ(record.argument, "a");
}

TEST_F(Guard, LayoutDiverts) {
  expectDiverted(withEveryOther());
  EXPECT_EQ(out, (Doubles{2, 6, 0, 0}));
}

TEST_F(Guard, LayoutRefuses) {
  GuardRecord record = refusal(withEveryOther());
  EXPECT_EQ(record.guard, "layout");
  EXPECT_EQ(record.argument, "a");
}

TEST_F(Guard, AliasingDiverts) {
  expectDiverted(withOverlap());
  // Each iteration reads what the one before wrote.
  EXPECT_EQ(in, (Doubles{1, 2, 4, 8}));
}

TEST_F(Guard, AliasingRefuses) { EXPECT_EQ(refusal(withOverlap()).guard, "aliasing"); }

} // namespace
} // namespace pvjit
