#pragma once

#include "pvjit/Bytecode/Resume.h"
#include "pvjit/Frontend/Host.h"
#include "pvjit/Runtime/Ref.h"

#include <map>

namespace pvjit {

/// A code object, as it runs with particular globals. A Keeper owns its objects.
struct PythonCode {
  PythonCode(PyObject *function, Keeper &keeper);
  PythonCode(const PythonCode &) = delete;
  PythonCode &operator=(const PythonCode &) = delete;

  PyCodeObject *codeObject() const { return reinterpret_cast<PyCodeObject *>(object); }
  PyObject *name(unsigned index) const { return PyTuple_GET_ITEM(codeObject()->co_names, index); }
  /// Borrowed.
  PyObject *constant(int index) const;

  Keeper &keeper;
  PyObject *object;
  PyObject *globals;
  /// Why none of it can be compiled, or "".
  std::string refusal;
  bytecode::Code code;
  FunctionInfo info;
  /// A list of shadow frames that are not in use.
  PyObject *spareFrames;

  /// Where resume code hands its frame back, and the resume code made so far.
  std::vector<unsigned> stops;
  /// The stops that it must make, because resume code cannot yield.
  std::vector<unsigned> yields;
  std::map<bytecode::ResumeRequest, PyObject *> resumeCodes;
};

/// "math.sqrt", "len" or "numpy.zeros" if the object is the original of that name, else "".
std::string builtinName(PyObject *object);
/// The class of which it is a builtin method, or null.
PyTypeObject *ownerOf(PyObject *method);

} // namespace pvjit
