// NumPy's constructors, and its functions of one scalar.
#include "Builtins.h"

namespace pvjit::frontend {
namespace {

enum Contents : uint8_t { Empty, Zeros, Ones, Full };

std::optional<DType> dtypeArgument(Emitter &emitter, Value argument,
                                   std::optional<DType> fallback) {
  if (!argument || isa<py::NoneType>(argument.getType()))
    return fallback;
  std::optional<ObjectId> object = knownObject(argument);
  return object ? emitter.host.dtypeNamedBy(*object) : std::nullopt;
}

Type freshArray(Emitter &emitter, DType dtype, size_t rank, Layout layout) {
  unsigned bit = entryOriginCount + (emitter.allocationSites++ % (64 - entryOriginCount));
  return emitter.type<py::ArrayType>(dtype, unsigned(rank), layout, Origins(1) << bit, true, false);
}

Value allocate(const BuiltinCall &call, ArrayRef<Value> shape, Layout layout,
               std::optional<DType> inherited) {
  Emitter &emitter = call.emitter;
  bool isFull = call.row.detail == Full;
  Value fill = isFull ? call[1] : call.row.detail == Ones ? emitter.integer(1) : nullptr;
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
    fill = toElement(emitter, fill, *dtype);
    if (!fill)
      return nullptr;
    init = ArrayInit::Filled;
  }
  return emitter.create<py::NewArrayOp>(freshArray(emitter, *dtype, shape.size(), layout), init,
                                        shape, fill, emitter.state());
}

Value withShape(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  SmallVector<Value> shape =
      isa<py::TupleType>(call[0].getType()) ? emitter.fields(call[0]) : SmallVector<Value>{call[0]};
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
  auto shape = llvm::map_to_vector(llvm::seq(type.getRank()), [&](unsigned axis) {
    return dimension(call.emitter, call[0], axis);
  });
  return allocate(call, shape, *layout, type.getDtype());
}

Value copy(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  // The method's default order is "C", and the function's is "K".
  std::optional<Layout> layout =
      call.row.name == "ndarray.copy" ? Layout::C : keptLayout(call[0].getType());
  if (!layout)
    return nullptr;
  emitter.recheckAssumptions();
  auto type = cast<py::ArrayType>(call[0].getType());
  Value source = emitter.box(call[0]);
  return emitter.create<py::CopyArrayOp>(
      freshArray(emitter, type.getDtype(), type.getRank(), *layout), source, emitter.state());
}

Value scalar(const BuiltinCall &call) {
  auto dtype = DType(call.row.detail);
  Type source = call[0].getType();
  // One NumPy integer wraps into another, where a Python int would raise.
  if (isa<py::ScalarType>(source) && isIntegral(source) && infoOf(dtype).isInteger())
    return convert(call.emitter, call[0], call.emitter.type<py::ScalarType>(dtype));
  return toElement(call.emitter, call[0], dtype);
}

/// The argument as the scalar that a ufunc with only float loops would work on, or null.
Value floatOperand(const BuiltinCall &call) {
  Value input = call[0];
  if (!isReal(input.getType()) ||
      (isIntegral(input.getType()) && infoOf(naturalDType(input.getType())).bits < 32))
    return nullptr;
  if (isa<py::IntType>(input.getType()))
    input = narrowInt(call.emitter, input, int64Bound);
  return toElement(call.emitter, input,
                   naturalDType(input.getType()) == DType::Float32 ? DType::Float32
                                                                   : DType::Float64);
}

/// NumPy has its own vector code for these, which need not round as libm does.
Value transcendental(const BuiltinCall &call) {
  Value input = floatOperand(call);
  return input ? call.throughApi(input.getType(), /*pure=*/false) : nullptr;
}

Value exact(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  auto kind = UnaryKind(call.row.detail);
  bool takesIntegers = kind == UnaryKind::Sqrt;
  Value input = takesIntegers || categoryOf(call[0].getType()) == Category::Float
                    ? floatOperand(call)
                    : nullptr;
  if (!input)
    return nullptr;
  if (kind == UnaryKind::Sqrt && emitter.isPrecise())
    emitter.guard(emitter.logicalNot(truth(
                      emitter, scalarCompare(emitter, Comparison::Lt, input, emitter.real(0)))),
                  ExitReason::Inexact);
  return emitter.create<py::UnaryOp>(input.getType(), kind, input, nullptr);
}

Value classify(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (categoryOf(call[0].getType()) != Category::Float)
    return nullptr;
  return convert(emitter, classifyFloat(emitter, call.row.symbol, toFloat(emitter, call[0])),
                 emitter.type<py::ScalarType>(DType::Bool));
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

    {"numpy.absolute", exact, 1, 1, "", "", int(UnaryKind::Abs)},
    {"numpy.fabs", exact, 1, 1, "", "", int(UnaryKind::Abs)},
    {"numpy.sqrt", exact, 1, 1, "", "", int(UnaryKind::Sqrt)},
    {"numpy.floor", exact, 1, 1, "", "", int(UnaryKind::Floor)},
    {"numpy.ceil", exact, 1, 1, "", "", int(UnaryKind::Ceil)},
    {"numpy.trunc", exact, 1, 1, "", "", int(UnaryKind::Trunc)},
    {"numpy.rint", exact, 1, 1, "", "", int(UnaryKind::Rint)},
    {"numpy.isnan", classify, 1, 1, "", "isnan"},
    {"numpy.isinf", classify, 1, 1, "", "isinf"},
    {"numpy.isfinite", classify, 1, 1, "", "isfinite"},
    {"numpy.exp", transcendental},
    {"numpy.log", transcendental},
    {"numpy.sin", transcendental},
    {"numpy.cos", transcendental},
    {"numpy.tan", transcendental},
    {"numpy.tanh", transcendental},
};

} // namespace

ArrayRef<Builtin> numpyBuiltins() { return rows; }

} // namespace pvjit::frontend
