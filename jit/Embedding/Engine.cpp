// The embedding API, on top of the same objects that Python programs use.
#include "pvjit/Engine.h"

#include "Compile/Environment.h"
#include "Dispatch/HoldGil.h"
#include "HostValues.h"

#include "pvjit/Jit/Python/JitFunction.h"
#include "pvjit/Runtime/CPython/CPython.h"

#include <mutex>

#include <dlfcn.h>

namespace pvjit {
namespace {

Result<Object> objectOrError(const Ref &object) {
  if (!object)
    return takeError();
  return Object(object.get());
}

/// This library is in PREFIX/lib/python3.X/site-packages/pvjit/lib, if it was installed by pip.
std::filesystem::path installedPython() {
  Dl_info library;
  if (dladdr(reinterpret_cast<void *>(installedPython), &library) == 0)
    return {};
  std::error_code ignored;
  auto python = (std::filesystem::absolute(library.dli_fname, ignored).parent_path() /
                 "../../../../../bin" / cpython::executableName())
                    .lexically_normal();
  return std::filesystem::exists(python, ignored) ? python : "";
}

void flushOutput() {
  if (Py_IsInitialized() == 0)
    return;
  HoldGil gil;
  for (const char *stream : {"stdout", "stderr"}) {
    Ref::borrow(PySys_GetObject(stream)).attribute("flush")();
    PyErr_Clear();
  }
}

PyStatus startInterpreter(const std::filesystem::path &python) {
  PyConfig config;
  PyConfig_InitPythonConfig(&config);
  // Signals are the host's.
  config.install_signal_handlers = 0;
  PyStatus status = python.empty()
                        ? PyStatus_Ok()
                        : PyConfig_SetBytesString(&config, &config.executable, python.c_str());
  if (PyStatus_Exception(status) == 0)
    status = Py_InitializeFromConfig(&config);
  PyConfig_Clear(&config);
  if (PyStatus_Exception(status) == 0) {
    PyEval_SaveThread();
    // It is never finalised, because NumPy cannot be loaded a second time.
    // Not `atexit`: see runtime/Threads/Shutdown.cpp.
    on_exit([](int, void *) { flushOutput(); }, nullptr);
  }
  return status;
}

} // namespace

Object::Object(_object *borrowed) {
  HoldGil gil;
  object.reset(Py_NewRef(borrowed), [](PyObject *owned) {
    if (Py_IsInitialized() == 0)
      return;
    HoldGil itsGil;
    Py_DECREF(owned);
  });
}

std::string Object::repr() const {
  HoldGil gil;
  return reprOf(get());
}

Result<Engine> Engine::create(const std::filesystem::path &python) {
  static std::mutex starting;
  std::scoped_lock lock(starting);
  if (Py_IsInitialized() == 0)
    if (PyStatus status = startInterpreter(python.empty() ? installedPython() : python);
        PyStatus_Exception(status) != 0)
      return Error{.kind = Error::Kind::Startup,
                   .message = status.err_msg ? status.err_msg : "Python did not start"};
  return Engine();
}

// NOLINTBEGIN(readability-convert-member-functions-to-static): they need the interpreter that an
// Engine stands for.

Result<Object> Engine::loadSource(const std::string &source, const std::string &name) const {
  HoldGil gil;
  Ref module = Ref::steal(PyModule_New(name.c_str()));
  Ref builtins = importModule("builtins");
  Ref code = builtins.attribute("compile")(
      Ref::steal(PyBytes_FromStringAndSize(source.data(), Py_ssize_t(source.size()))),
      toStr("<" + name + ">"), toStr("exec"));
  return objectOrError(
      code && builtins.attribute("exec")(code, module.attribute("__dict__")) ? module : Ref());
}

Result<Object> Engine::loadFile(const std::filesystem::path &path) const {
  HoldGil gil;
  return objectOrError(
      importModule("pvjit._loading")
          .attribute("load_file")(Ref::steal(PyUnicode_DecodeFSDefault(path.c_str()))));
}

Result<Function> Engine::function(const Object &module, const std::string &name,
                                  const Options &options) const {
  HoldGil gil;
  Result<Object> found = objectOrError(Ref::borrow(module.get()).attribute(name.c_str()));
  return found ? function(*found, options) : found.error();
}

Result<Function> Engine::function(const Object &pythonFunction, const Options &options) const {
  HoldGil gil;
  if (const char *reason = whyNotThisInterpreter())
    return Error{.kind = Error::Kind::Startup, .message = reason};
  // The self-test also finds the fields that every call reads. If it fails, the record says so.
  cpython::selfTestFailure();
  Result<Object> wrapper = objectOrError(newJitFunction(pythonFunction.get(), options));
  if (!wrapper)
    return wrapper.error();
  return Function(*wrapper);
}

// NOLINTEND(readability-convert-member-functions-to-static)

} // namespace pvjit
