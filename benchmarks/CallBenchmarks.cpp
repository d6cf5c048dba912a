// What one call of a small function costs a C++ host, by each way of making it.
#include <Python.h>

#include "pvjit/Engine.h"

#include <benchmark/benchmark.h>

#include <stdexcept>

namespace pvjit {
namespace {

constexpr const char *source = R"py(
def formula(x, y):
    return x * y + 1.0

def first(x, values):
    return x * values[0]

kept = []

def c_function(maker):
    kept.append(__import__(maker).cfunc("float64(float64, float64)")(formula))
    return kept[-1].address

def plain():
    return formula
)py";

template <typename T>
T valueOf(Result<T> result) {
  if (!result)
    throw std::runtime_error(result.error().traceback);
  return std::move(*result);
}

Function load(const std::string &name, Options::Mode mode = Options::Mode::Auto) {
  Engine engine = valueOf(Engine::create(PVJIT_PYTHON));
  static const Object module = valueOf(engine.loadSource(source));
  return valueOf(engine.function(module, name, {.mode = mode, .cache = false}));
}

/// `call` gives 1.5 * 2 + 1.
template <typename Call>
void measure(benchmark::State &state, Call call) {
  double x = 1.5;
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(x);
    if (call(x) != 4) {
      state.SkipWithError("a wrong result");
      break;
    }
  }
  state.SetItemsProcessed(state.iterations());
}

void bound(benchmark::State &state) {
  static const auto formula = valueOf(load("formula").bind<double(double, double)>());
  measure(state, [&](double x) { return *formula(x, 2); });
}

void boundWithSpan(benchmark::State &state) {
  auto first = valueOf(load("first").bind<double(double, std::span<const double>)>());
  const std::vector<double> values = {2};
  measure(state, [&](double x) { return *first(x, values) + 1; });
}

void cfunc(benchmark::State &state, const std::string &maker) {
  Result<Value> address = load("c_function", Options::Mode::Interpret).call({maker});
  if (!address)
    return state.SkipWithError(address.error().message.c_str());
  auto *formula = std::bit_cast<double (*)(double, double)>(std::get<int64_t>(*address));
  measure(state, [&](double x) { return formula(x, 2); });
}

void untyped(benchmark::State &state) {
  static const Function formula = load("formula");
  measure(state, [&](double x) { return std::get<double>(*formula.call({x, 2.0})); });
}

/// The plain function, for a host that holds the GIL throughout.
void vectorcall(benchmark::State &state) {
  auto formula = std::get<Object>(valueOf(load("plain", Options::Mode::Interpret).call()));
  PyGILState_STATE gil = PyGILState_Ensure();
  measure(state, [&](double x) {
    PyObject *arguments[] = {PyFloat_FromDouble(x), PyFloat_FromDouble(2)};
    PyObject *result = PyObject_Vectorcall(formula.get(), arguments, 2, nullptr);
    double value = PyFloat_AsDouble(result);
    for (PyObject *each : {arguments[0], arguments[1], result})
      Py_DECREF(each);
    return value;
  });
  PyGILState_Release(gil);
}

BENCHMARK(bound)->Threads(1)->Threads(2)->UseRealTime();
BENCHMARK(boundWithSpan);
BENCHMARK_CAPTURE(cfunc, pvjit, "pvjit");
// Its second thread shows what the machine's second core is worth at the time.
BENCHMARK_CAPTURE(cfunc, numba, "numba")->Threads(1)->Threads(2)->UseRealTime();
BENCHMARK(untyped);
BENCHMARK(vectorcall);

} // namespace
} // namespace pvjit
