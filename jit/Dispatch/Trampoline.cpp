#include "Trampoline.h"

#include "Driver.h"
#include "Python/Conversions.h"

#include "pvjit/Jit/Oracle/Oracle.h"
#include "pvjit/Runtime/CPython/CPython.h"

namespace pvjit {
namespace {

using cpython::InterpreterFrame;

enum class Kind : uint8_t {
  Function,
  /// It takes any arguments, so that a wrong count can be reported as a guard's failure.
  Unbound,
  Generator,
};

struct Hook {
  PyObject base;
  Program *program;
  unsigned parameterCount;
  Kind kind;
  /// The last code that was found to be its trampoline, by address only.
  PyObject *trampoline;
};

Hook &asHook(PyObject *object) { return *reinterpret_cast<Hook *>(object); }
PyCodeObject *asCode(PyObject *object) { return reinterpret_cast<PyCodeObject *>(object); }

Ref replaced(const Ref &code, PyObject *changes) {
  Ref keywords = Ref::steal(changes), replace = code.attribute("replace");
  return Ref::steal(
      keywords && replace ? PyObject_VectorcallDict(replace.get(), nullptr, 0, changes) : nullptr);
}

/// The same code for `(*args, **kwargs)`, with only the hook.
Ref withOnlyHook(PyObject *code, PyObject *hook) {
  unsigned constant = PyTuple_GET_SIZE(asCode(code)->co_consts);
  return replaced(cpython::replaceCode(code,
                                       bytecode::writeHookOnly(cpython::readCode(code), constant),
                                       Ref::borrow(hook)),
                  Py_BuildValue("{sisisisis(ss)s()si}", "co_argcount", 0, "co_posonlyargcount", 0,
                                "co_kwonlyargcount", 0, "co_nlocals", 2, "co_varnames", ".args",
                                ".kwargs", "co_cellvars", "co_flags",
                                asCode(code)->co_flags | CO_VARARGS | CO_VARKEYWORDS));
}

Ref newShim(PyObject *hook) {
  static PyObject *const model =
      PyRun_String("lambda: None", Py_eval_input, Ref::steal(PyDict_New()).get(), nullptr);
  if (!model)
    return {};
  PyObject *empty = PyFunction_GET_CODE(model);
  unsigned constant = PyTuple_GET_SIZE(asCode(empty)->co_consts);
  Ref code = cpython::replaceCode(
      empty, bytecode::writeHookOnly(cpython::readCode(empty), constant), Ref::borrow(hook));
  return code ? cpython::functionLike(model, code.get()) : Ref();
}

Ref writeTrampoline(PyObject *hook) {
  PyObject *source = asHook(hook).program->source.get();
  if (asHook(hook).kind == Kind::Unbound)
    return withOnlyHook(source, hook);
  bool isGenerator = asHook(hook).kind == Kind::Generator;
  std::optional<bytecode::Rewritten> written = llvm::expectedToOptional(
      (isGenerator ? bytecode::writeGeneratorTrampoline : bytecode::writeTrampoline)(
          cpython::readCode(source), PyTuple_GET_SIZE(asCode(source)->co_consts)));
  // Bytecode that cannot be read cannot be compiled either, which the hook will find.
  if (!written) {
    asHook(hook).kind = Kind::Unbound;
    return withOnlyHook(source, hook);
  }
  return isGenerator ? cpython::replaceCode(source, *written, {newShim(hook), Ref::borrow(hook)})
                     : cpython::replaceCode(source, *written, Ref::borrow(hook));
}

/// Others may copy a trampoline with changes, which native code would not have.
bool isTrampolineOf(PyObject *hook, PyObject *code) {
  if (asHook(hook).trampoline == code)
    return true;
  cpython::Headroom headroom;
  Ref own = writeTrampoline(hook);
  bool isSame =
      own && ((asCode(own.get())->co_flags ^ asCode(code)->co_flags) & ~CO_ITERABLE_COROUTINE) == 0;
  auto agree = [&](const Ref &mine, const Ref &its) {
    return mine && its && PyObject_RichCompareBool(mine.get(), its.get(), Py_EQ) == 1;
  };
  for (const char *name : {"co_code", "co_names", "co_varnames", "co_name", "co_qualname",
                           "co_filename", "co_firstlineno", "co_linetable"})
    isSame = isSame && agree(own.attribute(name), Ref::borrow(code).attribute(name));
  PyObject *constants = asCode(asHook(hook).program->source.get())->co_consts;
  isSame =
      isSame &&
      agree(Ref::borrow(constants),
            Ref::steal(PyTuple_GetSlice(asCode(code)->co_consts, 0, PyTuple_GET_SIZE(constants))));
  PyErr_Clear();
  if (isSame)
    asHook(hook).trampoline = code;
  return isSame;
}

/// The oracle calls a function again and again, so it needs arguments that give these parameters.
PyObject *callVerified(Program &program, const BoundCall &call) {
  PyCodeObject *code = asCode(program.source.get());
  Slots rest = call.slots.drop_front(code->co_argcount + code->co_kwonlyargcount);
  llvm::SmallVector<PyObject *> values(call.slots.take_front(code->co_argcount));
  if ((code->co_flags & CO_VARARGS) != 0)
    values.append(PySequence_Fast_ITEMS(rest[0]),
                  PySequence_Fast_ITEMS(rest[0]) + PyTuple_GET_SIZE(rest[0]));
  size_t count = values.size();
  Ref names = Ref::steal(PyList_New(0));
  auto add = [&](PyObject *name, PyObject *value) {
    values.push_back(value);
    return names && PyList_Append(names.get(), name) == 0;
  };
  for (int at = code->co_argcount; at < code->co_argcount + code->co_kwonlyargcount; ++at)
    if (!add(PyTuple_GET_ITEM(code->co_localsplusnames, at), call.slots[at]))
      return nullptr;
  PyObject *name = nullptr, *value = nullptr;
  for (Py_ssize_t at = 0;
       (code->co_flags & CO_VARKEYWORDS) != 0 && PyDict_Next(rest.back(), &at, &name, &value) != 0;)
    if (!add(name, value))
      return nullptr;
  names = Ref::steal(names ? PyList_AsTuple(names.get()) : nullptr);
  return names ? oracle::callVerified(
                     program, {values.data(), count, values.size() > count ? names.get() : nullptr})
               : nullptr;
}

std::optional<PyObject *> dispatch(Hook &hook, const BoundCall &call) {
  Program &program = *hook.program;
  if (program.options.verify != Options::Verify::Off && program.function)
    return program.callNatively(call, [&] { return callVerified(program, call); });
  return program.callNatively(call);
}

PyObject *enterFunction(Hook &hook, InterpreterFrame frame) {
  llvm::SmallVector<PyObject *, 8> slots;
  slots.resize_for_overwrite(hook.parameterCount);
  for (auto [index, slot] : llvm::enumerate(slots))
    slot = frame.slot(index);
  auto release = [&] {
    for (unsigned index = 0; index < hook.parameterCount; ++index)
      frame.take(index);
  };
  BoundCall call{frame.function(), slots, release};
  PyObject *source = hook.program->source.get();
  if (cpython::isMonitored(frame.code())) {
    hook.program->noteFallback(Program::isWatched);
    return Py_NewRef(&hook.base);
  }
  if (std::optional<PyObject *> result = dispatch(hook, call))
    return *result;
  return cpython::isMonitored(source) ? call.runInCPython(source) : Py_NewRef(&hook.base);
}

PyObject *enterUnbound(Hook &hook, InterpreterFrame frame) {
  Ref positional = frame.take(0), keywords = frame.take(1),
      names = Ref::steal(PySequence_Tuple(keywords.get()));
  if (!names)
    return nullptr;
  llvm::SmallVector<PyObject *, 8> values(
      llvm::ArrayRef(PySequence_Fast_ITEMS(positional.get()), PyTuple_GET_SIZE(positional.get())));
  size_t count = values.size();
  PyObject *value = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(keywords.get(), &at, nullptr, &value) != 0;)
    values.push_back(value);
  return hook.program->call(
      frame.function(), {values.data(), count, values.size() > count ? names.get() : nullptr},
      [&] { positional = keywords = {}; },
      [&](const BoundCall &call) { return dispatch(hook, call); });
}

[[gnu::flatten]] PyObject *enter(PyObject *self) {
  Hook &hook = asHook(self);
  PyThreadState *thread = PyThreadState_Get();
  InterpreterFrame frame = InterpreterFrame::running(thread);
  if (hook.kind == Kind::Generator) {
    InterpreterFrame caller = frame.inlinedInto();
    bool isOwn = caller && caller.generator() && isTrampolineOf(self, caller.code());
    return !isOwn || hook.program->resumeInPlace(thread, caller) ? Py_NewRef(Py_None) : nullptr;
  }
  bool isOwn = frame && cpython::lastConstant(frame.code()) == self;
  if (!isOwn || (hook.kind == Kind::Function && !isTrampolineOf(self, frame.code())))
    return Py_NewRef(self);
  // The trampoline's frame stands for the one that native code will show.
  ++cpython::framesLeft(thread);
  PyObject *result = (hook.kind == Kind::Function ? enterFunction : enterUnbound)(hook, frame);
  --cpython::framesLeft(thread);
  return result;
}

PyObject *reduce(PyObject *self, PyObject * /*unused*/) {
  const Program &program = *asHook(self).program;
  return Py_BuildValue("N(ON)", importModule("pvjit._native").attribute("rebuild_hook").release(),
                       program.source.get(), toDict(program.options).release());
}

void deallocate(PyObject *self) {
  delete asHook(self).program;
  PyObject_Free(self);
}

PyNumberMethods negation = {.nb_negative = enter};
PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, nullptr}, {}};
PyTypeObject hookClass = {.ob_base = PyVarObject_HEAD_INIT(nullptr, 0).tp_name = "pvjit.Hook",
                          .tp_basicsize = sizeof(Hook),
                          .tp_dealloc = deallocate,
                          .tp_as_number = &negation,
                          .tp_methods = methods};

} // namespace

Ref newHook(PyObject *source, const Options &options) {
  Hook *hook =
      checkOptions(options) && cpython::probeGeneratorClosing() && PyType_Ready(&hookClass) == 0
          ? PyObject_New(Hook, &hookClass)
          : nullptr;
  if (!hook)
    return {};
  int flags = asCode(source)->co_flags;
  auto *program = new Program(source, options);
  program->isJitted = true;
  *hook = {.base = hook->base,
           .program = program,
           .parameterCount = parameterCountOf(source),
           .kind = (flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)) != 0
                       ? Kind::Generator
                   : options.fallback ? Kind::Function
                                      : Kind::Unbound};
  return Ref::steal(hook);
}

Ref newTrampoline(PyObject *source, const Options &options) {
  Ref hook = newHook(source, options), code = hook ? writeTrampoline(hook.get()) : Ref();
  if (code)
    asHook(hook.get()).trampoline = code.get();
  return code;
}

Program *programOfCode(PyObject *code) {
  PyObject *last = cpython::lastConstant(code);
  return last && Py_IS_TYPE(last, &hookClass) && isTrampolineOf(last, code) ? asHook(last).program
                                                                            : nullptr;
}

} // namespace pvjit
