#include "Capture.h"

#include "Oracle/State/Photographer.h"

namespace pvjit::oracle {
namespace {

void set(const Ref &module, const char *name, const Ref &value) {
  if (value)
    PyObject_SetAttrString(module.get(), name, value.get());
  PyErr_Clear();
}

} // namespace

Capture::Stream::Stream(const char *name)
    : name(name), original(Ref::borrow(PySys_GetObject(name))),
      bytes(importModule("io").attribute("BytesIO")()) {
  // Over bytes, so that `sys.stdout.buffer` is there too.
  text = importModule("io").attribute("TextIOWrapper")(bytes, toStr("utf-8"),
                                                       toStr("surrogateescape"), toStr(""),
                                                       Ref::borrow(Py_False), Ref::borrow(Py_True));
  PySys_SetObject(name, text ? text.get() : original.get());
}

Snapshot Capture::Stream::finish() const {
  PySys_SetObject(name, original.get());
  Ref written =
      bytes.attribute("getvalue")().attribute("decode")(toStr("utf-8"), toStr("surrogateescape"));
  return Photographer().take(name, written.get());
}

/// It replaces what `catch_warnings(record=True)` does, so that this still works in the call.
Capture::Capture() : output("stdout"), errors("stderr") {
  set(module, "showwarning", module.attribute("_showwarning_orig"));
  set(module, "_showwarnmsg_impl", shown.attribute("append"));
}

std::array<Snapshot, 2> Capture::finish() {
  set(module, "showwarning", shower);
  set(module, "_showwarnmsg_impl", writer);
  return {output.finish(), errors.finish()};
}

Snapshot Capture::warnings() const {
  Snapshot all{"warnings", "list"};
  for (Py_ssize_t index = 0; index < PyList_GET_SIZE(shown.get()); ++index) {
    Ref message = Ref::borrow(PyList_GET_ITEM(shown.get(), index)).attribute("message");
    std::string text = message ? textOf(message.get()) : "";
    if (message && !llvm::StringRef(text).contains(" encountered in "))
      all.children.push_back(
          {"[" + std::to_string(all.children.size()) + "]", Py_TYPE(message.get())->tp_name, text});
  }
  return all;
}

} // namespace pvjit::oracle
