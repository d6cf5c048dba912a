#include "pvjit/Jit/Python/JitFunction.h"

#include "Conversions.h"
#include "Dispatch/Trampoline.h"

#include "pvjit/Jit/Oracle/Oracle.h"
#include "pvjit/Runtime/CPython/CPython.h"

namespace pvjit {
namespace {

/// What a jitted function's members are bound to. It lacks the function itself, which would
/// otherwise be in a cycle and die late.
struct Members {
  PyObject base;
  PyObject *trampoline;
  PyObject *original;
};

Members &asMembers(PyObject *object) { return *reinterpret_cast<Members *>(object); }

template <PyObject *(*Body)(Program &, CallArguments)>
PyObject *method(PyObject *self, PyObject *const *values, Py_ssize_t count, PyObject *names) {
  Program *program = programOfCode(asMembers(self).trampoline);
  if (!program || !program->function)
    return PyErr_Format(PyExc_ReferenceError, "the jitted function has been collected");
  return Body(*program,
              {values, size_t(count), names && PyTuple_GET_SIZE(names) > 0 ? names : nullptr});
}

PyObject *report(Program &program, CallArguments) { return toDict(program.record()).release(); }

PyObject *compile(Program &program, CallArguments arguments) {
  return program.compileFor(arguments) ? report(program, {}) : nullptr;
}

PyObject *verify(Program &program, CallArguments arguments) {
  return oracle::verify(program, arguments) ? report(program, {}) : nullptr;
}

PyObject *explain(Program &program, CallArguments) {
  return toExplanation(program.record(), program.details(), program.annotations()).release();
}

PyObject *stats(Program &program, CallArguments) { return toDict(program.stats).release(); }

PyObject *listing(Program &program, CallArguments) { return toStr(program.listing()).release(); }

PyObject *resumptions(Program &program, CallArguments) {
  return PyLong_FromUnsignedLongLong(program.nativeResumptions);
}

PyObject *options(Program &program, CallArguments) { return toDict(program.options).release(); }

PyObject *reduce(PyObject *self, PyObject * /*unused*/) {
  return Py_BuildValue("N(OO)",
                       importModule("pvjit._native").attribute("rebuild_members").release(),
                       asMembers(self).trampoline, asMembers(self).original);
}

template <PyObject *(*Body)(Program &, CallArguments)>
PyMethodDef define(const char *name, const char *documentation) {
  return {name, asMethod(method<Body>), METH_FASTCALL | METH_KEYWORDS, documentation};
}

int traverse(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(asMembers(self).original);
  return 0;
}

void deallocate(PyObject *self) {
  PyObject_GC_UnTrack(self);
  Members &members = asMembers(self);
  if (Program *program = programOfCode(members.trampoline);
      program && program->function == members.original)
    program->function = program->trampoline = nullptr;
  Py_DECREF(members.original);
  Py_DECREF(members.trampoline);
  PyObject_GC_Del(self);
}

PyMethodDef methods[] = {
    {"__reduce__", reduce, METH_NOARGS, nullptr},
    define<compile>("compile",
                    "Compile for such arguments without calling, and return the record."),
    define<verify>("verify",
                   "Run the oracle, leave the arguments untouched, and return the record."),
    define<report>("report", "The record, as a dict."),
    define<explain>("explain", "The record for people, with guards, types and exits by line."),
    define<stats>("stats", "Counts of calls, exits and compilations."),
    define<listing>("_listing", nullptr),
    define<resumptions>("_resumptions", nullptr),
    define<options>("_options", nullptr),
    {}};

PyTypeObject membersClass = {.ob_base = PyVarObject_HEAD_INIT(nullptr, 0).tp_name = "pvjit.Members",
                             .tp_basicsize = sizeof(Members),
                             .tp_dealloc = deallocate,
                             .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
                             .tp_traverse = traverse,
                             .tp_methods = methods};

/// Gives the copy all that the original has but its code.
bool copyAttributes(const Ref &copy, PyObject *original) {
  auto *from = reinterpret_cast<PyFunctionObject *>(original);
  auto *to = reinterpret_cast<PyFunctionObject *>(copy.get());
  to->func_defaults = Py_XNewRef(from->func_defaults);
  to->func_kwdefaults = Py_XNewRef(from->func_kwdefaults);
  to->func_closure = Py_XNewRef(from->func_closure);
  Ref wrapped =
      Ref::borrow(from->func_dict ? PyDict_GetItemString(from->func_dict, "__wrapped__") : nullptr);
  if (!importModule("functools").attribute("update_wrapper")(copy, Ref::borrow(original)))
    return false;
  // `__wrapped__` stays as it was just set only if the trampoline's signature is not the
  // original's.
  if (parameterCountOf(to->func_code) != parameterCountOf(from->func_code) ||
      ((reinterpret_cast<PyCodeObject *>(to->func_code)->co_flags ^
        reinterpret_cast<PyCodeObject *>(from->func_code)->co_flags) != 0))
    return true;
  return PyObject_SetAttrString(copy.get(), "__wrapped__", wrapped.get()) == 0;
}

} // namespace

Ref newMembers(PyObject *trampoline, PyObject *original) {
  Program *program = PyCode_Check(trampoline) ? programOfCode(trampoline) : nullptr;
  if (!program || !PyFunction_Check(original))
    return Ref::steal(
        PyErr_Format(PyExc_TypeError, "these are not the parts of a jitted function"));
  Members *members =
      PyType_Ready(&membersClass) == 0 ? PyObject_GC_New(Members, &membersClass) : nullptr;
  if (!members)
    return {};
  program->trampoline = members->trampoline = Py_NewRef(trampoline);
  program->function = members->original = Py_NewRef(original);
  PyObject_GC_Track(members);
  return Ref::steal(members);
}

Ref newJitFunction(PyObject *function, const Options &options) {
  if (!PyFunction_Check(function))
    return Ref::steal(PyErr_Format(PyExc_TypeError, "pvjit.jit needs a Python function, not %s",
                                   Py_TYPE(function)->tp_name));
  Program *inner = programOf(function);
  Ref original = Ref::borrow(inner && inner->function ? inner->function : function);
  Ref code = newTrampoline(inner ? inner->source.get() : PyFunction_GET_CODE(function), options);
  Ref members = code ? newMembers(code.get(), original.get()) : Ref();
  Ref jitted = members ? cpython::functionLike(function, code.get()) : Ref();
  if (!jitted || !copyAttributes(jitted, original.get()) ||
      PyObject_SetAttrString(jitted.get(), "py_func", original.get()) < 0)
    return {};
  for (const PyMethodDef *each = methods + 1; each->ml_name; ++each)
    if (Ref bound = members.attribute(each->ml_name);
        !bound || PyObject_SetAttrString(jitted.get(), each->ml_name, bound.get()) < 0)
      return {};
  return jitted;
}

Program *programOf(PyObject *object) {
  return PyFunction_Check(object) ? programOfCode(PyFunction_GET_CODE(object)) : nullptr;
}

} // namespace pvjit
