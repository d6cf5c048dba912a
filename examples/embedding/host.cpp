// Prices an option by Monte Carlo on two threads. The payoff is the user's own Python function.
// Usage: host FORMULA [PYTHON], where PYTHON has NumPy. The default is the one that pvjit is
// installed in.
#include <pvjit/Engine.h>

#include <cmath>
#include <future>
#include <iostream>
#include <random>

namespace {

constexpr double spot = 100, rate = 0.03, volatility = 0.25, years = 1;
constexpr int steps = 12, pathsPerThread = 50'000, threads = 2;

using Payoff = pvjit::Bound<double(double, std::span<const double>)>;

pvjit::Result<double> meanPayoff(const Payoff &payoff, unsigned seed) {
  const double step = years / steps, discount = std::exp(-rate * years);
  std::mt19937_64 bits(seed);
  std::normal_distribution logReturn((rate - (volatility * volatility / 2)) * step,
                                     volatility * std::sqrt(step));
  std::vector<double> prices(steps);
  double total = 0;
  for (int path = 0; path < pathsPerThread; ++path) {
    double price = spot;
    for (double &each : prices)
      each = price *= std::exp(logReturn(bits));
    pvjit::Result<double> value = payoff(discount, prices);
    if (!value)
      return value;
    total += *value;
  }
  return total / pathsPerThread;
}

int fail(const pvjit::Error &error) {
  std::cerr << (error.traceback.empty() ? error.message + '\n' : error.traceback);
  return 1;
}

} // namespace

int main(int argc, char **argv) { // NOLINT(bugprone-exception-escape)
  if (argc < 2)
    return fail({.message = "usage: host FORMULA [PYTHON]"});
  auto engine = pvjit::Engine::create(argc > 2 ? argv[2] : "");
  if (!engine)
    return fail(engine.error());
  auto module = engine->loadFile(argv[1]);
  if (!module)
    return fail(module.error());
  auto function = engine->function(*module, "payoff");
  if (!function)
    return fail(function.error());

  const std::vector<double> sample = {100, 110, 125};
  auto record = function->verify({0.9, pvjit::Buffer::of(std::span(sample))});
  if (!record)
    return fail(record.error());
  std::cout << record->summary();

  auto payoff = function->bind<double(double, std::span<const double>)>();
  if (!payoff)
    return fail(payoff.error());
  if (std::string why = payoff->whyGil(); !why.empty())
    std::cout << "The threads will take turns, because " << why << '\n';
  std::vector<std::future<pvjit::Result<double>>> parts;
  parts.reserve(threads);
  for (unsigned seed = 0; seed < threads; ++seed)
    parts.push_back(std::async(std::launch::async, meanPayoff, std::cref(*payoff), seed));
  double price = 0;
  for (auto &part : parts) {
    pvjit::Result<double> mean = part.get();
    if (!mean)
      return fail(mean.error());
    price += *mean / threads;
  }
  std::cout << "Price: " << price << '\n';
}
