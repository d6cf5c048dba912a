// Chooses each operator's form by the types of its operands.
#include "Frontend/Arrays/Arrays.h"
#include "Frontend/Arrays/Elementwise.h"
#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/ControlFlow.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Builder/Feedback.h"
#include "Frontend/Builder/RuntimeCalls.h"
#include "Frontend/Numbers/Numbers.h"
#include "Frontend/Objects/Classes.h"
#include "Frontend/Objects/Objects.h"
#include "Walk.h"

namespace pvjit::frontend {
namespace {

bool mayBeNumeric(Value value) {
  return llvm::any_of(py::alternativesOf(value.getType()), [](Type type) {
    auto array = dyn_cast<py::ArrayType>(type);
    return array ? isNumeric(array.getDtype()) : py::isNumber(type) || py::isTime(type);
  });
}

/// Tries `native` on each combination of numbers and arrays, and leaves the rest to the helper.
Value onNumbers(Emitter &emitter, ArrayRef<Value> operands, Primitive primitive, int detail,
                llvm::function_ref<Value(ArrayRef<Value>)> native) {
  if (isGeneric(emitter) || !llvm::all_of(operands, mayBeNumeric))
    return callPrimitive(emitter, primitive, withDetail(emitter, detail, operands));
  return split(emitter, operands, [&](ArrayRef<Value> narrowed) {
    Value result = llvm::all_of(narrowed, mayBeNumeric) ? native(narrowed) : nullptr;
    return result ? result
                  : callPrimitive(emitter, primitive, withDetail(emitter, detail, narrowed));
  });
}

/// NumPy handles the operator, unless a Python complex on the left takes an np.float64 as a float.
bool goesToNumPy(Type lhs, Type rhs) {
  auto scalar = dyn_cast<py::ScalarType>(rhs);
  if (scalar && scalar.getDtype() == DType::Float64 && isa<py::ComplexType>(lhs))
    return false;
  return scalar || isa<py::ScalarType>(lhs);
}

bool hasTime(ArrayRef<Value> operands) {
  return llvm::any_of(operands, [](Value operand) { return py::isTime(operand.getType()); });
}

bool eitherIs(Category category, Value lhs, Value rhs) {
  return categoryOf(lhs.getType()) == category || categoryOf(rhs.getType()) == category;
}

Value numberBinary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs) {
  if (goesToNumPy(lhs.getType(), rhs.getType()))
    return scalarBinary(emitter, kind, lhs, rhs);
  if (eitherIs(Category::Complex, lhs, rhs))
    return complexBinary(emitter, kind, lhs, rhs);
  if (eitherIs(Category::Float, lhs, rhs))
    return floatBinary(emitter, kind, lhs, rhs);
  if (py::isBool(lhs.getType()) && py::isBool(rhs.getType()) &&
      llvm::is_contained({BinaryKind::And, BinaryKind::Or, BinaryKind::Xor}, kind))
    return emitter.create<py::BinaryOp>(lhs.getType(), kind, lhs, rhs, nullptr);
  Value a = toInt(emitter, lhs), b = toInt(emitter, rhs), result = intBinary(emitter, kind, a, b);
  return result && kind == BinaryKind::Mod && a == lhs ? identifyRemainder(emitter, a, b, result)
                                                       : result;
}

Value numberCompare(Emitter &emitter, Comparison kind, Value lhs, Value rhs) {
  if (goesToNumPy(lhs.getType(), rhs.getType()))
    return scalarCompare(emitter, kind, lhs, rhs);
  if (isIntegral(lhs.getType()) && isIntegral(rhs.getType()))
    return compareInts(emitter, kind, toInt(emitter, lhs), toInt(emitter, rhs));
  return compareAsFloats(emitter, kind, lhs, rhs);
}

/// Beside an np.float64, a sum that began as `0` or `0.0` acts as one whichever it holds, so it
/// needs no branch.
Value withoutTag(Emitter &emitter, Value value, Value other) {
  Type target = emitter.ir().type<py::ScalarType>(DType::Float64);
  ArrayRef<Type> alternatives = py::fieldsOf(value.getType());
  if (other.getType() != target || !isa<py::UnionType>(value.getType()) ||
      !llvm::all_of(alternatives, [&](Type type) {
        return type == target || isa<py::FloatType, py::IntType>(type);
      }))
    return value;
  Value result;
  for (auto [index, type] : llvm::enumerate(alternatives)) {
    Value converted = toElement(emitter, emitter.create<py::NarrowOp>(type, value), DType::Float64);
    result = result ? select(emitter, emitter.create<py::HoldsOp>(value, index), converted, result)
                    : converted;
  }
  return result;
}

std::optional<std::string> constantText(Emitter &emitter, Value value) {
  std::optional<ObjectId> object = knownObject(value);
  return object ? emitter.host().text(*object) : std::nullopt;
}

} // namespace

