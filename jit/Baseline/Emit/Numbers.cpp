// Arithmetic and comparisons. An int stays unboxed while it fits 64 bits.
#include "Emitter.h"

#include "Baseline/Quiet.h"

#include "pvjit/ABI/Enums.h"

namespace pvjit::baseline {

using namespace Xbyak::util;
using enum Condition;

namespace {

/// What an operand has been, as far as that matters for one in this form.
unsigned kindsOf(Emitter &emitter, unsigned depth) {
  const Step &step = *emitter.step;
  unsigned seen = step.seen[step.inputs - 1 - depth];
  switch (emitter.stack.at(depth).form) {
  case Operand::Int:
    return (seen & ~Ints) == 0 && seen != 0 ? seen : unsigned(Ints);
  case Operand::Float:
    return Float;
  case Operand::Bool:
    return Bool;
  default:
    return seen;
  }
}

bool isInt(unsigned kinds) { return kinds != 0 && (kinds & ~Ints) == 0; }

/// An int counts if a double is sure to hold it exactly, which is checked.
bool isReal(unsigned kinds) { return kinds == Float || isInt(kinds); }

std::optional<int64_t> constantInt(const Operand &operand) {
  int64_t value = 0;
  return operand.place == Operand::Constant && operand.constant &&
                 PyLong_CheckExact(operand.constant) && cpython::readInt<2>(operand.constant, value)
             ? std::optional(value)
             : std::nullopt;
}

void loadFloat(Emitter &emitter, const Xbyak::Xmm &to, const Operand &operand, unsigned kinds) {
  Assembler &code = emitter.code;
  if (operand.form == Operand::Float)
    return code.movq(to, emitter.stack.load(operand, rax));
  if (kinds == Float)
    return code.movsd(to, code.at(emitter.expectClass(operand, &PyFloat_Type, rax),
                                  offsetof(PyFloatObject, ob_fval)));
  loadInt(emitter, rax, operand, kinds);
  if (operand.form == Operand::Int || (kinds & MediumInt) != 0) {
    constexpr int exactBits = 53;
    code.mov(rcx, rax);
    code.sar(rcx, exactBits);
    code.inc(rcx);
    code.cmp(rcx, 1);
    emitter.exitIf(Above);
  }
  code.xorps(to, to);
  code.cvtsi2sd(to, rax);
}

bool emitFloatArithmetic(Emitter &emitter, BinaryKind kind, unsigned left, unsigned right) {
  using enum BinaryKind;
  Assembler &code = emitter.code;
  if (!llvm::is_contained({Add, Sub, Mul, Div}, kind))
    return false;
  loadFloat(emitter, xmm0, emitter.stack.at(1), left);
  loadFloat(emitter, xmm1, emitter.stack.at(0), right);
  if (kind == Div) {
    code.xorps(xmm2, xmm2);
    code.ucomisd(xmm1, xmm2);
    emitter.exitIf(Equal);
  } else {
    // Which of two NaNs comes out depends on how CPython was compiled.
    code.ucomisd(xmm1, xmm1);
    emitter.exitIf(Parity);
  }
  kind == Add   ? code.addsd(xmm0, xmm1)
  : kind == Sub ? code.subsd(xmm0, xmm1)
  : kind == Mul ? code.mulsd(xmm0, xmm1)
                : code.divsd(xmm0, xmm1);
  code.movq(rax, xmm0);
  emitter.stack.replace(2, Operand::Float, /*areNumbers=*/true);
  return true;
}

/// Of rax by rsi, rounding down. The divisor has to be positive.
void emitDivision(Emitter &emitter, bool wantsRemainder) {
  Assembler &code = emitter.code;
  std::optional<int64_t> divisor = constantInt(emitter.stack.at(0));
  if (divisor > 0 && llvm::isPowerOf2_64(*divisor)) {
    code.dec(rsi);
    return wantsRemainder ? code.and_(rax, rsi) : code.sar(rax, int(llvm::Log2_64(*divisor)));
  }
  code.test(rsi, rsi);
  emitter.exitIf(LessOrEqual);
  code.cqo();
  code.idiv(rsi);
  code.mov(rcx, rdx);
  code.sar(rcx, 63);
  if (!wantsRemainder)
    return code.add(rax, rcx);
  code.and_(rcx, rsi);
  code.lea(rax, code.ptr[rdx + rcx]);
}

/// Of rax by rsi.
void emitShift(Emitter &emitter, bool isLeft) {
  Assembler &code = emitter.code;
  code.cmp(rsi, 63);
  emitter.exitIf(Above);
  code.mov(ecx, esi);
  if (!isLeft)
    return code.sar(rax, cl);
  code.shl(rax, cl);
  code.mov(rdx, rax);
  code.sar(rdx, cl);
  code.cmp(rdx, rdi);
  emitter.exitIf(NotEqual);
}

bool emitIntArithmetic(Emitter &emitter, BinaryKind kind, unsigned left, unsigned right) {
  using enum BinaryKind;
  Assembler &code = emitter.code;
  if (kind == Pow || kind == MatMul)
    return false;
  loadInt(emitter, rax, emitter.stack.at(1), left);
  loadInt(emitter, rsi, emitter.stack.at(0), right);
  if (kind == Mod || kind == Shl || kind == Shr)
    code.mov(rdi, rax);
  switch (kind) {
  case Add:
  case Sub:
  case Mul:
    kind == Add ? code.add(rax, rsi) : kind == Sub ? code.sub(rax, rsi) : code.imul(rax, rsi);
    emitter.exitIf(Overflow);
    break;
  case And:
  case Or:
  case Xor:
    kind == And ? code.and_(rax, rsi) : kind == Or ? code.or_(rax, rsi) : code.xor_(rax, rsi);
    break;
  case Shl:
  case Shr:
    emitShift(emitter, kind == Shl);
    break;
  default:
    emitDivision(emitter, kind == Mod);
  }
  // Beyond one digit, CPython may give the left operand itself where it has the result's value.
  if (emitter.stack.at(1).form != Operand::Int &&
      (kind == Mod ? (right & MediumInt) != 0 || emitter.stack.at(0).form == Operand::Int
                   : (kind == Shl || kind == Shr) && (left & MediumInt) != 0)) {
    if (kind == Mod) {
      code.cmp(rsi, PyLong_MASK);
      code.unless(AboveOrEqual, [&] { code.lea(rdi, code.ptr[rax + 1]); });
    }
    code.cmp(rax, rdi);
    emitter.exitIf(Equal);
  }
  emitter.stack.replace(2, Operand::Int, /*areNumbers=*/true);
  return true;
}

void compareFloats(Emitter &emitter, Comparison comparison) {
  using enum Comparison;
  Assembler &code = emitter.code;
  Condition holds = comparison == Lt || comparison == Gt ? Above : AboveOrEqual;
  if (comparison == Eq || comparison == Ne) {
    code.cmpeqsd(xmm0, xmm1);
    code.movd(eax, xmm0);
    code.test(eax, eax);
    holds = comparison == Eq ? NotEqual : Equal;
  } else {
    // In this order a NaN makes the condition false.
    comparison == Lt || comparison == Le ? code.ucomisd(xmm1, xmm0) : code.ucomisd(xmm0, xmm1);
  }
  emitter.stack.replaceByCondition(2, holds, /*areNumbers=*/true);
}

} // namespace

void loadInt(Emitter &emitter, const Reg64 &to, const Operand &operand, unsigned seen) {
  Assembler &code = emitter.code;
  if (operand.form == Operand::Int)
    return emitter.stack.move(to, operand);
  if (std::optional<int64_t> value = constantInt(operand))
    return code.mov(to, *value);
  Reg64 object = emitter.expectClass(operand, &PyLong_Type, to);
  Address first = code.dword[object + cpython::at::intDigits];
  code.mov(rcx, code.at(object, cpython::at::intSize));
  if ((seen & MediumInt) == 0) {
    if (cpython::tagsInts) {
      // The tag is 8 for each digit, and 0, 1 or 2 for a positive number, zero or a negative one.
      code.cmp(rcx, 16);
      emitter.exitIf(AboveOrEqual);
      code.and_(ecx, 3);
      code.neg(rcx);
      code.inc(rcx);
    } else {
      code.lea(r11, code.ptr[rcx + 1]);
      code.cmp(r11, 2);
      emitter.exitIf(Above);
    }
    code.mov(to.cvt32(), first);
    return code.imul(to, rcx);
  }
  // With its sign in rcx, and its count of digits in r11.
  code.mov(r11, rcx);
  if (cpython::tagsInts) {
    code.shr(r11, 3);
    code.and_(ecx, 3);
    code.neg(rcx);
    code.inc(rcx);
  } else {
    code.neg(r11);
    code.cmovs(r11, rcx);
    code.unless(Equal, [&] {
      code.sar(rcx, 63);
      code.or_(rcx, 1);
    });
  }
  code.cmp(r11, 2);
  emitter.exitIf(Above);
  code.mov(r11d, 0);
  code.unless(NotEqual, [&] {
    code.mov(r11d, code.dword[object + cpython::at::intDigits + sizeof(digit)]);
    code.shl(r11, PyLong_SHIFT);
  });
  code.mov(to.cvt32(), first);
  code.or_(to, r11);
  code.imul(to, rcx);
}

bool emitArithmetic(Emitter &emitter) {
  auto kind = BinaryKind(emitter.step->argument);
  unsigned left = kindsOf(emitter, 1), right = kindsOf(emitter, 0);
  if (isInt(left) && isInt(right) && kind != BinaryKind::Div)
    return emitIntArithmetic(emitter, kind, left, right);
  return isReal(left) && isReal(right) && emitFloatArithmetic(emitter, kind, left, right);
}

bool emitNegation(Emitter &emitter) {
  Assembler &code = emitter.code;
  auto kind = UnaryKind(emitter.step->argument);
  unsigned kinds = kindsOf(emitter, 0);
  if (kinds == Float && kind == UnaryKind::Neg) {
    loadFloat(emitter, xmm0, emitter.stack.at(0), kinds);
    code.movq(rax, xmm0);
    code.btc(rax, 63);
  } else if (isInt(kinds) && kind != UnaryKind::Pos) {
    loadInt(emitter, rax, emitter.stack.at(0), kinds);
    kind == UnaryKind::Neg ? code.neg(rax) : code.not_(rax);
    if (kind == UnaryKind::Neg)
      emitter.exitIf(Overflow);
  } else {
    return false;
  }
  emitter.stack.replace(1, kinds == Float ? Operand::Float : Operand::Int, /*areNumbers=*/true);
  return true;
}

bool emitComparison(Emitter &emitter) {
  Assembler &code = emitter.code;
  auto comparison = Comparison(emitter.step->argument);
  unsigned left = kindsOf(emitter, 1), right = kindsOf(emitter, 0);
  if (isInt(left) && isInt(right)) {
    constexpr Condition conditions[] = {Less,     LessOrEqual, Equal,
                                        NotEqual, Greater,     GreaterOrEqual};
    loadInt(emitter, rax, emitter.stack.at(1), left);
    loadInt(emitter, rsi, emitter.stack.at(0), right);
    code.cmp(rax, rsi);
    emitter.stack.replaceByCondition(2, conditions[size_t(comparison)], /*areNumbers=*/true);
  } else if (isReal(left) && isReal(right)) {
    loadFloat(emitter, xmm0, emitter.stack.at(1), left);
    loadFloat(emitter, xmm1, emitter.stack.at(0), right);
    compareFloats(emitter, comparison);
  } else if ((comparison == Comparison::Eq || comparison == Comparison::Ne) &&
             ((left | right) & ~(Str | NoneSeen | Other)) == 0) {
    passObjects(emitter, 2);
    code.invoke(quiet::areEqual);
    code.test(rax, rax);
    emitter.exitIf(Sign);
    emitter.stack.replaceByCondition(2, comparison == Comparison::Eq ? NotEqual : Equal);
  } else {
    return false;
  }
  return true;
}

} // namespace pvjit::baseline
