#include "pvjit/ABI/ValueType.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace pvjit {

std::pair<const char *, const char *> spellingOf(BinaryKind kind) {
  static constexpr std::pair<const char *, const char *> table[] = {
      {"add", "+"}, {"and", "&"},     {"floordiv", "//"}, {"lshift", "<<"}, {"matmul", "@"},
      {"mul", "*"}, {"mod", "%"},     {"or", "|"},        {"pow", "**"},    {"rshift", ">>"},
      {"sub", "-"}, {"truediv", "/"}, {"xor", "^"}};
  return table[static_cast<unsigned>(kind)];
}

std::pair<const char *, const char *> spellingOf(Comparison kind) {
  static constexpr std::pair<const char *, const char *> table[] = {
      {"lt", "<"}, {"le", "<="}, {"eq", "=="}, {"ne", "!="}, {"gt", ">"}, {"ge", ">="}};
  return table[static_cast<unsigned>(kind)];
}

unsigned ValueType::wordCount() const {
  switch (kind) {
  case Unbound:
  case None:
  case Known:
    return 0;
  case Object:
  case Bool:
  case Float:
    return 1;
  case Int:
    return bound.storageBits() / 64;
  case Complex:
    return 2;
  case Scalar:
    return infoOf(dtype).category == Category::Complex ? 2 : 1;
  case Array:
    return mayBeView ? 3 + (2 * rank) : 1;
  case Tuple:
  case Lazy:
  case Union:
    break;
  }
  unsigned count = kind == Lazy ? 0 : 1;
  for (const ValueType &field : fields)
    count += field.wordCount();
  return count;
}

void ValueType::forEachNumber(llvm::function_ref<void(const ValueType &, unsigned)> visit,
                              unsigned offset) const {
  if (hasIdentity())
    visit(*this, offset);
  if (kind == Lazy && !showsItsNumbers(lazyKind))
    return;
  offset += kind == Lazy ? 0 : 1;
  for (const ValueType &field : fields)
    field.forEachNumber(visit, std::exchange(offset, offset + field.wordCount()));
}

std::string ValueType::str() const {
  std::vector<std::string> names(fields.size());
  std::ranges::transform(fields, names.begin(), &ValueType::str);
  switch (kind) {
  case Unbound:
    return "unbound";
  case None:
    return "None";
  case Known:
    return "constant";
  case Object:
    return "object";
  case Bool:
    return "bool";
  case Int:
    return bound.fitsIn(int64Bound) ? "int" : fmt::format("int ({} bits)", bound.bits);
  case Float:
    return "float";
  case Complex:
    return "complex";
  case Scalar:
    return fmt::format("np.{}", infoOf(dtype).name);
  case Array:
    if (rank == 0)
      return infoOf(dtype).name;
    return fmt::format("{}[{}] {}{}{}", infoOf(dtype).name,
                       fmt::join(std::vector<std::string>(rank, ":"), ", "),
                       layout == Layout::Strided ? "strided" : stringifyLayout(layout).str(),
                       writable ? "" : " read-only", isForeign(origins) ? " foreign" : "");
  case Tuple:
    return fmt::format("({})", fmt::join(names, ", "));
  case Lazy:
    return stringifyLazyKind(lazyKind).lower() +
           (lazyKind >= LazyKind::Instance ? ", not allocated" : "");
  case Union:
    return fmt::format("{}", fmt::join(names, " | "));
  }
  return {};
}

} // namespace pvjit
