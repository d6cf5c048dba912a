// `pvjit compile` as a C++ program. It is a host like any other, so the two cannot come to differ.
#include "pvjit/Engine.h"

#include <iostream>

namespace {

constexpr int couldNotRun = 3;

constexpr const char *source = R"(
def run(*hex_arguments):
    import os, signal
    from pvjit.cli import main

    signal.signal(signal.SIGINT, signal.default_int_handler)
    return main(["compile", *(os.fsdecode(bytes.fromhex(each)) for each in hex_arguments)])
)";

/// A file's name need not be UTF-8, which a string passed to Python must be.
std::string toHex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  for (unsigned char byte : bytes)
    hex += {digits[byte / 16], digits[byte % 16]};
  return hex;
}

pvjit::Result<pvjit::Value> run(const std::vector<pvjit::Value> &arguments) {
  auto engine = pvjit::Engine::create();
  if (!engine)
    return engine.error();
  auto module = engine->loadSource(source);
  if (!module)
    return module.error();
  auto function = engine->function(*module, "run", {.mode = pvjit::Options::Mode::Interpret});
  if (!function)
    return function.error();
  return function->call(arguments);
}

} // namespace

int main(int argc, char **argv) { // NOLINT(bugprone-exception-escape)
  std::vector<pvjit::Value> arguments;
  for (const char *argument : std::span(argv, argc).subspan(1))
    arguments.emplace_back(toHex(argument));
  pvjit::Result<pvjit::Value> status = run(arguments);
  if (status)
    return int(std::get<int64_t>(*status));
  std::cerr << "pvjit-compile: " << status.error().message << '\n';
  return couldNotRun;
}
