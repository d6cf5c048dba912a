// Finds out what a generator lets go of when it ends, and in which order. Patch releases differ.
#include "pvjit/Runtime/CPython/CPython.h"

namespace pvjit::cpython {
namespace {

constexpr const char *probeSource = R"(
from _weakref import ref
from sys import _getframe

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

def ending():
    yield _getframe()

keeps_resumer = [*ending()][0].f_back is not None
)";

std::optional<bool> unwinds;
bool keepsResumer = false;

} // namespace

bool probeGeneratorClosing() {
  if (unwinds)
    return true;
  Ref names = Ref::steal(PyDict_New());
  if (!names || !Ref::steal(PyRun_String(probeSource, Py_file_input, names.get(), names.get())))
    return false;
  keepsResumer = PyDict_GetItemString(names.get(), "keeps_resumer") == Py_True;
  unwinds = PyDict_GetItemString(names.get(), "unwinds") == Py_True;
  return true;
}

bool unwindsOnClose() { return unwinds.value_or(false); }

bool endedGeneratorKeepsResumer() { return keepsResumer; }

} // namespace pvjit::cpython
