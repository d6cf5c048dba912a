// The state inside a Generator or a RandomState.
#pragma once

#include "pvjit/Runtime/Random/Random.h"

#include <numpy/random/bitgen.h>

namespace pvjit::random {

/// What RandomState has after its bit generator: the second of the last pair of normal deviates.
struct LegacyState {
  bitgen_t *bits;
  int hasGauss;
  double gauss;
};

/// Where a class keeps those, found by looking at an instance.
struct SourceLayout {
  PyTypeObject *type = nullptr;
  size_t bits = 0, lock = 0;
  /// The last kind of lock, and a word of it that is 0 while it is free.
  PyTypeObject *lockType = nullptr;
  size_t lockWord = 0;
  /// That of the last bit generator that was found to be written in C.
  double (*nextDouble)(void *) = nullptr;
};
extern std::array<SourceLayout, 2> sourceLayouts;

/// Brings the layout up to date for this source. False if native code cannot draw from it.
bool learnLayout(RandomSource kind, PyObject *source);

template <typename Field>
Field &fieldAt(PyObject *object, size_t offset) {
  return *reinterpret_cast<Field *>(reinterpret_cast<char *>(object) + offset);
}

/// Null if native code cannot draw from it now.
///
/// NumPy takes the source's lock and then gives up the GIL to draw. A thread that gets the lock
/// needs the GIL before it can go on. So while the lock is free, holding the GIL is as good.
inline bitgen_t *bitsOf(RandomSource kind, PyObject *source) {
  const SourceLayout &layout = sourceLayouts[unsigned(kind)];
  bool isKnown = Py_IS_TYPE(source, layout.type) &&
                 Py_IS_TYPE(fieldAt<PyObject *>(source, layout.lock), layout.lockType) &&
                 fieldAt<bitgen_t>(source, layout.bits).next_double == layout.nextDouble;
  return (isKnown || learnLayout(kind, source)) &&
                 fieldAt<uint64_t>(fieldAt<PyObject *>(source, layout.lock), layout.lockWord) == 0
             ? &fieldAt<bitgen_t>(source, layout.bits)
             : nullptr;
}

inline LegacyState &legacyStateOf(bitgen_t *bits) {
  return *reinterpret_cast<LegacyState *>(bits + 1);
}

/// One of the C functions that numpy.random._generator exports, or null.
void *exportedFunction(const std::string &name);

/// A draw from a distribution of up to two parameters.
using Draw = double (*)(bitgen_t *bits, double, double);
/// RandomState's own form of a method, or null if it draws as Generator does.
Draw legacyDraw(llvm::StringRef method);

} // namespace pvjit::random
