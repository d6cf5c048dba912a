// NumPy's constructors of arrays and scalars.
#include "Builtins.h"
#include "Frontend/Arrays/Arrays.h"
#include "Frontend/Arrays/Elementwise.h"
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
                                        shape, fill ? mlir::ValueRange(fill) : mlir::ValueRange(),
                                        currentState(emitter));
}

Value withShape(const BuiltinCall &call) {
  std::optional<SmallVector<Value>> shape = shapeFrom(call.emitter, call[0]);
  return shape ? allocate(call, *shape, Layout::C, std::nullopt) : nullptr;
}

/// The layout that order "K" gives, if the type decides it.
std::optional<Layout> keptLayout(Type type) {
  auto array = dyn_cast<py::ArrayType>(type);
  if (!array || !isNumeric(array.getDtype()) ||
      (array.getLayout() == Layout::Strided && array.getRank() > 1))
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
  // The method's default order is "C", and the function's is "K".
  std::optional<Layout> layout =
      call.row.name == "ndarray.copy" ? Layout::C : keptLayout(call[0].getType());
  return layout ? copyOf(call.emitter, call[0], *layout) : nullptr;
}

Value array(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  std::optional<DType> dtype = dtypeArgument(emitter, call[1], std::nullopt);
  if (!dtype && !isAbsent(call[1]))
    return nullptr;
  if (!isArray(call[0])) {
    std::optional<SmallVector<Value>> rows = itemsOf(emitter, call[0]);
    if (!rows || dtype || !llvm::all_of(*rows, isArray))
      return arrayOfItems(emitter, call[0], dtype);
    return concatenate(
        emitter,
        llvm::map_to_vector(*rows, [&](Value row) { return withNewAxis(emitter, row, 0); }), 0);
  }
  if (dtype && dtype != dtypeOf(call[0]))
    return nullptr;
  if (call.row.name == "numpy.array")
    return copy(call);
  recheckAssumptions(emitter);
  return call.row.name == "numpy.asarray" || isContiguous(call[0]) ? call[0] : nullptr;
}

Value withOnesOnDiagonal(Emitter &emitter, Value rows, Value columns, Value dtypeGiven) {
  std::optional<DType> dtype = dtypeArgument(emitter, dtypeGiven, DType::Float64);
  std::optional<SmallVector<Value>> shape = shapeFrom(emitter, emitter.ir().tuple({rows, columns}));
  if (!dtype || !shape)
    return nullptr;
  Value matrix = newArray(emitter, *dtype, *shape, ArrayInit::Zeros);
  fillNew(emitter, diagonalOf(emitter, matrix), emitter.ir().integer(1));
  return matrix;
}

Value eye(const BuiltinCall &call) {
  return call[2] && py::constantInt64(call[2]) != 0
             ? nullptr
             : withOnesOnDiagonal(call.emitter, call[0], isAbsent(call[1]) ? call[0] : call[1],
                                  call[3]);
}

Value identity(const BuiltinCall &call) {
  return withOnesOnDiagonal(call.emitter, call[0], call[0], call[1]);
}

/// A Python number or NumPy's of the same width. An int is one that a double holds exactly.
Value plainNumber(Emitter &emitter, Value value) {
  if (!py::isNumber(value.getType()))
    return nullptr;
  return dtypeOf(value) == DType::Int64     ? narrowInt(emitter, toInt(emitter, value), {52, true})
         : dtypeOf(value) == DType::Float64 ? toFloat(emitter, value)
                                            : nullptr;
}

Value arange(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  SmallVector<Value> bounds = {call[1] ? call[0] : emitter.ir().integer(0),
                               call[1] ? call[1] : call[0],
                               call[2] ? call[2] : emitter.ir().integer(1)};
  for (Value &bound : bounds)
    bound = plainNumber(emitter, bound);
  if (llvm::is_contained(bounds, nullptr))
    return nullptr;
  bool isWhole = llvm::none_of(bounds, hasFloats);
  std::optional<DType> dtype =
      dtypeArgument(emitter, call[3], isWhole ? DType::Int64 : DType::Float64);
  Type lengthType = emitter.ir().type<py::IntType>(axisBound);
  if (dtype == DType::Int64 && isWhole) {
    guard(emitter, compareInts(emitter, Comparison::Ne, bounds[2], emitter.ir().integer(0)),
          ExitReason::Error);
    Value length = emitter.create<py::RangeLengthOp>(
        emitter.ir().type<py::IntType>(IntBound{53, false}), bounds[0], bounds[1], bounds[2]);
    return filledBy(emitter, "countFrom", {bounds[0], bounds[2]}, *dtype,
                    narrowInt(emitter, length, axisBound));
  }
  if (dtype != DType::Float64)
    return nullptr;
  for (Value &bound : bounds)
    bound = toFloat(emitter, bound);
  return filledBy(emitter, "stepFrom", {bounds[0], bounds[2]}, *dtype,
                  callRoutine(emitter, "countSteps", bounds, lengthType));
}

Value linspace(const BuiltinCall &call) {
  constexpr int64_t defaultCount = 50;
  Emitter &emitter = call.emitter;
  Value start = plainNumber(emitter, call[0]), stop = plainNumber(emitter, call[1]);
  Value count = call[2] ? toIndex(emitter, call[2]) : emitter.ir().integer(defaultCount);
  Value includesStop = call[3] ? call[3] : emitter.ir().boolean(true);
  if (!start || !stop || !count || !py::isBool(includesStop.getType()) || call[4] ||
      dtypeArgument(emitter, call[5], DType::Float64) != DType::Float64 ||
      !emitter.host().mayOmitWarnings())
    return nullptr;
  Value numbers = filledBy(emitter, "spaceEvenly",
                           {toFloat(emitter, start), toFloat(emitter, stop), includesStop},
                           DType::Float64, count);
  // NumPy's is a view too.
  return reshaped(emitter, numbers, shapeOf(emitter, numbers));
}

Value timeDelta(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  std::optional<ObjectId> object = knownObject(call[1]);
  std::string name = object ? emitter.host().text(*object).value_or("") : "";
  const auto *unit = llvm::find(timeUnits, name);
  if (name.empty() || unit == std::end(timeUnits) || !isIntegral(call[0].getType()) ||
      dtypeOf(call[0]) != DType::Int64)
    return nullptr;
  return convert(emitter, toElement(emitter, call[0], DType::Int64),
                 scalarType(emitter, timeDType(Category::TimeDelta, unit - timeUnits)));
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
    {"numpy.ndarray", withShape, 1, 2, "shape dtype", "", Empty},
    {"numpy.array", array, 1, 2, "object dtype"},
    {"numpy.asarray", array, 1, 2, "a dtype"},
    {"numpy.ascontiguousarray", array, 1, 2, "a dtype"},
    {"numpy.eye", eye, 1, 4, "N M k dtype"},
    {"numpy.identity", identity, 1, 2, "n dtype"},
    {"numpy.arange", arange, 1, 4, "/ / / dtype"},
    {"numpy.linspace", linspace, 2, 6, "start stop num endpoint retstep dtype"},
    {"numpy.timedelta64", timeDelta, 2},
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
