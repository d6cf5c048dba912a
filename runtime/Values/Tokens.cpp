#include "pvjit/Runtime/Values/Tokens.h"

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
  constexpr size_t few = 64;
  if (objects.size() > few + (2 * countAfterPruning)) {
    // Nothing could tell these from new ones.
    std::erase_if(objects, [](const auto &entry) {
      return !entry.second || Py_REFCNT(entry.second.get()) == 1;
    });
    countAfterPruning = objects.size();
  }
  Ref &known = objects[token];
  // Tokens are hashes, so the value has the last word.
  if (!known || !number || !haveSameBits(known.get(), number.get()))
    known = std::move(number);
  return known;
}

} // namespace pvjit
