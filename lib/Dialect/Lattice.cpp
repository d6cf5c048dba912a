// How types and integer bounds combine.
#include "pvjit/ABI/Limits.h"
#include "pvjit/Dialect/TypeRules.h"

using namespace mlir;

namespace pvjit::py {
namespace {

/// Whether the two join without a tag.
bool sameFamily(Type a, Type b) {
  if (a == b || (isa<IntType>(a) && isa<IntType>(b)))
    return true;
  if (a.getTypeID() != b.getTypeID())
    return false;
  if (auto x = dyn_cast<ArrayType>(a), y = dyn_cast<ArrayType>(b); x)
    return x.getDtype() == y.getDtype() && x.getRank() == y.getRank() &&
           x.getWritable() == y.getWritable();
  if (isa<TupleType>(a))
    return fieldsOf(a).size() == fieldsOf(b).size();
  if (auto x = dyn_cast<LazyType>(a), y = dyn_cast<LazyType>(b); x)
    return x.getKind() == y.getKind() &&
           (x.getKind() == LazyKind::Range || x.getDetail() == y.getDetail()) &&
           llvm::equal(x.getFields(), y.getFields(), sameFamily);
  return false;
}

Type withFields(Type type, ArrayRef<Type> fields) {
  if (auto lazy = dyn_cast<LazyType>(type))
    return LazyType::get(type.getContext(), lazy.getKind(), lazy.getDetail(), fields);
  if (isa<UnionType>(type))
    return UnionType::get(type.getContext(), fields);
  return isa<TupleType>(type) ? TupleType::get(type.getContext(), fields) : type;
}

Type joinFamily(Type a, Type b) {
  MLIRContext *context = a.getContext();
  if (isa<IntType>(a)) {
    IntBound bound = join(boundOf(a), boundOf(b));
    return bound.bits <= limits::widestInteger ? Type(IntType::get(context, bound))
                                               : ObjectType::get(context);
  }
  if (auto x = dyn_cast<ArrayType>(a), y = dyn_cast<ArrayType>(b); x)
    return ArrayType::get(context, x.getDtype(), x.getRank(),
                          x.getLayout() == y.getLayout() ? x.getLayout() : Layout::Strided,
                          x.getOrigins() | y.getOrigins(), x.getWritable(),
                          x.getMayBeView() || y.getMayBeView());
  SmallVector<Type> fields;
  for (auto [x, y] : llvm::zip(fieldsOf(a), fieldsOf(b))) {
    fields.push_back(join(x, y));
    // Boxing one field would mean a new tuple, which is not the same object.
    if (!widensTo(x, fields.back()) || !widensTo(y, fields.back()))
      return ObjectType::get(context);
  }
  if (auto x = dyn_cast<LazyType>(a); x && x.getDetail() != cast<LazyType>(b).getDetail())
    return LazyType::get(context, LazyKind::Range, 0, fields);
  return withFields(a, fields);
}

unsigned depthOf(Type type) {
  unsigned deepest = 0;
  for (Type field : fieldsOf(type))
    deepest = std::max(deepest, depthOf(field));
  return deepest + (isa<TupleType>(type) ? 1 : 0);
}

/// An object covers every other alternative except Unbound.
Type unionOf(SmallVector<Type> alternatives) {
  MLIRContext *context = alternatives.front().getContext();
  if (alternatives.size() > limits::unionAlternatives || llvm::any_of(alternatives, [&](Type type) {
        // Such an object has an identity, so it has to be one value wherever it is held.
        return isa<ObjectType>(type) || depthOf(type) > limits::tupleDepth ||
               (isUnallocated(type) && alternatives.size() > 1);
      })) {
    llvm::erase_if(alternatives, [](Type type) { return !isa<UnboundType>(type); });
    alternatives.push_back(ObjectType::get(context));
  }
  return alternatives.size() == 1 ? alternatives.front() : UnionType::get(context, alternatives);
}

IntBound loosen(IntBound bound) {
  for (IntBound step : {IntBound{63, false}, int64Bound, IntBound{64, false}, IntBound{128, true}})
    if (bound.fitsIn(step))
      return step;
  IntBound widest{limits::widestInteger, true};
  return bound.fitsIn(widest) ? widest : bound;
}

} // namespace

Type join(Type a, Type b) {
  if (!a || !b || a == b)
    return a ? a : b;
  SmallVector<Type> alternatives = alternativesOf(a);
  for (Type added : alternativesOf(b)) {
    if (int index = alternativeFor(added, alternatives); index >= 0)
      alternatives[index] = joinFamily(alternatives[index], added);
    else
      alternatives.push_back(added);
  }
  return unionOf(alternatives);
}

Type loosen(Type type) {
  if (isa<IntType>(type))
    return IntType::get(type.getContext(), loosen(boundOf(type)));
  return withFields(type, llvm::map_to_vector(fieldsOf(type), [](Type t) { return loosen(t); }));
}

int alternativeFor(Type narrow, ArrayRef<Type> wide) {
  const Type *found = llvm::find_if(wide, [&](Type type) { return sameFamily(narrow, type); });
  return found == wide.end() ? -1 : int(found - wide.begin());
}

bool widensTo(Type narrow, Type wide) {
  SmallVector<Type> targets = alternativesOf(wide);
  return llvm::all_of(alternativesOf(narrow), [&](Type source) {
    int index = alternativeFor(source, targets);
    if (index < 0)
      return false;
    if (isa<TupleType>(source))
      return llvm::equal(fieldsOf(source), fieldsOf(targets[index]), widensTo);
    return joinFamily(targets[index], source) == targets[index];
  });
}

IntBound boundOf(const APInt &value) {
  if (value.isNegative())
    return {value.getSignificantBits(), true};
  return {std::max(value.getActiveBits(), 1U), false};
}

IntBound boundOf(Type type) {
  if (auto integer = dyn_cast<IntType>(type))
    return integer.getBound();
  if (auto scalar = dyn_cast<ScalarType>(type); scalar && scalar.getDtype() != DType::Bool) {
    const DTypeInfo &info = infoOf(scalar.getDtype());
    return {info.bits, info.category == Category::Signed || info.isTime()};
  }
  return {1, false};
}

IntBound join(IntBound a, IntBound b) {
  if (!a.isSigned && !b.isSigned)
    return {std::max(a.bits, b.bits), false};
  return {std::max(a.signedBits(), b.signedBits()), true};
}

IntBound exactBound(BinaryKind kind, IntBound lhs, IntBound rhs) {
  IntBound both = join(lhs, rhs);
  switch (kind) {
  case BinaryKind::Add:
    return {both.bits + 1, both.isSigned};
  case BinaryKind::Sub:
    return {both.bits + 1, true};
  case BinaryKind::Mul:
    return {lhs.bits + rhs.bits, both.isSigned};
  case BinaryKind::And:
    if (lhs.isSigned && rhs.isSigned)
      return both;
    return {std::min(lhs.isSigned ? rhs.bits : lhs.bits, rhs.isSigned ? lhs.bits : rhs.bits),
            false};
  case BinaryKind::FloorDiv:
    return rhs.isSigned ? IntBound{lhs.bits + 1, true} : lhs;
  case BinaryKind::Mod:
    return rhs;
  default:
    return both;
  }
}

} // namespace pvjit::py
