// NumPy's constructors of arrays and scalars.
#include "Builtins.h"
#include "Frontend/Arrays/Arrays.h"
#include "Frontend/Arrays/Elementwise.h"
#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Numbers/Numbers.h"

namespace pvjit::frontend {
namespace {

enum Contents : uint8_t { Empty, Zeros, Ones, Full };

std::optional<DType> dtypeArgument(Emitter &emitter, Value argument,
                                   std::optional<DType> fallback) {
  if (!argument || isa<py::NoneType>(argument.getType()))
    return fallback;
  std::optional<ObjectId> object = knownObject(argument);
  return object ? emitter.host().dtypeNamedBy(*object) : std::nullopt;
}

Value allocate(const BuiltinCall &call, ArrayRef<Value> shape, Layout layout,
               std::optional<DType> inherited) {
  Emitter &emitter = call.emitter;
  bool isFull = call.row.detail == Full;
  Value fill = isFull ? call[1] : call.row.detail == Ones ? emitter.ir().integer(1) : nullptr;
  if (fill && !py::isNumber(fill.getType()))
    return nullptr;
  std::optional<DType> dtype =
      dtypeArgument(emitter, call[isFull ? 2 : 1],
                    inherited.value_or(isFull ? naturalDType(fill.getType()) : DType::Float64));
  if (!dtype)
    return nullptr;
  ArrayInit init = call.row.detail == Zeros ? ArrayInit::Zeros : ArrayInit::Empty;
  if (fill) {
    // np.full casts an int64 where a store would go through a double.
    if (isa<py::IntType>(fill.getType()))
      fill = toElement(emitter, fill, infoOf(*dtype).isInteger() ? *dtype : DType::Int64);
    fill = withCheckedCasts(emitter, fill, [&] { return toElement(emitter, fill, *dtype); });
    if (!fill)
      return nullptr;
    init = ArrayInit::Filled;
  }
  return emitter.create<py::NewArrayOp>(freshArray(emitter, *dtype, shape.size(), layout), init,
                                        shape, fill, currentState(emitter));
}

Value withShape(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  SmallVector<Value> shape = isa<py::TupleType>(call[0].getType()) ? fieldsOf(emitter, call[0])
                                                                   : SmallVector<Value>{call[0]};
  for (Value &length : shape)
    length = llvm::any_of(py::alternativesOf(length.getType()), py::isBool)
                 ? nullptr
                 : toIndex(emitter, length);
  if (shape.empty() || llvm::is_contained(shape, nullptr))
    return nullptr;
  return allocate(call, shape, Layout::C, std::nullopt);
}

/// The layout that order "K" gives, if the type decides it.
std::optional<Layout> keptLayout(Type type) {
  auto array = dyn_cast<py::ArrayType>(type);
  if (!array || (array.getLayout() == Layout::Strided && array.getRank() > 1))
    return std::nullopt;
  return array.getLayout() == Layout::F ? Layout::F : Layout::C;
}

Value like(const BuiltinCall &call) {
  std::optional<Layout> layout = keptLayout(call[0].getType());
  if (!layout)
    return nullptr;
  auto type = cast<py::ArrayType>(call[0].getType());
  return allocate(call, shapeOf(call.emitter, call[0]), *layout, type.getDtype());
}

Value copy(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  // The method's default order is "C", and the function's is "K".
  std::optional<Layout> layout =
      call.row.name == "ndarray.copy" ? Layout::C : keptLayout(call[0].getType());
  if (!layout)
    return nullptr;
  recheckAssumptions(emitter);
  auto type = cast<py::ArrayType>(call[0].getType());
  Value source = box(emitter, call[0]);
  return emitter.create<py::CopyArrayOp>(
      freshArray(emitter, type.getDtype(), type.getRank(), *layout), source, currentState(emitter));
}

Value scalar(const BuiltinCall &call) {
  auto dtype = DType(call.row.detail);
  Type source = call[0].getType();
  // One NumPy integer wraps into another, where a Python int would raise.
  if (isa<py::ScalarType>(source) && isIntegral(source) && infoOf(dtype).isInteger())
    return convert(call.emitter, call[0], call.emitter.ir().type<py::ScalarType>(dtype));
  return toElement(call.emitter, call[0], dtype);
}

constexpr Builtin rows[] = {
    {"numpy.empty", withShape, 1, 2, "shape dtype", "", Empty},
    {"numpy.zeros", withShape, 1, 2, "shape dtype", "", Zeros},
    {"numpy.ones", withShape, 1, 2, "shape dtype", "", Ones},
    {"numpy.full", withShape, 2, 3, "shape fill_value dtype", "", Full},
    {"numpy.empty_like", like, 1, 2, "/ dtype", "", Empty},
    {"numpy.zeros_like", like, 1, 2, "a dtype", "", Zeros},
    {"numpy.ones_like", like, 1, 2, "a dtype", "", Ones},
    {"numpy.full_like", like, 2, 3, "a fill_value dtype", "", Full},
    {"numpy.copy", copy},
    {"ndarray.copy", copy},

    {"numpy.bool", scalar, 1, 1, "", "", int(DType::Bool)},
    {"numpy.int8", scalar, 1, 1, "", "", int(DType::Int8)},
    {"numpy.int16", scalar, 1, 1, "", "", int(DType::Int16)},
    {"numpy.int32", scalar, 1, 1, "", "", int(DType::Int32)},
    {"numpy.int64", scalar, 1, 1, "", "", int(DType::Int64)},
    {"numpy.uint8", scalar, 1, 1, "", "", int(DType::UInt8)},
    {"numpy.uint16", scalar, 1, 1, "", "", int(DType::UInt16)},
    {"numpy.uint32", scalar, 1, 1, "", "", int(DType::UInt32)},
    {"numpy.uint64", scalar, 1, 1, "", "", int(DType::UInt64)},
    {"numpy.float32", scalar, 1, 1, "", "", int(DType::Float32)},
    {"numpy.float64", scalar, 1, 1, "", "", int(DType::Float64)},
    {"numpy.complex64", scalar, 1, 1, "", "", int(DType::Complex64)},
    {"numpy.complex128", scalar, 1, 1, "", "", int(DType::Complex128)},
};

} // namespace

ArrayRef<Builtin> numpyBuiltins() { return rows; }

} // namespace pvjit::frontend
