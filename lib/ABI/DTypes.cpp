#include "pvjit/ABI/DTypes.h"

#include <fmt/format.h>

namespace pvjit {
namespace {

constexpr unsigned unitCount = std::size(timeUnits), firstTime = unsigned(DType::Complex128) + 1,
                   firstUnaligned = firstTime + (2 * unitCount), firstText = 2 * firstUnaligned,
                   longestText = 32, firstRecord = firstText + (2 * longestText),
                   tableSize = firstRecord + 256;

DTypeInfo *makeTable() {
  using enum Category;
  auto *table = new DTypeInfo[tableSize]{
      {"bool", Bool, 8},           {"int8", Signed, 8},      {"int16", Signed, 16},
      {"int32", Signed, 32},       {"int64", Signed, 64},    {"uint8", Unsigned, 8},
      {"uint16", Unsigned, 16},    {"uint32", Unsigned, 32}, {"uint64", Unsigned, 64},
      {"float32", Float, 32},      {"float64", Float, 64},   {"complex64", Complex, 64},
      {"complex128", Complex, 128}};
  for (unsigned unit = 0; unit < unitCount; ++unit)
    for (auto [category, name] : {std::pair(DateTime, "datetime64"), {TimeDelta, "timedelta64"}})
      table[unsigned(timeDType(category, unit))] = {fmt::format("{}[{}]", name, timeUnits[unit]),
                                                    category, 64, unit};
  for (unsigned index = 0; index < firstUnaligned; ++index)
    table[firstUnaligned + index] = {.name = "unaligned " + table[index].name,
                                     .category = Unaligned,
                                     .bits = table[index].bits,
                                     .element = DType(index)};
  for (unsigned length = 1; length <= longestText; ++length) {
    DTypeInfo *pair = &table[firstText + (2 * (length - 1))];
    pair[0] = {fmt::format("S{}", length), Bytes, 8 * length, 0, DType::UInt8};
    pair[1] = {fmt::format("U{}", length), Unicode, 32 * length, 0, DType::UInt32};
  }
  return table;
}

// NOLINTNEXTLINE(cert-err58-cpp)
DTypeInfo *const table = makeTable();

} // namespace

const DTypeInfo *const dtypeTable = table;

DType timeDType(Category category, unsigned unit) {
  return DType(firstTime + (category == Category::TimeDelta ? unitCount : 0) + unit);
}

std::optional<DType> textDType(Category category, int64_t bytes) {
  int64_t isUnicode = category == Category::Unicode ? 1 : 0, length = bytes >> (2 * isUnicode);
  if (length < 1 || length > longestText)
    return std::nullopt;
  return DType(firstText + (2 * (length - 1)) + isUnicode);
}

DType unalignedDType(DType element) { return DType(firstUnaligned + unsigned(element)); }

std::optional<DType> recordDType(unsigned bytes, std::vector<RecordField> fields) {
  for (unsigned index = firstRecord; index < tableSize; ++index) {
    DTypeInfo &info = table[index];
    if (info.bits != 0 && (info.bytes() != bytes || info.fields != fields))
      continue;
    if (info.bits == 0)
      info = {.name = "record",
              .category = Category::Record,
              .bits = bytes * 8,
              .fields = std::move(fields)};
    return DType(index);
  }
  return std::nullopt;
}

} // namespace pvjit
