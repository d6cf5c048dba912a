#include "pvjit/Dialect/TypeRules.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace pvjit::py {

Type toType(MLIRContext *context, const ValueType &type) {
  auto fields =
      llvm::map_to_vector(type.fields, [&](const ValueType &f) { return toType(context, f); });
  switch (type.kind) {
  case ValueType::Unbound:
    return UnboundType::get(context);
  case ValueType::None:
    return NoneType::get(context);
  case ValueType::Known:
    return KnownType::get(context, type.detail);
  case ValueType::Object:
    return ObjectType::get(context);
  case ValueType::Bool:
    return IntegerType::get(context, 1);
  case ValueType::Int:
    return IntType::get(context, type.bound);
  case ValueType::Float:
    return FloatType::get(context);
  case ValueType::Complex:
    return ComplexType::get(context);
  case ValueType::Scalar:
    return ScalarType::get(context, type.dtype);
  case ValueType::Array:
    return ArrayType::get(context, type.dtype, type.rank, type.layout, type.origins, type.writable,
                          type.mayBeView);
  case ValueType::Tuple:
    return TupleType::get(context, fields);
  case ValueType::Lazy:
    return LazyType::get(context, type.lazyKind, type.detail, fields);
  case ValueType::Union:
    return UnionType::get(context, fields);
  }
  return {};
}

ValueType toValueType(Type type) {
  using V = ValueType;
  V result = llvm::TypeSwitch<Type, V>(type)
                 .Case([](UnboundType) { return V::of(V::Unbound); })
                 .Case([](NoneType) { return V::of(V::None); })
                 .Case([](KnownType t) { return V{.kind = V::Known, .detail = t.getId()}; })
                 .Case([](IntegerType) { return V::of(V::Bool); })
                 .Case([](IntType t) { return V::integer(t.getBound()); })
                 .Case([](FloatType) { return V::of(V::Float); })
                 .Case([](ComplexType) { return V::of(V::Complex); })
                 .Case([](ScalarType t) { return V{.kind = V::Scalar, .dtype = t.getDtype()}; })
                 .Case([](ArrayType t) {
                   return V{.kind = V::Array,
                            .dtype = t.getDtype(),
                            .layout = t.getLayout(),
                            .rank = t.getRank(),
                            .writable = t.getWritable(),
                            .mayBeView = t.getMayBeView(),
                            .origins = t.getOrigins()};
                 })
                 .Case([](TupleType) { return V::of(V::Tuple); })
                 .Case([](LazyType t) { return V::lazy(t.getKind(), t.getDetail(), {}); })
                 .Case([](UnionType) { return V::of(V::Union); })
                 .Default(V::of(V::Object));
  for (Type field : fieldsOf(type))
    result.fields.push_back(toValueType(field));
  return result;
}

ArrayRef<Type> fieldsOf(Type type) {
  return llvm::TypeSwitch<Type, ArrayRef<Type>>(type)
      .Case<TupleType, LazyType>([](auto composite) { return composite.getFields(); })
      .Case([](UnionType either) { return either.getAlternatives(); })
      .Default(ArrayRef<Type>());
}

SmallVector<Type> alternativesOf(Type type) {
  return isa<UnionType>(type) ? SmallVector<Type>(fieldsOf(type)) : SmallVector<Type>{type};
}

bool anyPart(Type type, function_ref<bool(Type)> predicate) {
  return predicate(type) ||
         llvm::any_of(fieldsOf(type), [&](Type field) { return anyPart(field, predicate); });
}

bool isBool(Type type) { return type.isInteger(1); }

bool isNumber(Type type) {
  return isBool(type) || (isa<IntType, FloatType, ComplexType, ScalarType>(type) && !isTime(type));
}

bool isTime(Type type) {
  auto scalar = dyn_cast<ScalarType>(type);
  return scalar && !isNumeric(scalar.getDtype());
}

bool isDistinct(Type type) { return isa<IntType, FloatType, ComplexType, ScalarType>(type); }

bool isLazy(Type type, LazyKind kind) {
  auto lazy = dyn_cast<LazyType>(type);
  return lazy && lazy.getKind() == kind;
}

bool holdsReference(Type type) {
  return anyPart(type, llvm::IsaPred<ObjectType, ArrayType, TupleType>);
}
bool holdsObject(Type type) { return anyPart(type, llvm::IsaPred<ObjectType>); }
bool holdsArray(Type type) { return anyPart(type, llvm::IsaPred<ArrayType>); }

unsigned numberCountOf(Type type) {
  unsigned count = isDistinct(type) ? 1 : 0;
  if (auto lazy = dyn_cast<LazyType>(type); !lazy || showsItsNumbers(lazy.getKind()))
    for (Type field : fieldsOf(type))
      count += numberCountOf(field);
  return count;
}

bool isUnallocated(Type type) {
  auto lazy = dyn_cast<LazyType>(type);
  return lazy && lazy.getKind() >= LazyKind::Instance;
}

bool isAllocatedLazily(Type type) {
  auto array = dyn_cast<ArrayType>(type);
  return isa<TupleType>(type) || isUnallocated(type) || (array && array.getMayBeView());
}

} // namespace pvjit::py
