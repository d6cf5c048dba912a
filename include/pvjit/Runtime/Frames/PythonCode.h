#pragma once

#include "pvjit/Bytecode/Code.h"
#include "pvjit/Frontend/Host.h"
#include "pvjit/Runtime/Values/Ref.h"

#include <map>

namespace pvjit {

/// A code object, as it runs with particular globals.
struct PythonCode {
  /// For a generator that runs a `trampoline` of the code, the instructions are read from that.
  PythonCode(PyObject *function, PyObject *source, PyObject *trampoline);
  PythonCode(const PythonCode &) = delete;
  PythonCode &operator=(const PythonCode &) = delete;

  PyCodeObject *codeObject() const { return reinterpret_cast<PyCodeObject *>(object); }
  PyObject *name(unsigned index) const { return PyTuple_GET_ITEM(codeObject()->co_names, index); }
  /// Borrowed.
  PyObject *constant(int index) const;

  /// Whether it is what the function runs when it has this code.
  bool isFor(PyObject *function, PyObject *code) const {
    auto *own = reinterpret_cast<PyFunctionObject *>(function);
    return object == code && globals == own->func_globals && builtins == own->func_builtins;
  }

  const Ref owner;
  PyObject *const object = owner.get();
  /// Borrowed, so they are only there while a function has them.
  PyObject *globals, *builtins;
  /// Why none of it can be compiled, or "".
  std::string refusal;
  bytecode::Code code;
  FunctionInfo info;
  /// Where resume code hands its frame back.
  std::vector<unsigned> stops;
  struct ResumeCode {
    Ref object;
    std::vector<unsigned> offsets;
    size_t stopCount = 0;
  } resumeCode;
  /// By instruction, the code that runs it alone.
  std::map<unsigned, Ref> steps;
};

/// "math.sqrt", "len" or "numpy.zeros" if the object is the original of that name, else "".
std::string builtinName(PyObject *object);
/// Whether the code is the standard library's or an installed package's.
bool isInstalled(PyObject *code);
/// How many locals a call's arguments fill.
unsigned parameterCountOf(PyObject *code);
/// The class of which it is a builtin method, or null.
PyTypeObject *ownerOf(PyObject *method);

} // namespace pvjit
