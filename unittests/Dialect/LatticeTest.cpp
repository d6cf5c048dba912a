#include "pvjit/ABI/Limits.h"
#include "pvjit/Dialect/TypeRules.h"

#include <gtest/gtest.h>

#include <cmath>

namespace pvjit::py {
namespace {

using mlir::Type;

class Lattice : public testing::Test {
protected:
  Lattice() { context.loadDialect<PyDialect>(); }

  Type s(unsigned bits) { return IntType::get(&context, IntBound{bits, true}); }
  Type u(unsigned bits) { return IntType::get(&context, IntBound{bits, false}); }
  Type real() { return FloatType::get(&context); }
  Type none() { return NoneType::get(&context); }
  Type object() { return ObjectType::get(&context); }
  Type unbound() { return UnboundType::get(&context); }
  Type tuple(llvm::ArrayRef<Type> fields) { return TupleType::get(&context, fields); }
  Type either(llvm::ArrayRef<Type> types) { return UnionType::get(&context, types); }
  Type array(Layout layout, uint64_t origins, DType dtype = DType::Float64) {
    return ArrayType::get(&context, dtype, 2, layout, origins, true, false);
  }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
};

TEST_F(Lattice, IntegersJoinToTheNarrowestBound) {
  EXPECT_EQ(join(Type(), u(8)), u(8));
  EXPECT_EQ(join(u(8), u(3)), u(8));
  EXPECT_EQ(join(u(8), s(8)), s(9));
  EXPECT_EQ(join(u(64), s(64)), s(65));
  EXPECT_EQ(join(u(limits::widestInteger), s(8)), object());
}

TEST_F(Lattice, AnIntAndAFloatStayApart) {
  EXPECT_EQ(join(u(8), real()), either({u(8), real()}));
  EXPECT_EQ(join(either({u(8), real()}), s(64)), either({s(64), real()}));
  EXPECT_FALSE(widensTo(u(8), real()));
}

TEST_F(Lattice, AnObjectCoversAllButUnbound) {
  EXPECT_EQ(join(real(), object()), object());
  EXPECT_EQ(join(either({unbound(), real()}), object()), either({unbound(), object()}));
  EXPECT_FALSE(widensTo(real(), object()));
}

TEST_F(Lattice, ArraysKeepWhatTheyHaveInCommon) {
  EXPECT_EQ(join(array(Layout::C, 1), array(Layout::C, 2)), array(Layout::C, 3));
  EXPECT_EQ(join(array(Layout::C, 1), array(Layout::F, 1)), array(Layout::Strided, 1));
  Type singles = array(Layout::C, 1, DType::Float32);
  EXPECT_EQ(join(array(Layout::C, 1), singles), either({array(Layout::C, 1), singles}));
}

TEST_F(Lattice, TuplesJoinByFieldUnlessOneWouldBeBoxed) {
  EXPECT_EQ(join(tuple({u(1), real()}), tuple({s(8), real()})), tuple({s(8), real()}));
  EXPECT_EQ(join(tuple({real()}), tuple({object()})), object());
}

TEST_F(Lattice, GrowthIsBounded) {
  Type many;
  for (unsigned id = 0; id < limits::unionAlternatives; ++id)
    many = join(many, KnownType::get(&context, id));
  EXPECT_EQ(alternativesOf(many).size(), limits::unionAlternatives);
  EXPECT_EQ(join(many, real()), object());

  Type deep = real();
  for (unsigned depth = 0; depth <= limits::tupleDepth; ++depth)
    deep = tuple({deep});
  EXPECT_EQ(join(deep, none()), object());
}

TEST_F(Lattice, LoosensToMachineSizes) {
  EXPECT_EQ(loosen(u(1)), u(63));
  EXPECT_EQ(loosen(s(2)), s(64));
  EXPECT_EQ(loosen(u(64)), u(64));
  EXPECT_EQ(loosen(s(65)), s(128));
  EXPECT_EQ(loosen(u(128)), s(256));
  EXPECT_EQ(loosen(tuple({u(1), real()})), tuple({u(63), real()}));
}

TEST_F(Lattice, AJoinIsTheUpperBoundOfWidening) {
  std::vector<Type> types = {u(1),
                             u(64),
                             s(8),
                             s(64),
                             real(),
                             none(),
                             unbound(),
                             tuple({u(1)}),
                             tuple({s(8)}),
                             tuple({}),
                             array(Layout::C, 1),
                             array(Layout::F, 2),
                             either({none(), u(8)})};
  for (auto [i, a] : llvm::enumerate(types)) {
    EXPECT_TRUE(widensTo(a, loosen(a))) << i;
    for (auto [j, b] : llvm::enumerate(types)) {
      SCOPED_TRACE(testing::Message() << "types " << i << " and " << j);
      Type both = join(a, b);
      EXPECT_TRUE(widensTo(a, both) && widensTo(b, both));
      EXPECT_TRUE(widensTo(both, join(b, a)));
      EXPECT_EQ(widensTo(a, b), join(b, a) == b);
    }
  }
}

int lowest(IntBound bound) { return bound.isSigned ? -(1 << (bound.bits - 1)) : 0; }
int highest(IntBound bound) { return lowest(bound) + (1 << bound.bits) - 1; }
int floorDivide(int a, int b) { return int(std::floor(double(a) / b)); }

struct Operator {
  BinaryKind kind;
  int (*apply)(int, int);
};

void expectEveryResultFits(Operator op, IntBound lhs, IntBound rhs) {
  IntBound bound = exactBound(op.kind, lhs, rhs);
  bool divides = op.kind == BinaryKind::FloorDiv || op.kind == BinaryKind::Mod;
  for (int a = lowest(lhs); a <= highest(lhs); ++a)
    for (int b = lowest(rhs); b <= highest(rhs); ++b) {
      if (divides && b == 0)
        continue;
      int result = op.apply(a, b);
      ASSERT_TRUE(lowest(bound) <= result && result <= highest(bound))
          << stringifyBinaryKind(op.kind).str() << " of " << a << " and " << b << " is not in "
          << (bound.isSigned ? 's' : 'u') << bound.bits;
    }
}

TEST(ExactBound, HoldsEveryResultOfSmallOperands) {
  const Operator operators[] = {
      {BinaryKind::Add, [](int a, int b) { return a + b; }},
      {BinaryKind::Sub, [](int a, int b) { return a - b; }},
      {BinaryKind::Mul, [](int a, int b) { return a * b; }},
      {BinaryKind::And, [](int a, int b) { return a & b; }},
      {BinaryKind::Or, [](int a, int b) { return a | b; }},
      {BinaryKind::Xor, [](int a, int b) { return a ^ b; }},
      {BinaryKind::FloorDiv, floorDivide},
      {BinaryKind::Mod, [](int a, int b) { return a - (b * floorDivide(a, b)); }}};
  std::vector<IntBound> bounds;
  for (unsigned bits = 1; bits <= 5; ++bits)
    bounds.insert(bounds.end(), {{bits, false}, {bits, true}});
  for (Operator op : operators)
    for (IntBound lhs : bounds)
      for (IntBound rhs : bounds)
        expectEveryResultFits(op, lhs, rhs);
}

TEST(ExactBound, IsTightEnoughToSpareCommonChecks) {
  EXPECT_TRUE(exactBound(BinaryKind::Add, axisBound, axisBound).fitsIn(int64Bound));
  EXPECT_EQ(exactBound(BinaryKind::And, {128, true}, {32, false}), (IntBound{32, false}));
  EXPECT_EQ(exactBound(BinaryKind::Mod, {128, true}, {31, false}), (IntBound{31, false}));
  EXPECT_EQ(exactBound(BinaryKind::Mul, int64Bound, int64Bound), (IntBound{128, true}));
}

} // namespace
} // namespace pvjit::py
