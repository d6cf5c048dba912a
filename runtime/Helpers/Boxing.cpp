// Boxing and allocation, as generated code calls them.
#include "pvjit/Runtime/Frames/Activation.h"
#include "pvjit/Runtime/Helpers/Helpers.h"
#include "pvjit/Runtime/NumPy/NumPy.h"
#include "pvjit/Runtime/Values/Values.h"

namespace pvjit {
namespace {

const ValueType &typeAt(NativeContext *context, uint32_t site) {
  return Activation::of(context).tables.sites[site].values.front();
}

PyObject *box(NativeContext *context, NativeFrame *native, uint32_t site, const Word *words) {
  return Activation::of(context).box(native, typeAt(context, site), words).release();
}

PyObject *identify(NativeContext *context, Word token, PyObject *number) {
  return Activation::of(context).tokens().identify(token, Ref::steal(number)).release();
}

PyObject *boxScalar(DType dtype, const Word *words) {
  return numpy::boxScalar(dtype, words).release();
}

int32_t unbox(NativeContext *context, uint32_t site, PyObject *object, Word *words) {
  return int32_t(Unboxer(Activation::of(context).tables.objects.data(), words)
                     .unbox(typeAt(context, site), object));
}

void adopt(NativeContext *context) { Activation::of(context).releaseArguments(); }

} // namespace

llvm::ArrayRef<HelperSymbol> valueHelpers() {
  static const HelperSymbol symbols[] = {
      {"box", box},     {"identify", identify},        {"boxScalar", boxScalar},
      {"unbox", unbox}, {"newArray", numpy::newArray}, {"adopt", adopt}};
  return symbols;
}

} // namespace pvjit
