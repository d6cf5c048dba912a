// CPython hands a callee its arguments for good, but not by way of an evaluator. They would then
// outlive the callee's other variables, and a `del` of them.
#include "Frames.h"
#include "Tools.h"

#include "pvjit/Runtime/Frames/PythonCode.h"

namespace pvjit::baseline {
namespace {

/// Whether anything could tell that the object has ended, were its other references dropped.
bool mayBeMissed(PyObject *object) {
  constexpr Py_ssize_t callerAndCallee = 2;
  PyTypeObject *type = Py_TYPE(object);
  return type != &PyLong_Type && type != &PyFloat_Type && type != &PyUnicode_Type &&
         type != &PyFrame_Type &&
         (Py_REFCNT(object) == callerAndCallee || type->tp_finalize ||
          (type->tp_weaklistoffset != 0 && !PyType_Check(object) &&
           cpython::fieldAt(object, int(type->tp_weaklistoffset))));
}

} // namespace

void takeArguments(Frame *caller, Frame *frame) {
  PyCodeObject *code = codeOf(frame);
  llvm::ArrayRef<Slot> parameters(slotsOf(frame), parameterCountOf(asObject(code)));
  bool takesRest = (code->co_flags & (CO_VARARGS | CO_VARKEYWORDS)) != 0;
  // Code that has nothing to do with pvjit comes here seldom, and should see CPython's own counts.
  if (llvm::none_of(parameters, [](Slot slot) { return mayBeMissed(objectIn(slot)); }) &&
      isWanted())
    return;
  Routine *its = routineOf(codeOf(caller));
  its = its ? its : addRoutine(codeOf(caller), caller->f_globals);
  const CallSite *site = its ? its->callAt(*positionOf(caller) - _PyCode_CODE(its->code)) : nullptr;
  if (!site)
    return;
  llvm::MutableArrayRef<Slot> operands(slotsOf(caller) + site->height, site->count + 2);
  if (!cpython::selfFollowsCallee && !objectIn(operands.front()))
    operands = operands.drop_front();
  // A finaliser or a signal handler may also be called from this instruction, when the slots are
  // no longer in use. So they are only compared.
  auto isPassed = [&](Slot operand) {
    return takesRest || !objectIn(operand) || llvm::any_of(parameters, [&](Slot parameter) {
             return objectIn(parameter) == objectIn(operand);
           });
  };
  if (objectIn(operands.front()) != functionOf(frame) ||
      !llvm::all_of(operands.drop_front(), isPassed))
    return;
  for (Slot &operand : operands.drop_front(cpython::copiesSelf ? 2 : 1))
    if (objectIn(operand))
      release(stealFrom(std::exchange(operand, slotFor(retain(Py_None)))));
}

} // namespace pvjit::baseline
