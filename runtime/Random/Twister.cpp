#include "Twister.h"

#include "NumPy/Api.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/Frames/PythonCode.h"
#include "pvjit/Runtime/Helpers/Primitives.h"
#include "pvjit/Runtime/Random/Random.h"

#include <cmath>
#include <numbers>

namespace pvjit::random {
namespace {

/// What the routines take for granted, and the stamps under which that was last checked.
struct Originals {
  PyTypeObject *type = nullptr;
  unsigned typeVersion = 0;
  const uint64_t *globalsVersion = nullptr;
  uint64_t checkedVersion = 0;
  PyObject *gaussName = nullptr;

  bool areUnchanged() const {
    return type->tp_version_tag == typeVersion && *globalsVersion == checkedVersion;
  }
} originals;

bool hasOriginalMethods(PyTypeObject *type) {
  // The methods that those with a routine call in their turn.
  constexpr std::pair<const char *, const char *> methods[] = {
      {"random", "Random.random"},
      {"getrandbits", "Random.getrandbits"},
      {"_randbelow", "Random._randbelow_with_getrandbits"},
      {"randrange", "Random.randrange"},
      {"normalvariate", "Random.normalvariate"},
      {"gauss_next", ""}};
  return type->tp_getattro == PyObject_GenericGetAttr &&
         type->tp_setattro == PyObject_GenericSetAttr && llvm::all_of(methods, [&](auto method) {
           PyObject *found =
               _PyType_Lookup(type, Ref::steal(PyUnicode_InternFromString(method.first)).get());
           return found ? *method.second != 0 && builtinName(found) == method.second
                        : *method.second == 0;
         });
}

bool hasOriginalGlobals(PyObject *globals) {
  auto isFunction = [&](const char *name) {
    PyObject *found = PyDict_GetItemString(globals, name);
    return found && pvjit::builtinName(found) == std::string("math.") + (name + 1);
  };
  auto is = [&](const char *name, double value) {
    PyObject *found = PyDict_GetItemString(globals, name);
    return found && PyFloat_CheckExact(found) && PyFloat_AS_DOUBLE(found) == value;
  };
  return llvm::all_of(std::array{"_log", "_exp", "_sqrt", "_cos", "_sin"}, isFunction) &&
         is("TWOPI", 2 * std::numbers::pi) && is("NV_MAGICCONST", ratioOfUniformsBound());
}

[[gnu::noinline]] bool checkOriginals(PyTypeObject *type) {
  constexpr size_t size = sizeof(Twister);
  PyObject *module = numpy::importedModule("random");
  if (type != classOf(RandomSource::Random) || size_t(type->tp_base->tp_basicsize) != size ||
      !module || !PyModule_Check(module) || !hasOriginalMethods(type) ||
      type->tp_version_tag == 0 || !hasOriginalGlobals(PyModule_GetDict(module)))
    return false;
  // The stamp is inside the dict, which is therefore kept.
  static PyObject *globals = Py_NewRef(PyModule_GetDict(module));
  static PyObject *name = PyUnicode_InternFromString("gauss_next");
  if (globals != PyModule_GetDict(module))
    return false;
  originals = {type, type->tp_version_tag, cpython::dictVersionAddress(globals),
               cpython::dictVersion(globals), name};
  return true;
}

} // namespace

PyObject **Twister::nextGauss = nullptr;

Twister *Twister::of(PyObject *source) {
  if (!(Py_IS_TYPE(source, originals.type) && originals.areUnchanged()) &&
      !checkOriginals(Py_TYPE(source)))
    return nullptr;
  // Any other attribute might hide a method.
  PyObject **dict = _PyObject_GetDictPtr(source);
  nextGauss = dict && *dict ? pvjitOnlyValueOf(*dict, originals.gaussName) : nullptr;
  return nextGauss ? reinterpret_cast<Twister *>(source) : nullptr;
}

void Twister::renew() {
  constexpr int shift = 397;
  auto twist = [&](int at, int following, int distant) {
    uint32_t joined = (state[at] & 0x80000000) | (state[following] & 0x7FFFFFFF);
    state[at] = state[distant] ^ (joined >> 1) ^ (-(joined & 1) & 0x9908B0DF);
  };
  for (int at = 0; at < wordCount - shift; ++at)
    twist(at, at + 1, at + shift);
  for (int at = wordCount - shift; at < wordCount - 1; ++at)
    twist(at, at + 1, at + shift - wordCount);
  twist(wordCount - 1, 0, shift - 1);
  index = 0;
}

} // namespace pvjit::random
