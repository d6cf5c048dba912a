// The handlers, which run an instruction on objects of any class, as `Handler` describes.
#pragma once

#include "Baseline/Step.h"

namespace pvjit::baseline {

/// Sets the step's handler, and what the evaluator and native code need to know of it.
void chooseHandler(Step &step, unsigned nextHeight);
/// Whether an exception from the step has its frame in the traceback already.
bool raisesAgain(const Step &step);

/// Some of the rare instructions leave inputs on the stack, where a handler expects to find them.
inline bool keepsInputsIfItFails(const Step &step) {
  return step.op == Op::Step || step.op == Op::StepAbove;
}

/// Lets go of the top so many operands, in CPython's order.
template <bool InReverse = cpython::dropsInReverse>
void drop(PyObject **top, int count) {
#pragma clang loop unroll_count(2)
  for (int done = 0; done < count; ++done)
    releaseOptional(top[InReverse ? -1 - done : done - count]);
}

/// What a handler with no result returns for a status of the C API.
inline PyObject *outcomeOf(int64_t status) { return status < 0 ? nullptr : Py_None; }

inline PyObject *boolFor(bool truth) { return retain(truth ? Py_True : Py_False); }

/// Lets go of the inputs, unless the handler is declining.
inline PyObject *consume(PyObject **top, const Step &step, PyObject *result) {
  if (result || (PyErr_Occurred() && !keepsInputsIfItFails(step)))
    drop(top, step.inputs);
  return result;
}

/// Stores something to call and its self, which may be null, in the order of this CPython.
inline PyObject *storeCallee(PyObject **first, PyObject *callee, PyObject *self) {
  bool isFirst = cpython::selfFollowsCallee || self;
  first[0] = isFirst ? callee : nullptr;
  first[1] = isFirst ? self : callee;
  return callee;
}

namespace handlers {

using Function = std::remove_pointer_t<Handler>;

/// Has CPython run the one instruction, in a frame that nothing can see. It is for what is rare,
/// and for errors, whose text is then CPython's own.
Function runAlone;
Function decline;

Function copyFreeVariables, makeCell, deleteLocal, loadDeref, storeDeref, deleteDeref, loadGlobal,
    storeGlobal, deleteGlobal;
Function unary, logicalNot, toBool, binary, compare, is, contains, getItem, setItem, deleteItem,
    getSlice, setSlice;
Function getAttribute, setAttribute, getSuperAttribute;
Function buildTuple, buildList, buildSet, buildDict, buildKeyedDict, buildSlice, buildString,
    addToDisplay, listToTuple, format, unpack, unpackStar;
Function call, callUnpacked, makeFunction, setFunctionAttribute;
Function getIterator, next, send, endSend;
Function raise, reraise, pushException, popException, matchException, enterWith, getSpecial,
    getAsyncIterator, endAsyncFor, importName, importFrom, loadBuiltin, getLength, matchFlag,
    matchClass, takeShortcut;

} // namespace handlers
} // namespace pvjit::baseline