Value binary(Emitter &emitter, BinaryKind kind, Value lhs, Value rhs, bool inPlace) {
  if (auto array = dyn_cast<py::ArrayType>(lhs.getType()); array && inPlace)
    emitter.findings().written |= array.getOrigins();
  if (kind == BinaryKind::Add && hasClass(emitter, lhs, "str") && hasClass(emitter, rhs, "str"))
    return callPrimitive(emitter, Primitive::StrConcat, {lhs, rhs});
  if (kind == BinaryKind::Add && !isGeneric(emitter))
    lhs = withoutTag(emitter, lhs, rhs);
  return onNumbers(emitter, {lhs, rhs}, inPlace ? Primitive::InPlace : Primitive::Binary, int(kind),
                   [&](ArrayRef<Value> v) {
                     if (hasTime(v))
                       return timeBinary(emitter, kind, v[0], v[1]);
                     if (llvm::any_of(v, isArray))
                       return arrayBinary(emitter, kind, v[0], v[1],
                                          inPlace && isArray(v[0]) ? v[0] : nullptr,
                                          /*isOperator=*/true);
                     return numberBinary(emitter, kind, v[0], v[1]);
                   });
}

Value unary(Emitter &emitter, UnaryKind kind, Value input) {
  return onNumbers(emitter, input, Primitive::Unary, int(kind), [&](ArrayRef<Value> v) -> Value {
    if (isArray(v[0]))
      return arrayUnary(emitter, kind, v[0]);
    if (hasTime(v))
      return timeUnary(emitter, kind, v[0]);
    if (isa<py::ScalarType>(v[0].getType()))
      return scalarUnary(emitter, kind, v[0]);
    // From 3.12, ~True warns.
    if (py::isBool(v[0].getType()) && kind == UnaryKind::Invert)
      return nullptr;
    // The magnitude of an int that is not negative is that very object.
    if (kind == UnaryKind::Abs && isa<py::IntType>(v[0].getType()))
      return emitter.identity().sameIf(
          compareInts(emitter, Comparison::Ge, v[0], emitter.ir().integer(0)), v[0],
          intUnary(emitter, kind, v[0]));
    return isIntegral(v[0].getType()) ? intUnary(emitter, kind, toInt(emitter, v[0]))
                                      : floatUnary(emitter, kind, v[0]);
  });
}

Value compare(Emitter &emitter, Comparison kind, Value lhs, Value rhs) {
  if (kind == Comparison::Eq || kind == Comparison::Ne)
    if (auto a = constantText(emitter, lhs), b = constantText(emitter, rhs); a && b)
      return emitter.ir().boolean((a == b) == (kind == Comparison::Eq));
  if ((kind == Comparison::Eq || kind == Comparison::Ne) && hasClass(emitter, lhs, "str") &&
      hasClass(emitter, rhs, "str")) {
    Value isEqual = callPrimitive(emitter, Primitive::StrEquals, {lhs, rhs});
    return kind == Comparison::Eq ? isEqual : logicalNot(emitter, isEqual);
  }
  if ((kind == Comparison::Eq || kind == Comparison::Ne) && !isGeneric(emitter) &&
      areComparableTexts(emitter, lhs, rhs)) {
    Value isEqual = textEquals(emitter, lhs, rhs);
    return kind == Comparison::Eq ? isEqual : logicalNot(emitter, isEqual);
  }
  return onNumbers(emitter, {lhs, rhs}, Primitive::Compare, int(kind), [&](ArrayRef<Value> v) {
    return hasTime(v)                 ? timeCompare(emitter, kind, v[0], v[1])
           : llvm::any_of(v, isArray) ? arrayCompare(emitter, kind, v[0], v[1])
                                      : numberCompare(emitter, kind, v[0], v[1]);
  });
}

