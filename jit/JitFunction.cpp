#include "pvjit/Jit/JitFunction.h"

#include "Audit.h"
#include "Conversions.h"

#include "pvjit/Oracle/Oracle.h"
#include "pvjit/Runtime/CPython.h"

namespace pvjit {
namespace {

struct JitFunction {
  PyObject base;
  vectorcallfunc vectorcall;
  PyObject *attributes;
  PyObject *weakReferences;
  /// Null once the cycle collector has cleared it.
  Program *program;
  /// Null if the options rule one out, or with `program`.
  Audit *audit;
  unsigned callsUntilAudit;
};

JitFunction *asJitFunction(PyObject *object) { return reinterpret_cast<JitFunction *>(object); }

template <PyObject *(*Body)(Program &, CallArguments)>
PyObject *method(PyObject *self, PyObject *const *values, Py_ssize_t count, PyObject *names) {
  Program *program = asJitFunction(self)->program;
  if (!program)
    return PyErr_Format(PyExc_ReferenceError, "the jitted function has been collected");
  return Body(*program,
              {values, size_t(count), names && PyTuple_GET_SIZE(names) > 0 ? names : nullptr});
}

PyObject *call(Program &program, CallArguments arguments) {
  if (program.options.verify == Options::Verify::Off)
    return program.call(arguments);
  return program.call(arguments, [&] { return oracle::callVerified(program, arguments); });
}

PyObject *callAudited(JitFunction &self, CallArguments arguments) {
  // Inner calls come here too.
  self.callsUntilAudit = 1;
  PyObject *result = self.audit->call(arguments);
  self.callsUntilAudit = self.audit->wantsNextCall() ? 1 : Audit::interval;
  return result;
}

PyObject *vectorcall(PyObject *self, PyObject *const *values, size_t count, PyObject *names) {
  if (JitFunction &function = *asJitFunction(self);
      --function.callsUntilAudit == 0 && function.audit)
    return callAudited(function, {values, size_t(PyVectorcall_NARGS(count)),
                                  names && PyTuple_GET_SIZE(names) > 0 ? names : nullptr});
  Program *program = asJitFunction(self)->program;
  if (program && !names && program->options.verify == Options::Verify::Off)
    return program->callAgain(values, PyVectorcall_NARGS(count));
  return method<call>(self, values, PyVectorcall_NARGS(count), names);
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

PyObject *reduce(PyObject *self, PyObject * /*unused*/) {
  return importModule("pvjit._pickling").attribute("reduce")(Ref::borrow(self)).release();
}

PyObject *options(Program &program, CallArguments) { return toDict(program.options).release(); }

template <PyObject *(*Body)(Program &, CallArguments)>
PyMethodDef define(const char *name, const char *documentation) {
  return {name, asMethod(method<Body>), METH_FASTCALL | METH_KEYWORDS, documentation};
}

PyObject *getOriginal(PyObject *self, void * /*closure*/) {
  Program *program = asJitFunction(self)->program;
  return Py_NewRef(program ? program->function : Py_None);
}

PyGetSetDef forwarded(const char *name) {
  getter get = [](PyObject *self, void *which) {
    return Ref::steal(getOriginal(self, nullptr))
        .attribute(static_cast<const char *>(which))
        .release();
  };
  setter set = [](PyObject *self, PyObject *value, void *which) {
    return PyObject_SetAttrString(Ref::steal(getOriginal(self, nullptr)).get(),
                                  static_cast<const char *>(which), value);
  };
  return {name, get, set, nullptr, const_cast<char *>(name)};
}

int traverse(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(asJitFunction(self)->attributes);
  if (Program *program = asJitFunction(self)->program)
    Py_VISIT(program->keeper.objects());
  return 0;
}

int clear(PyObject *self) {
  Py_CLEAR(asJitFunction(self)->attributes);
  delete std::exchange(asJitFunction(self)->audit, nullptr);
  delete std::exchange(asJitFunction(self)->program, nullptr);
  return 0;
}

void deallocate(PyObject *self) {
  PyObject_GC_UnTrack(self);
  PyObject_ClearWeakRefs(self);
  clear(self);
  PyObject_GC_Del(self);
}

PyObject *bindToInstance(PyObject *self, PyObject *instance, PyObject * /*type*/) {
  return !instance || instance == Py_None ? Py_NewRef(self) : PyMethod_New(self, instance);
}

PyObject *represent(PyObject *self) {
  return PyUnicode_FromFormat("<pvjit.jit of %R>", Ref::steal(getOriginal(self, nullptr)).get());
}

PyMethodDef methods[] = {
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
    {"__reduce__", reduce, METH_NOARGS, nullptr},
    {}};

PyGetSetDef properties[] = {{"py_func", getOriginal, nullptr, "The original function."},
                            {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict},
                            forwarded("__code__"),
                            forwarded("__defaults__"),
                            forwarded("__kwdefaults__"),
                            forwarded("__globals__"),
                            forwarded("__closure__"),
                            {}};

PyTypeObject type = {.ob_base = PyVarObject_HEAD_INIT(nullptr, 0).tp_name = "pvjit.JitFunction",
                     .tp_basicsize = sizeof(JitFunction),
                     .tp_dealloc = deallocate,
                     .tp_vectorcall_offset = offsetof(JitFunction, vectorcall),
                     .tp_repr = represent,
                     .tp_call = PyVectorcall_Call,
                     .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC |
                                 Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR,
                     .tp_doc = "A function that runs as native code. pvjit.jit makes one.",
                     .tp_traverse = traverse,
                     .tp_clear = clear,
                     .tp_weaklistoffset = offsetof(JitFunction, weakReferences),
                     .tp_methods = methods,
                     .tp_getset = properties,
                     .tp_descr_get = bindToInstance,
                     .tp_dictoffset = offsetof(JitFunction, attributes)};

} // namespace

PyTypeObject *jitFunctionClass() { return PyType_Ready(&type) < 0 ? nullptr : &type; }

Ref newBareJitFunction(PyObject *function, const Options &options) {
  if (Program *inner = programOf(function))
    function = inner->function;
  if (!PyFunction_Check(function))
    return Ref::steal(PyErr_Format(PyExc_TypeError, "pvjit.jit needs a Python function, not %s",
                                   Py_TYPE(function)->tp_name));
  Ref self = Ref::steal(checkOptions(options) && jitFunctionClass() ? PyType_GenericAlloc(&type, 0)
                                                                    : nullptr);
  if (!self)
    return {};
  JitFunction &made = *asJitFunction(self.get());
  made.vectorcall = vectorcall;
  made.program = new Program(function, options);
  made.program->owner = self.get();
  return self;
}

Ref newJitFunction(PyObject *function, const Options &options) {
  Ref self = cpython::learnHowGeneratorsClose() ? newBareJitFunction(function, options) : Ref();
  if (!self)
    return self;
  JitFunction &made = *asJitFunction(self.get());
  made.audit = Audit::applies(options) ? new Audit(*made.program) : nullptr;
  made.callsUntilAudit = Audit::interval;
  return importModule("functools")
      .attribute("update_wrapper")(self, Ref::borrow(made.program->function));
}

Program *programOf(PyObject *object) {
  return Py_IS_TYPE(object, &type) ? asJitFunction(object)->program : nullptr;
}

} // namespace pvjit
