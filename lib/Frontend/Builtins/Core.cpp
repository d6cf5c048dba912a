// The `builtins` module.
#include "Builtins.h"
#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Numbers/Numbers.h"
#include "Frontend/Objects/Classes.h"
#include "Frontend/Objects/Objects.h"
#include "Frontend/Walk/Walk.h"

namespace pvjit::frontend {
namespace {

bool allAre(const BuiltinCall &call, llvm::function_ref<bool(Type)> predicate) {
  return llvm::all_of(call.arguments, [&](Value v) { return !v || predicate(v.getType()); });
}

bool isPythonInt(Type type) { return isa<py::IntType>(type) || py::isBool(type); }

Value absolute(const BuiltinCall &call) { return unary(call.emitter, UnaryKind::Abs, call[0]); }

Value toBool(const BuiltinCall &call) { return truth(call.emitter, call[0]); }

Value parse(const BuiltinCall &call, Primitive primitive) {
  Emitter &emitter = call.emitter;
  return hasClass(emitter, call[0], "str")
             ? callPrimitive(emitter, primitive, {call.callee, call[0]})
             : call.inert();
}

Value toPythonInt(const BuiltinCall &call) {
  if (isIntegral(call[0].getType()))
    return toInt(call.emitter, call[0]);
  return isReal(call[0].getType()) ? roundToInt(call.emitter, UnaryKind::Trunc, call[0])
                                   : parse(call, Primitive::ParseInt);
}

Value toPythonFloat(const BuiltinCall &call) {
  return isReal(call[0].getType()) ? toFloat(call.emitter, call[0])
                                   : unbox(call.emitter, parse(call, Primitive::ParseFloat),
                                           call.emitter.ir().type<py::FloatType>());
}

Value toPythonComplex(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (!call[1] && py::isNumber(call[0].getType()))
    return convert(emitter, call[0], emitter.ir().type<py::ComplexType>());
  if (!allAre(call, isReal))
    return nullptr;
  return emitter.create<py::ComplexOp>(toFloat(emitter, call[0]), toFloat(emitter, call[1]));
}

Value conjugate(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  auto part = [&](UnaryKind kind) -> Value {
    return emitter.create<py::UnaryOp>(emitter.ir().type<py::FloatType>(), kind, call[0], nullptr);
  };
  return emitter.create<py::ComplexOp>(part(UnaryKind::Real),
                                       floatUnary(emitter, UnaryKind::Neg, part(UnaryKind::Imag)));
}

Value round(const BuiltinCall &call) {
  Type type = call[0].getType();
  if (!call[1] && isPythonInt(type))
    return toInt(call.emitter, call[0]);
  if (!call[1] && categoryOf(type) == Category::Float)
    return roundToInt(call.emitter, UnaryKind::Rint, call[0]);
  // Rounding to digits goes through CPython's exact decimal conversion.
  if (call[1] && isa<py::FloatType>(type) && isPythonInt(call[1].getType()))
    return call.throughApi(type, /*pure=*/true);
  return nullptr;
}

Value divmod(const BuiltinCall &call) {
  // Done as `//` and `%`, it would give two of NumPy's warnings, and neither would name `divmod`.
  bool mayWarn =
      !allAre(call, [](Type t) { return !isa<py::ScalarType>(t); }) && isPrecise(call.emitter);
  if (!allAre(call, isReal) || mayWarn ||
      allAre(call, [](Type t) { return categoryOf(t) == Category::Bool; }))
    return nullptr;
  Value quotient = binary(call.emitter, BinaryKind::FloorDiv, call[0], call[1]);
  return call.emitter.ir().tuple(
      {quotient, binary(call.emitter, BinaryKind::Mod, call[0], call[1])});
}

Value power(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  if (!call[2])
    return allAre(call, py::isNumber) ? binary(emitter, BinaryKind::Pow, call[0], call[1])
                                      : nullptr;
  if (!allAre(call, isPythonInt))
    return nullptr;
  Value base = narrowInt(emitter, toInt(emitter, call[0]), {128, true});
  Value exponent = narrowInt(emitter, toInt(emitter, call[1]), {64, false});
  Value modulus = narrowInt(emitter, toInt(emitter, call[2]), {64, false});
  guard(emitter, truth(emitter, modulus), ExitReason::Error);
  base = intBinary(emitter, BinaryKind::Mod, base, modulus);
  IntBound bound = py::boundOf(toInt(emitter, call[2]).getType()).fitsIn(int64Bound)
                       ? IntBound{63, false}
                       : IntBound{64, false};
  return emitter.create<py::MathOp>(emitter.ir().type<py::IntType>(bound), "pvjit.powerModulo",
                                    mlir::ValueRange{base, exponent, modulus});
}

/// Keeps the earlier operand unless a later one is strictly better, which matters for NaN and -0.0.
Value extreme(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  SmallVector<Value> values(call.arguments);
  if (values.size() == 1)
    values =
        isa<py::TupleType>(call[0].getType()) ? fieldsOf(emitter, call[0]) : SmallVector<Value>();
  if (values.empty() || !llvm::all_of(values, [](Value v) {
        return llvm::all_of(py::alternativesOf(v.getType()), isReal);
      }))
    return call.inert();
  Value best = values.front();
  for (Value value : llvm::drop_begin(values))
    best = pick(emitter, truth(emitter, compare(emitter, Comparison(call.row.detail), value, best)),
                value, best);
  return best;
}

Value length(const BuiltinCall &call) { return lengthOf(call.emitter, call[0]); }

Value range(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  auto bounds = llvm::map_to_vector(call.arguments, [&](Value v) { return toIndex(emitter, v); });
  if (llvm::is_contained(bounds, nullptr))
    return nullptr;
  if (bounds.size() == 1)
    bounds.insert(bounds.begin(), emitter.ir().integer(0));
  if (bounds.size() == 2)
    bounds.push_back(emitter.ir().integer(1));
  guard(emitter, truth(emitter, bounds[2]), ExitReason::Error);
  return emitter.ir().lazy(LazyKind::Range, py::constantInt64(bounds[2]).value_or(0), bounds);
}

Value enumerate(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Value sequence = asSequence(emitter, call[0]);
  Value start = !sequence ? nullptr : call[1] ? toIndex(emitter, call[1]) : emitter.ir().integer(0);
  if (!start)
    return nullptr;
  return emitter.ir().lazy(LazyKind::Enumerate, 0,
                           {sequence, narrowInt(emitter, start, enumerateStartBound)});
}

Value zip(const BuiltinCall &call) {
  auto sequences =
      llvm::map_to_vector(call.arguments, [&](Value v) { return asSequence(call.emitter, v); });
  return llvm::is_contained(sequences, nullptr)
             ? nullptr
             : call.emitter.ir().lazy(LazyKind::Zip, 0, sequences);
}

Value reversed(const BuiltinCall &call) {
  Emitter &emitter = call.emitter;
  Type type = call[0].getType();
  if ((isa<py::LazyType>(type) && !py::isLazy(type, LazyKind::Range)) || isObject(call[0]) ||
      knownObject(call[0]) || !asSequence(emitter, call[0]))
    return nullptr;
  Value last =
      uncheckedBinary(emitter, BinaryKind::Sub, length(call), emitter.ir().integer(1), int64Bound);
  return emitter.ir().lazy(LazyKind::Walk, -1, {call[0], last});
}

constexpr Builtin rows[] = {
    {"abs", absolute},
    {"bool", toBool},
    {"complex", toPythonComplex, 1, 2},
    {"complex.conjugate", conjugate},
    {"divmod", divmod, 2},
    {"enumerate", enumerate, 1, 2, "iterable start"},
    {"float", toPythonFloat},
    {"int", toPythonInt},
    {"len", length},
    {"max", extreme, 1, anyNumber, "", "", int(Comparison::Gt)},
    {"min", extreme, 1, anyNumber, "", "", int(Comparison::Lt)},
    {"pow", power, 2, 3, "base exp mod"},
    {"range", range, 1, 3},
    {"reversed", reversed},
    {"round", round, 1, 2, "number ndigits"},
    {"zip", zip, 1, anyNumber},
};

} // namespace

ArrayRef<Builtin> coreBuiltins() { return rows; }

} // namespace pvjit::frontend
