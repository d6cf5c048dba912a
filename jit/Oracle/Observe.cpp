// Runs a call and notes all that it did.
#include "pvjit/Oracle/Oracle.h"

#include "pvjit/Runtime/CPython.h"

#include <chrono>

namespace pvjit::oracle {
namespace {

class CapturedStream {
public:
  explicit CapturedStream(const char *name)
      : name(name), original(Ref::borrow(PySys_GetObject(name))),
        bytes(importModule("io").attribute("BytesIO")()) {
    // Over bytes, so that `sys.stdout.buffer` is there too.
    text = importModule("io").attribute("TextIOWrapper")(
        bytes, toStr("utf-8"), toStr("surrogateescape"), toStr(""), Ref::borrow(Py_False),
        Ref::borrow(Py_True));
    PySys_SetObject(name, text ? text.get() : original.get());
  }

  Snapshot finish(bool echoes) {
    PySys_SetObject(name, original.get());
    Ref written =
        bytes.attribute("getvalue")().attribute("decode")(toStr("utf-8"), toStr("surrogateescape"));
    if (written && echoes && PyUnicode_GET_LENGTH(written.get()) > 0)
      original.attribute("write")(written);
    return Photographer().take(name, written.get());
  }

private:
  const char *name;
  Ref original;
  Ref bytes;
  Ref text;
};

/// Keeps warnings off the captured stream, since a compiled loop may leave one out.
class DivertedWarnings {
public:
  DivertedWarnings()
      : module(importModule("warnings")), original(module.attribute("_showwarnmsg")) {
    if (Ref append = list.attribute("append"); append && original)
      PyObject_SetAttrString(module.get(), "_showwarnmsg", append.get());
  }

  void finish(bool echoes) {
    if (!original)
      return;
    PyObject_SetAttrString(module.get(), "_showwarnmsg", original.get());
    for (Py_ssize_t index = 0; echoes && index < PyList_GET_SIZE(list.get()); ++index)
      original(Ref::borrow(PyList_GET_ITEM(list.get(), index)));
    PyErr_Clear();
  }

private:
  Ref module;
  Ref original;
  Ref list = Ref::steal(PyList_New(0));
};

} // namespace

Observation observe(llvm::function_ref<PyObject *()> body, CallArguments arguments, bool echoes) {
  CapturedStream output("stdout"), errors("stderr");
  DivertedWarnings warnings;
  PyErr_Clear();
  Observation seen;
  auto started = std::chrono::steady_clock::now();
  seen.result = Ref::steal(body());
  seen.milliseconds =
      std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - started).count();
  seen.exception = cpython::takeException();
  Snapshot printed[] = {output.finish(echoes), errors.finish(echoes)};
  warnings.finish(echoes);

  Photographer photographer;
  std::vector<Snapshot> &parts = seen.snapshot.children;
  parts.push_back(seen.result ? photographer.take("result", seen.result.get())
                              : photographer.take("exception", seen.exception.get()));
  Snapshot after{"arguments"};
  for (size_t index = 0; index < arguments.total(); ++index)
    after.children.push_back(
        photographer.take("[" + std::to_string(index) + "]", arguments.values[index]));
  parts.push_back(std::move(after));
  llvm::move(printed, std::back_inserter(parts));
  return seen;
}

} // namespace pvjit::oracle
