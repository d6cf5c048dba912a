#include "pvjit/Runtime/Frames/CapturedArrays.h"

#include "pvjit/Runtime/CPython/CPython.h"
#include "pvjit/Runtime/NumPy/NumPy.h"

#include "llvm/ADT/SmallVectorExtras.h"

namespace pvjit {
namespace {

/// Only then does every view of the array have a reference to it.
bool isBaseOfItsViews(PyObject *object) {
  PyObject *base = numpy::isArray(object) ? numpy::baseOf(object) : object;
  return base != object && (!base || !numpy::isArray(base));
}

} // namespace

void CapturedArrays::lend(llvm::function_ref<void()> show, bool hasCallers) {
  // One for the variable, and one for the dispatcher.
  constexpr Py_ssize_t fewest = 2;
  auto counts = llvm::map_to_vector<4>(
      captured, [](const Ref &each) { return each ? Py_REFCNT(each.get()) : 0; });
  show();
  for (auto [object, before] : llvm::zip(captured, counts))
    if ((hasCallers ? before == fewest : before >= fewest) && Py_REFCNT(object.get()) == before &&
        !hasLostOne && isBaseOfItsViews(object.get())) {
      Py_DECREF(object.get());
      lent.push_back(&object);
    }
}

void CapturedArrays::reclaim(llvm::function_ref<bool()> variablesAreUnchanged) {
  if (lent.empty())
    return;
  cpython::SavedException saved;
  // Another object may have come to have the address. The next py.assume compares its header.
  hasLostOne = !variablesAreUnchanged() ||
               llvm::any_of(lent, [](Ref *array) { return !numpy::arrayType(array->get()); });
  for (Ref *array : lent)
    if (hasLostOne)
      array->release();
    else
      Py_INCREF(array->get());
  lent.clear();
}

} // namespace pvjit
