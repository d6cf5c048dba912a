// The methods of random.Random, np.random.RandomState and np.random.Generator. The functions of
// `random` and `np.random` are among them. A draw cannot be undone, so it comes after every guard.
#include "Builtins.h"
#include "Frontend/Arrays/Elementwise.h"
#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"
#include "Frontend/Objects/Classes.h"
#include "Frontend/Objects/Objects.h"
#include "Frontend/Walk/Walk.h"

#include "pvjit/ABI/Distributions.h"

#include "llvm/Support/StringSaver.h"

#include <cmath>

namespace pvjit::frontend {
namespace {

constexpr IntBound countBound{63, false};

RandomSource kindOf(const BuiltinCall &call) {
  return RandomSource(llvm::find(randomSourceNames, call.row.name.split('.').first) -
                      randomSourceNames);
}

Value kindAsInput(const BuiltinCall &call) {
  return call.emitter.ir().integer(int64_t(kindOf(call)));
}

Value sourceOf(const BuiltinCall &call) { return box(call.emitter, call[0]); }

/// Draws one number of this type, or with a size an array.
Value drawSome(Emitter &emitter, const llvm::Twine &routine, SmallVector<Value> inputs, Value size,
               Type single) {
  if (isAbsent(size))
    return callObservably(emitter, routine, inputs, single);
  std::optional<SmallVector<Value>> shape = shapeFrom(emitter, size);
  if (!shape)
    return nullptr;
  inputs.push_back(newArray(emitter, naturalDType(single), *shape));
  callObservably(emitter, routine + "Each", inputs);
  return inputs.back();
}

/// The source and two parameters, or nothing unless those that are given are real.
std::optional<SmallVector<Value>> inputsFor(const BuiltinCall &call, const Distribution &row) {
  Emitter &emitter = call.emitter;
  SmallVector<Value> inputs = {sourceOf(call)};
  for (auto [index, parameter] : llvm::enumerate(row.parameters)) {
    Value given = index < row.arity ? call[index + 1] : emitter.ir().real(0);
    if (given && !isReal(given.getType()))
      return std::nullopt;
    inputs.push_back(given ? toFloat(emitter, given) : emitter.ir().real(parameter.fallback));
  }
  return inputs;
}

Value drawFromNumPy(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  const Distribution &row = distributions::ofNumPy[call.row.detail];
  std::optional<SmallVector<Value>> inputs = inputsFor(call, row);
  Type single = row.isDiscrete ? Type(emitter.ir().type<py::IntType>(int64Bound))
                               : emitter.ir().type<py::FloatType>();
  return inputs ? drawSome(emitter, call.row.symbol, *inputs, call[row.arity + 1], single)
                : nullptr;
}

/// `rand` and `randn`, whose arguments are the shape.
Value drawInShape(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  return drawSome(emitter, call.row.symbol,
                  {sourceOf(call), emitter.ir().real(0), emitter.ir().real(0)},
                  call[1] ? emitter.ir().tuple(call.arguments.drop_front()) : nullptr,
                  emitter.ir().type<py::FloatType>());
}

Value drawInteger(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Value low = isAbsent(call[2]) ? emitter.ir().integer(0) : toIndex(emitter, call[1]);
  Value high = toIndex(emitter, isAbsent(call[2]) ? call[1] : call[2]);
  if (!low || !high)
    return nullptr;
  return drawSome(emitter, "drawInteger", {kindAsInput(call), sourceOf(call), low, high}, call[3],
                  kindOf(call) == RandomSource::Generator
                      ? scalarType(emitter, DType::Int64)
                      : emitter.ir().type<py::IntType>(int64Bound));
}

Value drawBinomial(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Value trials = isReal(call[2].getType()) ? toIndex(emitter, call[1]) : nullptr;
  return trials ? drawSome(emitter, "drawBinomial",
                           {sourceOf(call), trials, toFloat(emitter, call[2])}, call[3],
                           emitter.ir().type<py::IntType>(countBound))
                : nullptr;
}

/// A vector, or the int below which the numbers are. Null for anything else.
Value populationOf(Emitter &emitter, Value given) {
  if (isIntegral(given.getType()))
    return dtypeOf(given) == DType::Int64 ? toIndex(emitter, given) : nullptr;
  Value array = asArray(emitter, given);
  return isVector(array) ? array : nullptr;
}

Value choose(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Value population = populationOf(emitter, call[1]);
  Value weights = isAbsent(call[4]) ? toScalar(emitter, emitter.ir().real(0), DType::Float64)
                                    : asArray(emitter, call[4]);
  if (!population || (call[3] && constantBool(call[3]) != true) || !weights ||
      dtypeOf(weights) != DType::Float64 || (isArray(weights) && !isVector(weights)))
    return nullptr;
  if (isAbsent(call[2])) {
    Value length = isArray(population) ? dimension(emitter, population, 0) : population;
    Value position = callObservably(emitter, "choosePosition",
                                    {kindAsInput(call), sourceOf(call), length, weights},
                                    emitter.ir().type<py::IntType>(countBound));
    return isArray(population) ? arrayItem(emitter, population, position) : position;
  }
  std::optional<SmallVector<Value>> shape = shapeFrom(emitter, call[2]);
  if (!shape)
    return nullptr;
  Value chosen = newArray(emitter, dtypeOf(population), *shape);
  callObservably(emitter, "chooseEach",
                 {kindAsInput(call), sourceOf(call),
                  isArray(population) ? population : toScalar(emitter, population, DType::Int64),
                  weights, chosen});
  return chosen;
}

Value shuffle(const BuiltinCall &call) {
  if (!isVector(call[1]) || !typeOf(call[1]).getWritable())
    return nullptr;
  call.emitter.findings().written |= typeOf(call[1]).getOrigins();
  callObservably(call.emitter, "shuffle", {kindAsInput(call), sourceOf(call), call[1]});
  return call.emitter.ir().none();
}

Value permutation(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Value population = populationOf(emitter, call[1]);
  if (!population)
    return nullptr;
  // An empty array is not copied.
  if (isArray(population))
    guard(emitter, truth(emitter, dimension(emitter, population, 0)), ExitReason::Inexact);
  Value copy = isArray(population) ? copyOf(emitter, population)
                                   : filledBy(emitter, "countFrom",
                                              {emitter.ir().integer(0), emitter.ir().integer(1)},
                                              DType::Int64, population);
  callObservably(emitter, "shuffle", {kindAsInput(call), sourceOf(call), copy});
  return copy;
}

/// Its arithmetic is Python's, on the parameters as they are.
Value drawFromPython(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  const Distribution &row = distributions::ofPython[call.row.detail];
  Type result = emitter.ir().type<py::FloatType>(), asNumPy = scalarType(emitter, DType::Float64);
  for (Value given : llvm::make_filter_range(call.arguments.drop_front(), std::identity())) {
    if (given.getType() == asNumPy && !isPrecise(emitter))
      result = row.method == "lognormvariate" ? result : asNumPy;
    else if (isa<py::IntType>(given.getType()))
      narrowInt(emitter, given, {53, true});
    else if (!isa<py::FloatType>(given.getType()))
      return nullptr;
  }
  return callObservably(emitter, call.row.name, *inputsFor(call, row), result);
}

Value drawBelow(const BuiltinCall &call, Value limit) {
  return callObservably(call.emitter, "drawBelow", {sourceOf(call), limit},
                        call.emitter.ir().type<py::IntType>(countBound));
}

/// `randrange`, or with a `detail` of 1 `randint`.
Value drawInRange(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  SmallVector<Value> bounds = {call[2] ? call[1] : emitter.ir().integer(0),
                               call[2] ? call[2] : call[1]};
  for (Value &bound : bounds) {
    if (!isIntegral(bound.getType()) || dtypeOf(bound) != DType::Int64)
      return nullptr;
    bound = narrowInt(emitter, toInt(emitter, bound), {62, true});
  }
  Value end = uncheckedBinary(emitter, BinaryKind::Add, bounds[1],
                              emitter.ir().integer(call.row.detail), int64Bound);
  Value drawn =
      drawBelow(call, uncheckedBinary(emitter, BinaryKind::Sub, end, bounds[0], int64Bound));
  return uncheckedBinary(
      emitter, BinaryKind::Add, bounds[0], drawn,
      py::join(py::boundOf(bounds[0].getType()), py::boundOf(bounds[1].getType())));
}

Value drawBits(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (!isa<py::IntType>(call[1].getType()))
    return nullptr;
  auto bits = unsigned(std::clamp<int64_t>(py::constantInt64(call[1]).value_or(64), 1, 64));
  return callObservably(emitter, "drawBits", {sourceOf(call), toIndex(emitter, call[1])},
                        emitter.ir().type<py::IntType>(IntBound{bits, false}));
}

Value chooseItem(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Value sequence = call[1];
  if (std::optional<SmallVector<Value>> items = itemsOf(emitter, sequence))
    return items->empty()
               ? nullptr
               : tupleItem(emitter, sequence,
                           drawBelow(call, emitter.ir().integer(int64_t(items->size()))));
  for (auto [name, container] :
       {std::pair("list", Container::List), {"tuple", Container::Tuple}, {"str", Container::Str}})
    if (hasClass(emitter, sequence, name))
      return containerItem(emitter, container, sequence,
                           drawBelow(call, containerLength(emitter, container, sequence)));
  return nullptr;
}

Value shuffleList(const BuiltinCall &call) {
  if (!hasClass(call.emitter, call[1], "list"))
    return nullptr;
  callObservably(call.emitter, "shuffleList", {sourceOf(call), box(call.emitter, call[1])});
  return call.emitter.ir().none();
}

constexpr Builtin otherRows[] = {
    {"RandomState.random_sample", drawFromNumPy, 1, 2, "/ size", "RandomState.random",
     distributions::uniform},
    {"RandomState.rand", drawInShape, 1, anyNumber, "", "RandomState.random"},
    {"RandomState.randn", drawInShape, 1, anyNumber, "", "RandomState.standard_normal"},
    {"RandomState.randint", drawInteger, 2, 4, "/ low high size"},
    {"Generator.integers", drawInteger, 2, 4, "/ low high size"},
    {"Generator.binomial", drawBinomial, 3, 4, "/ n p size"},
    {"RandomState.choice", choose, 2, 5, "/ a size replace p"},
    {"Generator.choice", choose, 2, 5, "/ a size replace p"},
    {"RandomState.shuffle", shuffle, 2},
    {"Generator.shuffle", shuffle, 2},
    {"RandomState.permutation", permutation, 2},
    {"Generator.permutation", permutation, 2},
    {"Random.randrange", drawInRange, 2, 3},
    {"Random.randint", drawInRange, 3, 3, "", "", 1},
    {"Random.getrandbits", drawBits, 2},
    {"Random.choice", chooseItem, 2},
    {"Random.shuffle", shuffleList, 2},
};

} // namespace

ArrayRef<Builtin> randomBuiltins() {
  static const auto &rows = *new std::vector<Builtin>([] {
    std::vector<Builtin> made(std::begin(otherRows), std::end(otherRows));
    llvm::StringSaver texts(*new llvm::BumpPtrAllocator);
    auto add = [&](RandomSource kind, const Distribution &row, size_t index) {
      bool isPython = kind == RandomSource::Random;
      auto required =
          unsigned(llvm::count_if(ArrayRef(row.parameters).take_front(row.arity),
                                  [](auto parameter) { return std::isnan(parameter.fallback); }));
      llvm::StringRef name =
          texts.save(llvm::Twine(randomSourceNames[unsigned(kind)]) + "." + row.method);
      made.push_back({name, isPython ? drawFromPython : drawFromNumPy, 1 + required,
                      row.arity + (isPython ? 1 : 2), texts.save("/ " + row.keywords), name,
                      int(index)});
    };
    for (auto [index, row] : llvm::enumerate(distributions::ofNumPy)) {
      add(RandomSource::Generator, row, index);
      if (row.hasLegacyForm)
        add(RandomSource::RandomState, row, index);
    }
    for (auto [index, row] : llvm::enumerate(distributions::ofPython))
      add(RandomSource::Random, row, index);
    return made;
  }());
  return rows;
}

} // namespace pvjit::frontend
