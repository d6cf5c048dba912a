#include "pvjit/Runtime/Values/Tokens.h"

#include "RuntimeTuning.h"

#include <cstring>

namespace pvjit {
namespace {

bool haveSameBits(PyObject *a, PyObject *b) {
  if (Py_TYPE(a) != Py_TYPE(b))
    return false;
  return PyLong_CheckExact(a)
             ? PyObject_RichCompareBool(a, b, Py_EQ) == 1
             : std::memcmp(a + 1, b + 1, Py_TYPE(a)->tp_basicsize - sizeof(PyObject)) == 0;
}

} // namespace

Ref Tokens::identify(Word token, Ref number) {
  if (objects.size() > tuning::tokensBeforePruning + (2 * countAfterPruning)) {
    // An object that only this table holds could not be told from a new one.
    std::erase_if(objects, [](const auto &entry) {
      return !entry.second || Py_REFCNT(entry.second.get()) == 1;
    });
    countAfterPruning = objects.size();
  }
  Ref &known = objects[token];
  // Tokens are hashes and may collide, so the values must match too.
  if (!known || !number || !haveSameBits(known.get(), number.get()))
    known = std::move(number);
  return known;
}

} // namespace pvjit
