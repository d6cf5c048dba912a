// Arithmetic that is too long to emit in line. None of it can fail.
#include "pvjit/Runtime/Helpers/Helpers.h"

#include "llvm/ADT/APFloat.h"

#include <cmath>
#include <numeric>

namespace pvjit {
namespace {

using Int128 = __int128;
using UInt128 = unsigned __int128;

/// The remainder takes the divisor's sign. A zero divisor gives NaN, as in NumPy. Neither of
/// these compares a NaN with `<`, which would raise a status flag that NumPy does not.
template <typename Real>
Real modulo(Real a, Real b) {
  Real remainder = std::fmod(a, b);
  if (remainder == 0)
    return std::copysign(Real(0), b);
  return std::signbit(b) != std::signbit(remainder) ? remainder + b : remainder;
}

/// CPython and NumPy both divide what is left after the remainder, and snap that to a whole number.
template <typename Real>
Real floorDivide(Real a, Real b) {
  if (b == 0)
    return a / b;
  Real remainder = std::fmod(a, b);
  if (std::isnan(remainder))
    return remainder;
  Real quotient = (a - remainder) / b;
  if (remainder != 0 && std::signbit(b) != std::signbit(remainder))
    quotient -= 1;
  if (quotient == 0)
    return std::copysign(Real(0), a / b);
  Real whole = std::floor(quotient);
  return quotient - whole > Real(0.5) ? whole + 1 : whole;
}

llvm::APInt widened(Int128 value, unsigned bits) {
  return llvm::APInt(128, {uint64_t(value), uint64_t(UInt128(value) >> 64)}).sext(bits);
}

/// Rounds once: the quotient is worked out to many more bits than a double has, with a last bit
/// that says whether anything was left over.
double trueDivide(Int128 a, Int128 b) {
  constexpr unsigned extraBits = 192, bits = 384;
  llvm::APInt quotient, remainder;
  llvm::APInt::udivrem(widened(a, bits).abs().shl(extraBits), widened(b, bits).abs(), quotient,
                       remainder);
  if (!remainder.isZero())
    quotient.setBit(0);
  llvm::APFloat rounded(llvm::APFloat::IEEEdouble());
  rounded.convertFromAPInt(quotient, /*IsSigned=*/false, llvm::RoundingMode::NearestTiesToEven);
  double magnitude = std::ldexp(rounded.convertToDouble(), -int(extraBits));
  return (a < 0) != (b < 0) ? -magnitude : magnitude;
}

/// Gives a value outside 64 bits if the power is.
Int128 integerPower(int64_t base, int64_t exponent) {
  constexpr Int128 tooLarge = Int128(1) << 64;
  int64_t result = 1;
  while (true) {
    if ((exponent & 1) != 0 && __builtin_mul_overflow(result, base, &result))
      return tooLarge;
    exponent >>= 1;
    if (exponent <= 0)
      return result;
    if (__builtin_mul_overflow(base, base, &base))
      return tooLarge;
  }
}

uint64_t powerModulo(uint64_t base, uint64_t exponent, uint64_t modulus) {
  // LLVM may call it ahead of the guard on the modulus.
  if (modulus <= 1)
    return 0;
  uint64_t result = 1;
  for (; exponent != 0; exponent >>= 1, base = UInt128(base) * base % modulus)
    if ((exponent & 1) != 0)
      result = UInt128(result) * base % modulus;
  return result;
}

uint64_t greatestCommonDivisor(uint64_t a, uint64_t b) { return std::gcd(a, b); }

uint64_t integerSquareRoot(uint64_t value) {
  auto root = uint64_t(std::sqrt(double(value)));
  while (UInt128(root) * root > value)
    --root;
  while (UInt128(root + 1) * (root + 1) <= value)
    ++root;
  return root;
}

} // namespace

llvm::ArrayRef<HelperSymbol> mathHelpers() {
  static const HelperSymbol symbols[] = {
      {"modulo", modulo<double>},
      {"modulof", modulo<float>},
      {"floorDivide", floorDivide<double>},
      {"floorDividef", floorDivide<float>},
      {"trueDivide", trueDivide},
      {"integerPower", integerPower},
      {"powerModulo", powerModulo},
      {"greatestCommonDivisor", greatestCommonDivisor},
      {"integerSquareRoot", integerSquareRoot},
  };
  return symbols;
}

} // namespace pvjit
