// Snapshots of classes, functions, and calls that are under way or have raised.
#include "Photographer.h"

#include "pvjit/Jit/Python/JitFunction.h"
#include "pvjit/Runtime/CPython/CPython.h"

#include <fmt/format.h>

namespace pvjit::oracle {

bool Photographer::isNewClass(PyTypeObject *type) const {
  if (!isWrittenInPython(type))
    return false;
  if (census)
    return !census->indexOf(reinterpret_cast<PyObject *>(type));
  return llvm::StringRef(textOf(reinterpret_cast<PyHeapTypeObject *>(type)->ht_qualname))
      .contains("<locals>");
}

void Photographer::addClass(Snapshot &snapshot, PyTypeObject *type) {
  snapshot.text = type->tp_name;
  add(snapshot, ".__bases__", type->tp_bases);
  add(snapshot, ".__dict__", type->tp_dict);
}

void Photographer::addFunction(Snapshot &snapshot, PyObject *function) {
  Program *program = programOf(function);
  auto *fields = reinterpret_cast<PyFunctionObject *>(function);
  snapshot.text = textOf(fields->func_qualname);
  for (auto [label, part] :
       {std::pair{".__code__", program ? program->source.get() : fields->func_code},
        {".__name__", fields->func_name},
        {".__doc__", fields->func_doc},
        {".__defaults__", fields->func_defaults},
        {".__kwdefaults__", fields->func_kwdefaults},
        {".__closure__", fields->func_closure},
        {".__globals__", census ? fields->func_globals : nullptr}})
    if (part)
      add(snapshot, label, part);
  // Reading lazy annotations would run the code that evaluates them.
  if (!cpython::hasLazyAnnotations() && census)
    addAttribute(snapshot, function, "__annotations__");
}

/// Native code may use a copy of a code object, so it counts by its place in the source.
void Photographer::addCode(Snapshot &snapshot, PyCodeObject *code) {
  snapshot.text = fmt::format("{} at line {}", textOf(code->co_qualname), code->co_firstlineno);
  if (llvm::StringRef(textOf(code->co_filename)).starts_with("<"))
    for (const char *part : {"co_code", "co_consts", "co_names"})
      addAttribute(snapshot, reinterpret_cast<PyObject *>(code), part);
}

void Photographer::addFrame(Snapshot &snapshot, PyObject *object) {
  auto *frame = reinterpret_cast<PyFrameObject *>(object);
  Ref code = Ref::steal(PyFrame_GetCode(frame));
  snapshot.text = fmt::format("{} at line {}", textOf(code.attribute("co_qualname").get()),
                              PyFrame_GetLineNumber(frame));
  Ref locals = Ref::steal(PyDict_New()), view = Ref::borrow(object).attribute("f_locals");
  if (view.get() == Ref::steal(PyFrame_GetGlobals(frame)).get())
    return;
  if (!view || PyDict_Update(locals.get(), view.get()) < 0)
    locals = {};
  add(snapshot, ".f_locals", locals.get());
}

/// It is not run, which could go on for ever. Its frame says all that it will do.
void Photographer::addGenerator(Snapshot &snapshot, PyObject *generator) {
  llvm::StringRef type = Py_TYPE(generator)->tp_name;
  Ref frame = Ref::borrow(generator).attribute(type == "generator"   ? "gi_frame"
                                               : type == "coroutine" ? "cr_frame"
                                                                     : "ag_frame");
  if (!frame || frame.get() == Py_None) {
    snapshot.text = "that has ended";
    return;
  }
  addFrame(snapshot, frame.get());

  // What is left is its stack, with the iterators of its loops. The collector shows that, but in
  // no form that native code has to keep to.
  auto *running = reinterpret_cast<PyFrameObject *>(frame.get());
  Ref values = Ref::borrow(frame.get()).attribute("f_locals").attribute("values")();
  Ref locals = Ref::steal(values ? PySequence_List(values.get()) : nullptr);
  Ref owner = Ref::steal(PyFrame_GetGenerator(running));
  if (!locals || !owner) {
    snapshot.clarity = Clarity::Opaque;
    return;
  }
  llvm::ArrayRef known(PySequence_Fast_ITEMS(locals.get()), PyList_GET_SIZE(locals.get()));
  Ref stack = Ref::steal(PyList_New(0));
  traverse(owner.get(), Py_TYPE(owner.get()), [&](PyObject *referent) {
    if (!llvm::is_contained(known, referent) && !PyFrame_Check(referent) &&
        !PyCode_Check(referent) && !PyCell_Check(referent) && referent != Py_None)
      PyList_Append(stack.get(), referent);
  });
  add(snapshot, ".<stack>", stack.get());
  snapshot.children.back().clarity = Clarity::Incidental;
}

void Photographer::addTraceback(Snapshot &snapshot, PyObject *traceback) {
  for (auto *entry = reinterpret_cast<PyTracebackObject *>(traceback); entry;
       entry = entry->tb_next) {
    Ref code = Ref::steal(PyFrame_GetCode(entry->tb_frame));
    snapshot.text += fmt::format("{}{}() at line {}", snapshot.text.empty() ? "" : ", ",
                                 textOf(code.attribute("co_name").get()),
                                 textOf(Ref::borrow(entry).attribute("tb_lineno").get()));
  }
}

void Photographer::addException(Snapshot &snapshot, PyObject *exception) {
  snapshot.text = textOf(exception);
  auto *fields = reinterpret_cast<PyBaseExceptionObject *>(exception);
  if (fields->cause)
    add(snapshot, ".__cause__", fields->cause);
  if (fields->context)
    add(snapshot, fields->suppress_context != 0 ? ".<suppressed context>" : ".__context__",
        fields->context);
  // Without a census the callers may differ. A RecursionError may come a few frames late, and
  // CPython itself may report an UnboundLocalError a line early.
  if (census && fields->traceback &&
      PyErr_GivenExceptionMatches(exception, PyExc_RecursionError) == 0 &&
      (!cpython::mayMisplaceUnboundLocalError() ||
       PyErr_GivenExceptionMatches(exception, PyExc_UnboundLocalError) == 0))
    add(snapshot, ".__traceback__", fields->traceback);
}

} // namespace pvjit::oracle
