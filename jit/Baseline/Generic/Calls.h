// Calls anything. A site that has met one kind of callee goes straight to that kind's caller.
#pragma once

#include "Baseline/Step.h"

namespace pvjit::baseline {

struct Call {
  /// With self, if there is one. The slot before them is free.
  PyObject **arguments;
  size_t count;
  PyObject *callee;
};

inline Call callAt(PyObject **top, const Step &step) {
  PyObject **first = top - step.inputs;
  bool hasSelf = first[cpython::selfFollowsCallee ? 1 : 0] != nullptr;
  return {first + (hasSelf ? 1 : 2), size_t(step.argument) + (hasSelf ? 1 : 0),
          first[cpython::selfFollowsCallee || hasSelf ? 0 : 1]};
}

enum class CalleeKind : uint8_t { Function, Bound, Class, Builtin, BuiltinMethod, Other };
CalleeKind kindOfCallee(PyObject *callee);

/// Takes the references of the callee and the arguments, of which the last have these names.
using Caller = PyObject *(*)(PyObject * *arguments, size_t count, PyObject *callee,
                             PyThreadState *thread, PyObject *names);
/// It is quickest for that kind, and right for any.
Caller callerFor(CalleeKind kind);
std::remove_pointer_t<Caller> callObject;

} // namespace pvjit::baseline
