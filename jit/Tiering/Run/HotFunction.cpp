#include "HotFunction.h"

#include "JitTuning.h"

#include "pvjit/Runtime/CPython/CPython.h"

namespace pvjit::hot {

HotFunction::HotFunction(PyObject *function)
    : program(PyFunction_GET_CODE(function), {}), unit(program.rootFor(function)) {
  program.callsBeforeCalleeCompile = tuning::callsBeforeCalleeCompile;
  unit.callsUntilHot = 0;
  refusal = unit.refusal;
  if (unit.info.isGenerator)
    refusal = "a generator or coroutine that CPython has started stays there";
}

Duration HotFunction::compileTime() {
  if (std::exchange(versionsTimed, program.stats.versions()) != program.stats.versions()) {
    auto total = std::chrono::duration_cast<Duration>(
        std::chrono::duration<double, std::milli>(program.record().compileTimeMs));
    allCompiling += total - std::exchange(timeCompiling, total);
  }
  return timeCompiling;
}

} // namespace pvjit::hot
