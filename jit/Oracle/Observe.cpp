// Runs a call in this process and notes what it gave.
#include "pvjit/Jit/Oracle/Oracle.h"

#include "Capture.h"
#include "Oracle/State/Photographer.h"

#include "pvjit/Runtime/CPython/CPython.h"

#include <chrono>

namespace pvjit::oracle {

Outcome timeCall(llvm::function_ref<PyObject *()> body) {
  Outcome outcome;
  auto started = std::chrono::steady_clock::now();
  outcome.result = Ref::steal(body());
  outcome.milliseconds =
      std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - started).count();
  outcome.exception = cpython::takeException();
  return outcome;
}

Observation observe(llvm::function_ref<PyObject *()> body, CallArguments arguments) {
  Capture capture;
  Observation seen{timeCall(body)};
  std::array printed = capture.finish();

  Photographer photographer;
  std::vector<Snapshot> &parts = seen.snapshot.children;
  parts.push_back(photographer.take(seen.label(), seen.object()));
  Snapshot after{"arguments"};
  for (size_t index = 0; index < arguments.total(); ++index)
    after.children.push_back(
        photographer.take("[" + std::to_string(index) + "]", arguments.values[index]));
  parts.push_back(std::move(after));
  llvm::move(printed, std::back_inserter(parts));
  return seen;
}

} // namespace pvjit::oracle