Value truth(Emitter &emitter, Value value) {
  if (std::optional<ObjectId> type = isObject(value) || isVirtual(value) || knownObject(value)
                                         ? classOf(emitter, value)
                                         : std::nullopt;
      type && !emitter.host().special(*type, "__bool__")) {
    if (emitter.host().isMutableClass(*type))
      recheckAssumptions(emitter);
    if (!emitter.host().special(*type, "__len__"))
      return emitter.ir().boolean(true);
    if (Value length = applySlot(emitter, "__len__", value))
      return isPositive(emitter, length);
  }
  return truthAfterEffect(emitter, value);
}

Value truthAfterEffect(Emitter &emitter, Value value) {
  return split(emitter, value, [&](ArrayRef<Value> narrowed) -> Value {
    Type type = narrowed[0].getType();

    if (py::isNumber(type))
      return convert(emitter, narrowed[0], emitter.ir().boolType());
    if (isa<py::NoneType, py::TupleType>(type))
      return emitter.ir().boolean(!py::fieldsOf(type).empty());
    return isPositive(emitter, callPrimitive(emitter, Primitive::Truth, narrowed));
  });
}

Value identical(Emitter &emitter, Value lhs, Value rhs) {
  if (lhs == rhs)
    return emitter.ir().boolean(true);
  return split(emitter, {lhs, rhs}, [&](ArrayRef<Value> v) -> Value {
    Type a = v[0].getType(), b = v[1].getType();
    if (isa<py::NoneType>(a) || isa<py::NoneType>(b))
      if (!isa<py::ObjectType>(a) && !isa<py::ObjectType>(b))
        return emitter.ir().boolean(a == b);
    // An instance that has not escaped is identical to no other value.
    if (isVirtual(v[0]) || isVirtual(v[1]))
      return emitter.ir().boolean(false);
    if (isa<py::KnownType>(a) && isa<py::KnownType>(b))
      return emitter.ir().boolean(a == b);
    if (py::isBool(a) && py::isBool(b))
      return emitter.create<py::CompareOp>(Comparison::Eq, v[0], v[1]);
    Value left = box(emitter, v[0]);
    return emitter.create<py::SameOp>(left, box(emitter, v[1]));
  });
}

Value contains(Emitter &emitter, Value container, Value item) {
  if (Value found = applySlot(emitter, "__contains__", {container, item}))
    return found;
  auto isComparable = [&](Value candidate) {
    return (isIntegral(item.getType()) && isa<py::IntType>(candidate.getType())) ||
           (hasClass(emitter, item, "str") && hasClass(emitter, candidate, "str")) ||
           (areComparableTexts(emitter, item, candidate) && !isGeneric(emitter));
  };
  if (!isa<py::TupleType>(container.getType()) ||
      !llvm::all_of(fieldsOf(emitter, container), isComparable))
    return status(emitter, Primitive::Contains, {container, item});
  Value found = emitter.ir().boolean(false),
        wanted = isIntegral(item.getType()) ? toInt(emitter, item) : item;
  for (Value candidate : fieldsOf(emitter, container))
    found = select(emitter, truth(emitter, compare(emitter, Comparison::Eq, wanted, candidate)),
                   emitter.ir().boolean(true), found);
  return found;
}

} // namespace pvjit::frontend
