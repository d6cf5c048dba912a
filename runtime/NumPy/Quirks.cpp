// Probes NumPy for the behaviour that its documentation leaves open.
#include "Api.h"

#include "pvjit/Runtime/CPython/CPython.h"

namespace pvjit::numpy {
namespace {

// The lengths reach both the vector code and its remainder. With 2**53 before them, each 1 is lost
// or kept according to what it is added to first, and older versions start afresh with each
// buffer. The default one has 8192 elements, and an empty context has NumPy's defaults.
constexpr const char *probeSource = R"(
from _contextvars import Context
from numpy._core import _multiarray_umath as u
from numpy._core.numeric import count_nonzero
from numpy.version import short_version

def signs(ufunc, *operands):
    return set(u.signbit(ufunc(*operands)).tolist())

second = ties = True
for dtype in "fd":
    plus = u.zeros(37, dtype)
    minus = -plus
    for ufunc in u.maximum, u.minimum:
        for a, b, sign in (plus, minus, True), (minus, plus, False), (minus, 0.0, False), (0.0, minus, True):
            second &= signs(ufunc, a, b) == {sign}
    ties &= signs(u.clip, minus, 0.0, 1.0) == signs(u.clip, minus, -1.0, 0.0) == {True}
    ties &= signs(u.clip, plus, -0.0, 1.0) == signs(u.clip, plus, -1.0, -0.0) == {False}

terms = u.zeros(8200)
terms[[0, 8191, 8192]] = 2.0**53, 1, 1
order = Context().run(u.add.reduce, terms) == 2**53 + 2 and not u.signbit(u.add.reduce(minus))

counts = type(count_nonzero(plus)) is not int

touching = short_version in ("2.0.0", "2.0.1")
)";

NumPyQuirks findQuirks() {
  cpython::Headroom headroom;
  Ref names = Ref::steal(PyDict_New());
  bool ran =
      names && Ref::steal(PyRun_String(probeSource, Py_file_input, names.get(), names.get()));
  PyErr_Clear();
  auto found = [&](const char *name) {
    return ran && PyObject_IsTrue(PyDict_GetItemString(names.get(), name)) == 1;
  };
  return {.secondZeroWins = found("second"),
          .clipKeepsTies = found("ties"),
          .sumOrderIsKnown = found("order"),
          .touchingOverlaps = !ran || found("touching"),
          .hasPromotionState = bool(promotionStateReader()),
          .countsInScalars = found("counts")};
}

} // namespace

Ref promotionStateReader() {
  Ref reader = importModule("numpy._core._multiarray_umath").attribute("_get_promotion_state");
  PyErr_Clear();
  return reader;
}

NumPyQuirks quirks() {
  // Not a guarded static: the probe may hand the GIL to a thread that would then wait for the
  // guard.
  static std::optional<NumPyQuirks> found;
  if (!found)
    found = findQuirks();
  return *found;
}

} // namespace pvjit::numpy
