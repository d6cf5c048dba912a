// Takes apart the short ASCII strings of which most input consists. Anything else goes to CPython.

#include "Primitives.h"

enum { MostPieces = 12 };

/// The room that CPython gives the list, which `sys.getsizeof` can see.
static inline int64_t roomForPieces(int64_t length, bool hasSeparator) {
#if PY_VERSION_HEX >= 0x030C0000
  return Py_MIN(hasSeparator ? length + 2 : ((length - 1) / 2) + 2, MostPieces);
#else
  return MostPieces;
#endif
}

/// Where each piece starts and ends. Returns how many there are, or -1 if too many.
static inline int findPieces(const uint8_t *text, int64_t length, const uint8_t *separator,
                             int64_t bounds[][2]) {
  int count = 0;
  for (int64_t at = 0; at <= length; ++at) {
    while (!separator && at < length && asciiIs(text[at], IsSpace))
      ++at;
    if (!separator && at == length)
      break;
    if (count == MostPieces)
      return -1;
    bounds[count][0] = at;
    const uint8_t *found = separator ? memchr(text + at, *separator, length - at) : NULL;
    if (separator)
      at = found ? found - text : length;
    while (!separator && at < length && (text[at] > ' ' || !asciiIs(text[at], IsSpace)))
      ++at;
    bounds[count++][1] = at;
  }
  return count;
}

PyObject *pvjitStrSplit(SITE, PyObject *method, PyObject *text, PyObject *separator) {
  enum { Short = 160 };
  bool hasSeparator = separator != pvjitExhausted;
  int64_t bounds[MostPieces][2], length = isAscii(text) ? PyUnicode_GET_LENGTH(text) : 0;
  bool isPlain = length > 0 && length <= Short &&
                 (!hasSeparator || (isAscii(separator) && PyUnicode_GET_LENGTH(separator) == 1));
  int count =
      isPlain ? findPieces(asciiOf(text), length, hasSeparator ? asciiOf(separator) : NULL, bounds)
              : -1;
  if (count < 0) {
    PyObject *arguments[] = {text, separator};
    return PyObject_Vectorcall(method, arguments, 1 + hasSeparator, NULL);
  }
  PyObject *list = pvjitNewList(roomForPieces(length, hasSeparator));
  Py_SET_SIZE(list, count);
  for (int index = 0; index < count; ++index) {
    int64_t size = bounds[index][1] - bounds[index][0];
    PyList_SET_ITEM(list, index,
                    size == length
                        ? retained(text)
                        : allocated(pvjitNewAscii(asciiOf(text) + bounds[index][0], size)));
  }
  return list;
}

typedef struct {
  int64_t digits;
  /// -1 if it has no point.
  int decimals;
  bool isNegative;
} Decimal;

/// Whether it is up to 15 digits, with at most a minus sign and a point.
static inline bool readDecimal(PyObject *object, Decimal *number) {
  if (!isAscii(object) || PyUnicode_GET_LENGTH(object) > 15)
    return false;
  const uint8_t *next = asciiOf(object), *end = next + PyUnicode_GET_LENGTH(object);
  *number = (Decimal){0, -1, *next == '-'};
  bool hasDigit = false;
  for (next += number->isNegative; next < end; ++next) {
    if (asciiIs(*next, IsDigit)) {
      number->digits = (number->digits * 10) + (*next - '0');
      hasDigit = true;
    } else if (*next == '.' && number->decimals < 0) {
      number->decimals = (int)(end - next - 1);
    } else {
      return false;
    }
  }
  return hasDigit;
}

PyObject *pvjitParseInt(SITE, PyObject *type, PyObject *object) {
  Decimal number;
  if (readDecimal(object, &number) && number.decimals < 0)
    return pvjitAllocateInt(number.isNegative ? -number.digits : number.digits);
  return callFunction(native, site, type, object, NULL);
}

PyObject *pvjitParseFloat(SITE, PyObject *type, PyObject *object) {
  static const double powers[] = {1,   1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,
                                  1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  Decimal number;
  if (!readDecimal(object, &number))
    return callFunction(native, site, type, object, NULL);
  // Both are exact, so the quotient is correctly rounded.
  double magnitude = (double)number.digits / powers[number.decimals + 1];
  return pvjitAllocateFloat(number.isNegative ? -magnitude : magnitude);
}
