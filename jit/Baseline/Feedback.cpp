#include "Feedback.h"

#include "BaselineTuning.h"
#include "Generic/Calls.h"
#include "Intrinsics.h"
#include "Quiet.h"
#include "Substitutes.h"

namespace pvjit::baseline {
namespace {

unsigned kindOfIterator(PyObject *iterator) {
  return Py_IS_TYPE(iterator, &PyListIter_Type)    ? List
         : Py_IS_TYPE(iterator, &PyTupleIter_Type) ? Tuple
         : Py_IS_TYPE(iterator, &PyRangeIter_Type) ? Range
                                                   : Other;
}

/// The instance's dict, if that is where its attributes are.
PyObject *dictOf(PyObject *owner, const Access &access) {
  return access.storage == Access::Nowhere || (access.keys && cpython::sharedValuesOf(owner))
             ? nullptr
             : cpython::fieldAt(owner, access.offset);
}

/// Nothing if a few instructions cannot read the attribute from such an owner.
std::optional<Case> caseToRead(PyObject *owner, PyObject *name, unsigned found) {
  if (PyType_Check(owner)) {
    const Access &access = accessOfClass(as<PyTypeObject>(owner), name);
    return access.kind == Access::Value || access.kind == Access::StaticMethod
               ? std::optional(Case{access})
               : std::nullopt;
  }
  Access access = accessOf(Py_TYPE(owner), name);
  if (PyModule_CheckExact(owner)) {
    if (cpython::hasLazyImports)
      return std::nullopt;
    access.storage = Access::InDict;
    access.offset = offsetof(PyModuleObject, md_dict);
  }
  if (access.version == 0 || access.kind >= Access::Member)
    return access.version != 0 ? std::optional(Case{access}) : std::nullopt;
  if (PyObject *dict = dictOf(owner, access)) {
    if (DictEntry entry = found == Plain && !access.mayChange ? entryOf(dict, name) : DictEntry())
      return Case{access, entry, /*isOwn=*/true};
    DictEntry absence = absenceOf(dict, name);
    return absence ? std::optional(Case{access, absence}) : std::nullopt;
  }
  PyDictValues *values = access.keys ? cpython::sharedValuesOf(owner) : nullptr;
  bool isOwn = values && access.index >= 0 && values->values[access.index];
  return (values || !access.keys) && !(isOwn && access.mayChange)
             ? std::optional(Case{access, {}, isOwn})
             : std::nullopt;
}

class Observer {
public:
  Observer(Routine &routine, Step &step) : routine(routine), step(step) {}

  void note(unsigned operand, unsigned bits) {
    if ((step.seen[operand] & bits) != bits)
      learn();
    step.seen[operand] |= bits;
  }

  void noteRead(PyObject *owner) {
    unsigned found = peek(owner, step.object).found;
    // A method that is not called at once has to be bound.
    if (found == 0 || (found & Computed) != 0 ||
        (found == Method && step.nullSlot == NullSlot::None))
      return note(0, Computed);
    note(0, found);
    if (!step.hasMany || step.cases >= 0)
      add(caseToRead(owner, step.object, found));
  }

  void noteStore(PyObject *owner) {
    const Access &access = accessOf(Py_TYPE(owner), step.object);
    add(canStore(owner, access) ? std::optional(Case{access}) : std::nullopt);
  }

  void noteCall(PyObject **top) {
    Call call = callAt(top, step);
    if (step.seen[0] == 0 && !step.object) {
      step.substitute = substituteFor(call);
    } else if (step.substitute != 0 &&
               !substituteAt(step.substitute).fits(call.callee, call.count)) {
      step.substitute = 0;
      learn();
    }
    note(0, 1U << unsigned(kindOfCallee(call.callee)));
    note(1, call.count > size_t(step.argument) ? WithSelf : WithoutSelf);
    unsigned row = step.object || step.hasMany ? 0 : intrinsicFor(call);
    if (row == 0 || (step.hint != 0 && step.hint != row))
      return giveUpListing();
    step.hint = row;
  }

private:
  void learn() { step.hasLearnt = routine.body->hasLearnt = true; }

  void giveUpListing() {
    if (!step.hasMany)
      learn();
    step.hasMany = true;
  }

  void add(const std::optional<Case> &met) {
    if (!met)
      return giveUpListing();
    if (step.hasMany && step.cases < 0)
      return;
    auto &cases = routine.casesOf(step);
    Case *known = llvm::find_if(cases, [&](const Case &each) { return each.isFor(*met); });
    if (known != cases.end()) {
      if (std::exchange(known->access, met->access).keyCount != met->access.keyCount && !met->isOwn)
        learn();
      return;
    }
    learn();
    cases.push_back(*met);
    if (cases.size() > tuning::inlinedAccesses) {
      step.hasMany = true;
      step.cases = -1;
    }
  }

  Routine &routine;
  Step &step;
};

} // namespace

unsigned kindOf(PyObject *object) {
  PyTypeObject *type = Py_TYPE(object);
  if (int64_t value = 0; type == &PyLong_Type)
    return !cpython::readInt<2>(object, value)
               ? BigInt
               : (std::abs(value) < int64_t(PyLong_BASE) ? SmallInt : MediumInt) |
                     (value < 0 ? Negative : 0);
  return type == &PyUnicode_Type       ? Str
         : type == &PyFloat_Type       ? Float
         : type == &PyBool_Type        ? Bool
         : object == Py_None           ? NoneSeen
         : type == &PyList_Type        ? List
         : type == &PyTuple_Type       ? Tuple
         : type == &PyDict_Type        ? Dict
         : type == &PyBytes_Type       ? Bytes
         : PyAnySet_CheckExact(object) ? Set
         : quiet::isPlain(type)        ? Other
                                       : Special;
}

void noteFirstRun(Routine &routine, Step &step) {
  step.hasRun = routine.body->hasLearnt = true;
  ++routine.body->stepsRun;
}

void noteOperands(Routine &routine, Step &step, PyObject **top) {
  Observer observer(routine, step);
  switch (step.op) {
  case Op::GetAttr:
    return observer.noteRead(top[-1]);
  case Op::SetAttr:
    return observer.noteStore(top[-1]);
  case Op::Call:
    return observer.noteCall(top);
  case Op::ForIter:
    return observer.note(0, kindOfIterator(top[-int(cpython::iteratorSlots)]));
  default:
    if (step.inputs > 1)
      observer.note(1, kindOf(top[-1]));
    return observer.note(0, kindOf(top[step.inputs > 1 ? -2 : -1]));
  }
}

} // namespace pvjit::baseline
