// Calls Python functions, binding their arguments straight into a new frame.
#include "Frames.h"
#include "Tools.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/MachineStack.h"
#include "pvjit/Runtime/Frames/PythonCode.h"

namespace pvjit::baseline {

vectorcallfunc plainVectorcall = nullptr;

namespace {

constexpr int mostParameters = 64;

size_t countOf(PyObject *names) { return names ? PyTuple_GET_SIZE(names) : 0; }

/// Binds as CPython does, and takes the arguments' references only if it succeeds.
class Binder {
public:
  Binder(PyFunctionObject *function, PyCodeObject *code, PyObject **locals)
      : function(function), code(code), locals(locals), positional(code->co_argcount),
        named(positional + code->co_kwonlyargcount) {}

  bool bind(PyObject **arguments, size_t count, PyObject *names) {
    size_t given = count - countOf(names), bound = std::min<size_t>(given, positional);
    bool takesRest = (code->co_flags & CO_VARARGS) != 0;
    if (named > mostParameters || countOf(names) > mostParameters || (given > bound && !takesRest))
      return false;
#pragma clang loop unroll(disable) vectorize(disable)
    for (size_t local = 0; local < size_t(code->co_nlocalsplus); ++local)
      locals[local] = local < bound ? arguments[local] : nullptr;
    uint64_t unmatched = 0;
    if (names && !bindKeywords(arguments + given, names, unmatched))
      return false;
    bool isWhole = bindDefaults(int(bound)), takesKeywords = (code->co_flags & CO_VARKEYWORDS) != 0;
    PyObject *rest = isWhole && takesRest ? PyTuple_New(Py_ssize_t(given - bound)) : nullptr;
    isWhole &= rest || !takesRest;
    PyObject *keywords =
        isWhole && takesKeywords ? gather(arguments + given, names, unmatched) : nullptr;
    if (!isWhole || (takesKeywords && !keywords)) {
      PyErr_Clear();
      releaseOptional(rest);
      for (; defaulted != 0; defaulted &= defaulted - 1)
        release(locals[std::countr_zero(defaulted)]);
      return false;
    }
    if (rest) {
      std::copy(arguments + bound, arguments + given, as<PyTupleObject>(rest)->ob_item);
      locals[named] = rest;
    }
    if (keywords)
      locals[named + int(takesRest)] = keywords;
    for (; unmatched != 0; unmatched &= unmatched - 1)
      release(arguments[given + std::countr_zero(unmatched)]);
    return true;
  }

private:
  PyObject *nameOf(int local) const { return PyTuple_GET_ITEM(code->co_localsplusnames, local); }

  /// `named` if there is none.
  int parameterNamed(PyObject *name) const {
    int local = code->co_posonlyargcount;
    while (local < named && nameOf(local) != name)
      ++local;
    if (local < named || PyUnicode_CHECK_INTERNED(name) != 0)
      return local;
    for (local = code->co_posonlyargcount; local < named; ++local)
      if (PyUnicode_Compare(nameOf(local), name) == 0)
        break;
    return local;
  }

  bool bindKeywords(PyObject **values, PyObject *names, uint64_t &unmatched) {
    for (size_t index = 0; index < countOf(names); ++index) {
      PyObject *name = PyTuple_GET_ITEM(names, index);
      if (!PyUnicode_CheckExact(name))
        return false;
      int local = parameterNamed(name);
      if (local == named ? (code->co_flags & CO_VARKEYWORDS) == 0 : locals[local] != nullptr)
        return false;
      if (local == named)
        unmatched |= uint64_t(1) << index;
      else
        locals[local] = values[index];
    }
    return true;
  }

  PyObject *defaultOf(int local) const {
    PyObject *values = local < positional ? function->func_defaults : function->func_kwdefaults;
    if (!values)
      return nullptr;
    if (local < positional)
      return positional - local <= Py_SIZE(values)
                 ? PyTuple_GET_ITEM(values, Py_SIZE(values) - (positional - local))
                 : nullptr;
    PyObject **place = hasOnlyStrings(values) && PyUnicode_CHECK_INTERNED(nameOf(local)) != 0
                           ? findString(as<PyDictObject>(values), nameOf(local))
                           : nullptr;
    return place ? *place : nullptr;
  }

  bool bindDefaults(int first) {
    for (int local = first; local < named; ++local) {
      if (locals[local])
        continue;
      locals[local] = defaultOf(local);
      if (!locals[local])
        return false;
      retain(locals[local]);
      defaulted |= uint64_t(1) << local;
    }
    return true;
  }

  static PyObject *gather(PyObject **values, PyObject *names, uint64_t chosen) {
    Ref dict = Ref::steal(PyDict_New());
    for (; dict && chosen != 0; chosen &= chosen - 1)
      if (int index = std::countr_zero(chosen);
          PyDict_SetItem(dict.get(), PyTuple_GET_ITEM(names, index), values[index]) < 0)
        return nullptr;
    return dict.release();
  }

