#include "Primitives.h"

bool pvjitStrEqualsSlowly(PyObject *a, PyObject *b) {
  if (!PyUnicode_IS_COMPACT(a) || !PyUnicode_IS_COMPACT(b))
    return PyUnicode_Compare(a, b) == 0;
  return PyUnicode_GET_LENGTH(a) == PyUnicode_GET_LENGTH(b) &&
         PyUnicode_KIND(a) == PyUnicode_KIND(b) &&
         memcmp(PyUnicode_DATA(a), PyUnicode_DATA(b),
                PyUnicode_GET_LENGTH(a) * PyUnicode_KIND(a)) == 0;
}

static inline bool characterIs(Py_UCS4 code, int kind) {
  if (kind == IsSpace)
    return Py_UNICODE_ISSPACE(code);
  if (LIKELY(code < 128))
    return ((kind & IsAlpha) && (code | 32) - 'a' < 26) || ((kind & IsDigit) && code - '0' < 10);
  return kind == IsAlpha   ? Py_UNICODE_ISALPHA(code)
         : kind == IsDigit ? Py_UNICODE_ISDIGIT(code)
                           : Py_UNICODE_ISALNUM(code);
}

static inline Py_ssize_t lengthOf(PyObject *text) {
  return PyUnicode_IS_COMPACT(text) ? PyUnicode_GET_LENGTH(text) : PyUnicode_GetLength(text);
}

bool pvjitAllCharactersAre(PyObject *text, int kind) {
  Py_ssize_t length = lengthOf(text);
  for (Py_ssize_t index = 0; index < length; ++index)
    if (!characterIs(PyUnicode_READ_CHAR(text, index), kind))
      return false;
  return length > 0;
}

static inline bool hasCharacter(PyObject *text, Py_UCS4 code) {
  enum { Short = 16 };
  Py_ssize_t length = lengthOf(text);
  if (length > Short || PyUnicode_KIND(text) != PyUnicode_1BYTE_KIND)
    return PyUnicode_FindChar(text, code, 0, length, 1) >= 0;
  bool found = false;
  for (Py_ssize_t index = 0; index < length; ++index)
    found |= PyUnicode_1BYTE_DATA(text)[index] == code;
  return found;
}

bool pvjitStrContains(PyObject *text, PyObject *part) {
  return lengthOf(part) == 1 ? hasCharacter(text, PyUnicode_READ_CHAR(part, 0))
                             : PyUnicode_Contains(text, part) > 0;
}

PyObject *pvjitStrStrip(PyObject *text, PyObject *unwanted) {
  Py_ssize_t begin = 0, end = lengthOf(text);
  while (begin < end && hasCharacter(unwanted, PyUnicode_READ_CHAR(text, begin)))
    ++begin;
  while (begin < end && hasCharacter(unwanted, PyUnicode_READ_CHAR(text, end - 1)))
    --end;
  return allocated(PyUnicode_Substring(text, begin, end));
}

/// CPython has a quick way only for ASCII. In the rest of Latin-1, too, a letter's lower case is
/// one character.
PyObject *pvjitStrLower(SITE, PyObject *method, PyObject *text) {
  Py_ssize_t length = lengthOf(text);
  if (PyUnicode_KIND(text) != PyUnicode_1BYTE_KIND || length < 2)
    return ((PyMethodDescrObject *)method)->d_method->ml_meth(text, NULL);
  PyObject *lower = PyUnicode_New(length, PyUnicode_MAX_CHAR_VALUE(text));
  const Py_UCS1 *from = PyUnicode_1BYTE_DATA(text);
  Py_UCS1 *to = lower ? PyUnicode_1BYTE_DATA(lower) : NULL;
  for (Py_ssize_t index = 0; to && index < length; ++index) {
    unsigned code = from[index];
    to[index] = code - 'A' < 26 || (code - 0xC0 < 31 && code != 0xD7) ? code + 32 : code;
  }
  return lower;
}
