// Runs a Python function as native code on this program's own memory.
// Usage: host [PYTHON], where PYTHON has NumPy. The default is the one that pvjit is installed in.
#include <pvjit/Engine.h>

#include <iostream>

namespace {

constexpr const char *source = R"(
def accumulate(values):
    for i in range(1, len(values)):
        values[i] += values[i - 1]
)";

int fail(const pvjit::Error &error) {
  std::cerr << error.type << ": " << error.message << '\n';
  return 1;
}

} // namespace

int main(int argc, char **argv) { // NOLINT(bugprone-exception-escape)
  auto engine = pvjit::Engine::create(argc > 1 ? argv[1] : "");
  if (!engine)
    return fail(engine.error());
  auto module = engine->loadSource(source);
  if (!module)
    return fail(module.error());
  auto accumulate = engine->function(*module, "accumulate");
  if (!accumulate)
    return fail(accumulate.error());

  std::vector<double> values = {1, 2, 3, 4};
  std::vector<pvjit::Value> arguments = {pvjit::Buffer::of(std::span(values))};

  // The oracle leaves `values` as they are. The call writes to them.
  if (auto verified = accumulate->verify(arguments); !verified)
    return fail(verified.error());
  if (auto result = accumulate->call(arguments); !result)
    return fail(result.error());

  pvjit::Record record = accumulate->record();
  std::cout << record.summary() << "Total: " << values.back() << '\n';
  bool isRight = values == std::vector<double>{1, 3, 6, 10};
  return isRight && record.claimTier() == pvjit::ClaimTier::Public ? 0 : 1;
}
