// Finds out in which order a dropped generator lets go of things. Releases of 3.12 differ in that.
#include "pvjit/Runtime/CPython.h"

namespace pvjit::cpython {
namespace {

constexpr const char *trial = R"(
from _weakref import ref

def waiting(local, stacked):
    for _ in stacked.pop():
        yield

local, stacked, order = set(), {0}, []
watches = ref(local, order.append), ref(stacked, order.append)
generator = waiting(local, [stacked])
del local, stacked
next(generator)
del generator
unwinds = order[0] is watches[1]
)";

std::optional<bool> unwinds;

} // namespace

bool learnHowGeneratorsClose() {
  if (unwinds)
    return true;
  Ref names = Ref::steal(PyDict_New());
  if (!names || !Ref::steal(PyRun_String(trial, Py_file_input, names.get(), names.get())))
    return false;
  unwinds = PyDict_GetItemString(names.get(), "unwinds") == Py_True;
  return true;
}

bool unwindsOnClose() { return unwinds.value_or(false); }

} // namespace pvjit::cpython
