// Generated code calls a primitive that may run Python code through its *entry*, which hides the
// frames again afterwards. pvjit-tblgen writes the entries.
#include "CallSite.h"

namespace pvjit {
namespace {

/// Boxing an operand has run out of memory.
bool hasNull(PyObject **operands, int64_t count) {
  return llvm::is_contained(Operands(operands, count), nullptr);
}

template <typename Result>
Result failure() {
  if constexpr (std::is_pointer_v<Result>)
    return nullptr;
  else
    return -1;
}

[[gnu::noinline]] bool settle(const CallSite &from, bool hasSucceeded, PyObject *result) {
  return from.activation.finishCall(from.native, from.site, hasSucceeded,
                                    [&] { return Ref::steal(result); });
}

bool needsSettling(void *native) {
  return static_cast<NativeFrame *>(native)->isShown != 0 || pvjitWaitingCount != 0;
}

PyObject *finish(SITE, PyObject *result) {
  return !needsSettling(native) || settle({native, site}, result != nullptr, result) ? result
                                                                                     : nullptr;
}

int64_t finish(SITE, int64_t status) {
  return !needsSettling(native) || settle({native, site}, status >= 0, nullptr) ? status : -1;
}

} // namespace
} // namespace pvjit

using namespace pvjit;

#include "pvjit/ABI/PrimitiveEntries.inc"
