#include "Primitives.h"

/// As `copyShort`.
static inline bool haveSameBytes(const uint8_t *a, const uint8_t *b, int64_t length) {
  if (length > 16)
    return memcmp(a, b, length) == 0;
  if (length >= 8)
    return memcmp(a, b, 8) == 0 && memcmp(a + length - 8, b + length - 8, 8) == 0;
  if (length >= 4)
    return memcmp(a, b, 4) == 0 && memcmp(a + length - 4, b + length - 4, 4) == 0;
  return length == 0 ||
         (a[0] == b[0] && a[length / 2] == b[length / 2] && a[length - 1] == b[length - 1]);
}

bool pvjitStrEqualsSlowly(PyObject *a, PyObject *b) {
  if (!PyUnicode_IS_COMPACT(a) || !PyUnicode_IS_COMPACT(b))
    return PyUnicode_Compare(a, b) == 0;
  return PyUnicode_GET_LENGTH(a) == PyUnicode_GET_LENGTH(b) &&
         PyUnicode_KIND(a) == PyUnicode_KIND(b) &&
         haveSameBytes(PyUnicode_DATA(a), PyUnicode_DATA(b),
                       PyUnicode_GET_LENGTH(a) * PyUnicode_KIND(a));
}

static inline bool characterIs(Py_UCS4 code, int kind) {
  if (LIKELY(code < 128))
    return asciiIs(code, kind);
  if (kind == IsSpace)
    return Py_UNICODE_ISSPACE(code);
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
  if (end - begin == lengthOf(text))
    return retained(text);
  return PyUnicode_IS_COMPACT_ASCII(text)
             ? pvjitNewAscii(asciiOf(text) + begin, end - begin)
             : unlessOutOfMemory(PyUnicode_Substring(text, begin, end));
}

/// CPython has a quick way only for ASCII. In the rest of Latin-1, too, a letter's lower case is
/// one character.
PyObject *pvjitStrLower(SITE, PyObject *method, PyObject *text) {
  Py_ssize_t length = lengthOf(text);
  if (PyUnicode_KIND(text) != PyUnicode_1BYTE_KIND || length < 2)
    return ((PyMethodDescrObject *)method)->d_method->ml_meth(text, NULL);
  PyObject *lower = PyUnicode_IS_ASCII(text) ? pvjitBlankAscii(length) : PyUnicode_New(length, 255);
  const Py_UCS1 *from = PyUnicode_1BYTE_DATA(text);
  Py_UCS1 *to = lower ? PyUnicode_1BYTE_DATA(lower) : NULL;
  for (Py_ssize_t index = 0; to && index < length; ++index) {
    unsigned code = from[index];
    to[index] = code - 'A' < 26 || (code - 0xC0 < 31 && code != 0xD7) ? code + 32 : code;
  }
  return lower;
}

/// Null unless they are all ASCII. `separator` may be null.
PyObject *pvjitJoinAscii(PyObject *separator, PyObject *const *pieces, int64_t count) {
  int64_t gap = separator ? PyUnicode_GET_LENGTH(separator) : 0, length = gap * (count - 1);
  for (int64_t index = 0; index < count; ++index) {
    if (!isAscii(pieces[index]))
      return NULL;
    length += PyUnicode_GET_LENGTH(pieces[index]);
  }
  if (count < 2 || length < 2)
    return NULL;
  PyObject *joined = pvjitBlankAscii(length);
  if (!LIKELY(joined))
    return NULL;
  uint8_t *next = asciiOf(joined);
  for (int64_t index = 0; index < count; ++index) {
    if (index > 0 && gap > 0) {
      copyShort(next, asciiOf(separator), gap);
      next += gap;
    }
    copyShort(next, asciiOf(pieces[index]), PyUnicode_GET_LENGTH(pieces[index]));
    next += PyUnicode_GET_LENGTH(pieces[index]);
  }
  return joined;
}

PyObject *pvjitStrConcat(PyObject *head, PyObject *tail) {
  PyObject *pieces[] = {head, tail};
  // With an empty one, the result is the other itself.
  PyObject *joined =
      lengthOf(head) > 0 && lengthOf(tail) > 0 ? pvjitJoinAscii(NULL, pieces, 2) : NULL;
  return joined ? joined : unlessOutOfMemory(PyUnicode_Concat(head, tail));
}

bool pvjitAreStrs(PyObject *a, PyObject *b) {
  return PyUnicode_CheckExact(a) && PyUnicode_CheckExact(b);
}

PyObject *pvjitStrAppend(PyObject *tail, PyObject *text) {
  // PyUnicode_Append would drop the string if it failed.
  Py_ssize_t length = lengthOf(text), added = lengthOf(tail);
  if (length == 0 || added == 0 || Py_REFCNT(text) != 1 ||
      PyUnicode_MAX_CHAR_VALUE(tail) > PyUnicode_MAX_CHAR_VALUE(text)) {
    PyObject *joined = pvjitStrConcat(text, tail);
    if (LIKELY(joined))
      release(text);
    return joined;
  }
  if (!LIKELY(PyUnicode_Resize(&text, length + added) == 0))
    return unlessOutOfMemory(NULL);
  int width = PyUnicode_KIND(text);
  if (PyUnicode_KIND(tail) == width)
    copyShort((uint8_t *)PyUnicode_DATA(text) + (length * width), PyUnicode_DATA(tail),
              added * width);
  else
    PyUnicode_CopyCharacters(text, length, tail, 0, added);
  return text;
}

PyObject *pvjitStrJoin(SITE, PyObject *method, PyObject *separator, PyObject *pieces) {
  enum { Few = 64 };
  bool isFlat = PyList_CheckExact(pieces) || PyTuple_CheckExact(pieces);
  PyObject *joined = isFlat && Py_SIZE(pieces) <= Few && isAscii(separator)
                         ? pvjitJoinAscii(separator, PySequence_Fast_ITEMS(pieces), Py_SIZE(pieces))
                         : NULL;
  return joined ? joined : callFunction(native, site, method, separator, pieces);
}
