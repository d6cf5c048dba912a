// Kernels, call overhead and compile time, through the embedding API. Native code is timed only
// after the oracle has passed it.
#include "pvjit/Engine.h"

#include <benchmark/benchmark.h>

#include <numeric>

namespace pvjit {
namespace {

constexpr const char *source = R"(
def axpy(out, a):
    for i in range(len(a)):
        out[i] += 0.5 * a[i]

def stencil(out, a):
    n, m = a.shape
    for i in range(1, n - 1):
        for j in range(1, m - 1):
            out[i, j] = 0.25 * (a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1])

def matmul(out, a):
    n = len(a)
    for i in range(n):
        for k in range(n):
            for j in range(n):
                out[i, j] += a[i, k] * a[k, j]

def collatz(limit):
    steps = 0
    for n in range(1, limit):
        while n != 1:
            n = 3 * n + 1 if n % 2 else n // 2
            steps += 1
    return steps

def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)

def increment(n):
    return n + 1

def copy_first(out, a):
    out[0] = a[0]
)";

/// A function of the source, which takes `number` or else two arrays of `shape`.
struct Case {
  std::string name;
  std::vector<int64_t> shape;
  int64_t number = 0;
};

class Arguments {
public:
  explicit Arguments(const Case &subject) {
    if (subject.shape.empty()) {
      values = {subject.number};
      return;
    }
    out.resize(
        std::reduce(subject.shape.begin(), subject.shape.end(), int64_t(1), std::multiplies()));
    in.resize(out.size());
    std::iota(in.begin(), in.end(), 1.0);
    values = {Buffer::of(std::span(out), subject.shape), Buffer::of(std::span(in), subject.shape)};
  }

  const std::vector<Value> &get() const { return values; }

private:
  std::vector<double> out, in;
  std::vector<Value> values;
};

Result<Function> load(const Case &subject, Options::Mode mode) {
  Result<Engine> engine = Engine::create(PVJIT_PYTHON);
  if (!engine)
    return engine.error();
  Result<Object> module = engine->loadSource(source);
  if (!module)
    return module.error();
  return engine->function(*module, subject.name, {.mode = mode, .cache = false});
}

template <typename T>
bool succeeded(benchmark::State &state, const Result<T> &result) {
  if (!result)
    state.SkipWithError((result.error().type + ": " + result.error().message).c_str());
  return bool(result);
}

bool passesOracle(benchmark::State &state, const Function &function, const Arguments &arguments) {
  Result<Record> record = function.verify(arguments.get());
  if (!succeeded(state, record))
    return false;
  bool isAllowed = record->claimTier() == ClaimTier::Public;
  if (!isAllowed)
    state.SkipWithError(record->summary().c_str());
  return isAllowed;
}

void timeCalls(benchmark::State &state, const Case &subject, Options::Mode mode) {
  Arguments arguments(subject);
  Result<Function> function = load(subject, mode);
  if (!succeeded(state, function) ||
      (mode != Options::Mode::Interpret && !passesOracle(state, *function, arguments)))
    return;
  for ([[maybe_unused]] auto iteration : state)
    if (!succeeded(state, function->call(arguments.get())))
      break;
}

void kernel(benchmark::State &state, const Case &subject) {
  timeCalls(state, subject, Options::Mode::Compile);
}

void callOverhead(benchmark::State &state, const Case &subject, Options::Mode mode) {
  timeCalls(state, subject, mode);
}

void compileTime(benchmark::State &state, const Case &subject) {
  Arguments arguments(subject);
  // Keeps LLVM's start and NumPy's import out of the first iteration.
  if (Result<Function> first = load(subject, Options::Mode::Compile);
      !succeeded(state, first) || !succeeded(state, first->compile(arguments.get())))
    return;
  for ([[maybe_unused]] auto iteration : state) {
    state.PauseTiming();
    Result<Function> function = load(subject, Options::Mode::Compile);
    state.ResumeTiming();
    if (!succeeded(state, function) || !succeeded(state, function->compile(arguments.get())))
      break;
  }
}

Case axpy() { return {.name = "axpy", .shape = {100'000}}; }
Case stencil() { return {.name = "stencil", .shape = {200, 200}}; }
Case matmul() { return {.name = "matmul", .shape = {48, 48}}; }
Case collatz() { return {.name = "collatz", .number = 3'000}; }
Case fib() { return {.name = "fib", .number = 24}; }
Case increment() { return {.name = "increment", .number = 1}; }
Case copyFirst() { return {.name = "copy_first", .shape = {1}}; }

BENCHMARK_CAPTURE(kernel, axpy, axpy())->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(kernel, stencil, stencil())->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(kernel, matmul, matmul())->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(kernel, collatz, collatz())->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(kernel, fib, fib())->Unit(benchmark::kMicrosecond);

BENCHMARK_CAPTURE(callOverhead, scalar, increment(), Options::Mode::Compile);
BENCHMARK_CAPTURE(callOverhead, scalarInCPython, increment(), Options::Mode::Interpret);
BENCHMARK_CAPTURE(callOverhead, buffers, copyFirst(), Options::Mode::Compile);
BENCHMARK_CAPTURE(callOverhead, buffersInCPython, copyFirst(), Options::Mode::Interpret);

BENCHMARK_CAPTURE(compileTime, increment, increment())->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(compileTime, collatz, collatz())->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(compileTime, stencil, stencil())->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(compileTime, matmul, matmul())->Unit(benchmark::kMillisecond);

} // namespace
} // namespace pvjit
