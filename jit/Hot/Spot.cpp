#include "Spot.h"

#include "pvjit/Runtime/CPython.h"

namespace pvjit::hot {
namespace {

/// A callee that is called less, and is hot all the same, is found by sampling.
constexpr unsigned callsBeforeCalleeCompile = 500;

/// A program keeps its function alive, which must not delay the end of a closure's variables.
Ref withoutClosure(PyObject *function) {
  return PyFunction_GET_CLOSURE(function)
             ? cpython::functionLike(function, PyFunction_GET_CODE(function))
             : Ref::borrow(function);
}

} // namespace

std::unique_ptr<Spot> Spot::make(PyObject *function) {
  Ref root = withoutClosure(function);
  Ref owner = root ? newBareJitFunction(root.get(), {}) : Ref();
  PyErr_Clear();
  return owner ? std::make_unique<Spot>(std::move(owner)) : nullptr;
}

Spot::Spot(Ref owner) : owner(std::move(owner)) {
  program.callsBeforeCalleeCompile = callsBeforeCalleeCompile;
  unit.callsUntilHot = 0;
  refusal = unit.refusal;
  if (unit.info.isGenerator)
    refusal = "a generator or coroutine that CPython has started stays there";
}

Duration Spot::compileTime() {
  if (std::exchange(versionsTimed, program.stats.versions()) != program.stats.versions()) {
    auto total = std::chrono::duration_cast<Duration>(
        std::chrono::duration<double, std::milli>(program.record().compileTimeMs));
    allCompiling += total - std::exchange(timeCompiling, total);
  }
  return timeCompiling;
}

} // namespace pvjit::hot