  PyFunctionObject *function;
  PyCodeObject *code;
  PyObject **locals;
  int positional, named;
  uint64_t defaulted = 0;
};

[[gnu::noinline]] PyObject *callInCPython(PyObject **arguments, size_t count, PyObject *function,
                                          PyObject *names) {
  vectorcallfunc own = as<PyFunctionObject>(function)->vectorcall;
  PyObject *result = (own == vectorcall ? plainVectorcall : own)(function, arguments,
                                                                 count - countOf(names), names);
  release(function);
  std::for_each_n(arguments, count, release);
  return result;
}

/// Null if the frame cannot be pushed here and now. Otherwise it has taken the references.
[[gnu::always_inline]] inline Frame *push(PyObject **arguments, size_t count, PyObject *callee,
                                          PyThreadState *thread, PyObject *names,
                                          const Routine &routine) {
  auto *function = as<PyFunctionObject>(callee);
  auto *code = as<PyCodeObject>(function->func_code);
  auto *frame = reinterpret_cast<Frame *>(thread->datastack_top);
  thread->datastack_top += routine.frameSlots();
  initialise(frame, function, code);
  PyObject **locals = stackAt(frame, 0);
  if (!names && count == size_t(code->co_argcount) && code->co_kwonlyargcount == 0 &&
      (code->co_flags & (CO_VARARGS | CO_VARKEYWORDS)) == 0) {
#pragma clang loop unroll(disable) vectorize(disable)
    for (size_t local = 0; local < routine.localCount; ++local)
      locals[local] = local < count ? arguments[local] : nullptr;
  } else if (!Binder(function, code, locals).bind(arguments, count, names)) {
    release(asObject(code));
    thread->datastack_top = reinterpret_cast<PyObject **>(frame);
    return nullptr;
  }
  for (size_t local = 0; cpython::tagsLocals && local < routine.localCount; ++local)
    slotsOf(frame)[local] = slotFor(locals[local]);
  return frame;
}

template <bool IsFromC>
PyObject *call(PyObject **arguments, size_t count, PyObject *callee, PyThreadState *thread,
               PyObject *names);

template <bool IsFromC>
[[gnu::noinline]] PyObject *callSlowly(PyObject **arguments, size_t count, PyObject *callee,
                                       PyThreadState *thread, PyObject *names) {
  auto *function = as<PyFunctionObject>(callee);
  auto *code = as<PyCodeObject>(function->func_code);
  Routine *routine = routineOf(code);
  routine = routine ? routine : addRoutine(code, function->func_globals);
  if (!routine || routine->frameBytes > UINT16_MAX || (code->co_flags & CO_OPTIMIZED) == 0 ||
      (function->vectorcall != plainVectorcall && function->vectorcall != vectorcall))
    return callInCPython(arguments, count, callee, names);
  bool isForCPython = mustInterpret(thread) || isOutOfStack();
  function->vectorcall = isForCPython ? plainVectorcall : vectorcall;
  bool wasCalled = false;
  PyObject *result = withRoom(thread, routine->frameBytes, [&] {
    wasCalled = true;
    Frame *frame = push(arguments, count, callee, thread, names, *routine);
    if (Frame *caller = IsFromC && frame ? interpretedCaller(thread) : nullptr)
      takeArguments(caller, frame);
    return !frame         ? callInCPython(arguments, count, callee, names)
           : isForCPython ? interpretAndPop(thread, frame)
                          : runPushed(thread, frame, *routine);
  });
  if (!wasCalled) {
    release(callee);
    std::for_each_n(arguments, count, release);
  }
  return result;
}

template <bool IsFromC>
[[gnu::always_inline]] inline PyObject *call(PyObject **arguments, size_t count, PyObject *callee,
                                             PyThreadState *thread, PyObject *names) {
  auto *function = as<PyFunctionObject>(callee);
  Routine *routine = routineOf(as<PyCodeObject>(function->func_code));
  if (!routine || function->vectorcall != vectorcall ||
      (as<PyCodeObject>(function->func_code)->co_flags & CO_OPTIMIZED) == 0 ||
      routine->frameSlots() >= size_t(thread->datastack_limit - thread->datastack_top) ||
      !hasMachineStack(thread))
    return callSlowly<IsFromC>(arguments, count, callee, thread, names);
  Frame *frame = push(arguments, count, callee, thread, names, *routine);
  if (!frame)
    return callInCPython(arguments, count, callee, names);
  if (Frame *caller = IsFromC ? interpretedCaller(thread) : nullptr)
    takeArguments(caller, frame);
  return runPushed(thread, frame, *routine);
}

} // namespace

PyObject *callFunction(PyObject **arguments, size_t count, PyObject *function,
                       PyThreadState *thread, PyObject *names) {
  return call<false>(arguments, count, function, thread, names);
}

PyObject *vectorcall(PyObject *function, PyObject *const *arguments, size_t flagged,
                     PyObject *names) {
  PyThreadState *thread = PyThreadState_Get();
  size_t count = PyVectorcall_NARGS(flagged) + countOf(names);
  if (!cpython::hasRoomInC(thread))
    return plainVectorcall(function, arguments, flagged, names);
  // That sends it the slow way.
  if (mustInterpret(thread))
    as<PyFunctionObject>(function)->vectorcall = plainVectorcall;
#pragma clang loop unroll(disable)
  for (size_t index = 0; index < count; ++index)
    retain(arguments[index]);
  cpython::nestInC(thread, 1);
  PyObject *result =
      call<true>(const_cast<PyObject **>(arguments), count, retain(function), thread, names);
  cpython::nestInC(thread, -1);
  return result;
}

} // namespace pvjit::baseline
