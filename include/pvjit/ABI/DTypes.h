// What is known of each dtype. Besides the numeric ones, a DType may stand for a datetime64 or a
// timedelta64 of some unit, for short strings, for a structured dtype, or for a field of one
// that is not aligned.
#pragma once

#include "pvjit/ABI/Enums.h"

#include <string>
#include <vector>

namespace pvjit {

enum class Category : uint8_t {
  Bool,
  Signed,
  Unsigned,
  Float,
  Complex,
  DateTime,
  TimeDelta,
  Bytes,
  Unicode,
  Record,
  /// A column of packed records. Only single elements of it are read and written.
  Unaligned,
};

/// In the order of NumPy's NPY_DATETIMEUNIT, which has a gap after weeks.
constexpr const char *timeUnits[] = {"Y", "M",  "W",  "",   "D",  "h",  "m",
                                     "s", "ms", "us", "ns", "ps", "fs", "as"};
constexpr int64_t notATime = INT64_MIN;

struct RecordField {
  std::string name;
  DType dtype;
  unsigned offset;
  bool operator==(const RecordField &) const = default;
};

struct DTypeInfo {
  std::string name;
  Category category = Category::Bool;
  unsigned bits = 0;
  /// For a time, an index into `timeUnits`.
  unsigned unit = 0;
  /// The dtype of an unaligned column's elements, or of a string's characters.
  DType element = DType::Bool;
  /// Those of a record's fields that have a DType.
  std::vector<RecordField> fields;

  unsigned bytes() const { return bits / 8; }
  bool isInteger() const { return category == Category::Signed || category == Category::Unsigned; }
  bool isTime() const { return category == Category::DateTime || category == Category::TimeDelta; }
  bool isText() const { return category == Category::Bytes || category == Category::Unicode; }
  /// What the addresses of an array's elements are a multiple of.
  unsigned alignment() const {
    unsigned size = isText() ? 1 : category == Category::Complex ? bytes() / 2 : bytes();
    return std::min(size & -size, 8U);
  }
};

/// Entries are only ever added, so the compiler's thread may read those that it has been told of.
extern const DTypeInfo *const dtypeTable;
inline const DTypeInfo &infoOf(DType dtype) { return dtypeTable[unsigned(dtype)]; }
constexpr bool isNumeric(DType dtype) { return dtype <= DType::Complex128; }

DType timeDType(Category category, unsigned unit);
/// Nothing if it has no characters, or too many to be held one by one.
std::optional<DType> textDType(Category category, int64_t bytes);
DType unalignedDType(DType element);
/// Nothing if there have been too many. It needs the GIL.
std::optional<DType> recordDType(unsigned bytes, std::vector<RecordField> fields);

} // namespace pvjit
