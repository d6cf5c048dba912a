// An item of an array of strings is held as its characters. It is padded with zeros, which are no
// part of the string, so two are equal if their characters are.
#include "Elementwise.h"
#include "Frontend/Builder/Boxing.h"
#include "Frontend/Builder/Composites.h"
#include "Frontend/Builder/Exits.h"
#include "Frontend/Numbers/Numbers.h"
#include "Frontend/Objects/Classes.h"

#include "pvjit/ABI/Limits.h"

namespace pvjit::frontend {
namespace {

/// One that has been put in a variable is an object too, so that it has an identity.
Value unboxedForm(Value value) {
  auto boxed = value.getDefiningOp<py::BoxOp>();
  return boxed && isText(boxed.getInput()) ? boxed.getInput() : value;
}

std::pair<Value, Value> textFirst(Value lhs, Value rhs) {
  lhs = unboxedForm(lhs);
  rhs = unboxedForm(rhs);
  return isText(lhs) ? std::pair(lhs, rhs) : std::pair(rhs, lhs);
}

const DTypeInfo &infoOfText(Value text) { return infoOf(DType(detailOf(text))); }

/// Nothing for a string that is known only at run time.
std::optional<SmallVector<Value>> charactersOf(Emitter &emitter, Value string) {
  if (isText(string))
    return fieldsOf(emitter, string);
  std::optional<ObjectId> object = knownObject(string);
  if (!object)
    return std::nullopt;
  std::vector<uint32_t> characters = emitter.host().characters(*object);
  if (characters.size() > limits::listedElements || (!characters.empty() && characters.back() == 0))
    return std::nullopt;
  return llvm::map_to_vector(characters, [&](uint32_t each) { return emitter.ir().integer(each); });
}

} // namespace

Value textItem(Emitter &emitter, Value array, ArrayRef<Value> indices) {
  constexpr int64_t lastCodePoint = 0x10ffff;
  const DTypeInfo &info = infoOf(typeOf(array).getDtype());
  int64_t width = infoOf(info.element).bytes(), length = info.bytes() / width;
  SmallVector<Value> shape = shapeOf(emitter, array), strides = stridesOf(emitter, array),
                     place(indices), characters;
  shape.push_back(emitter.ir().integer(length));
  strides.push_back(emitter.ir().integer(width));
  Value grid = viewOf(emitter, array, info.element, emitter.ir().integer(0), shape, strides,
                      Layout::Strided);
  place.emplace_back();
  for (int64_t at = 0; at < length; ++at) {
    place.back() = emitter.ir().integer(at);
    characters.push_back(toInt(emitter, arrayItem(emitter, grid, place)));
  }
  if (info.category == Category::Unicode) {
    Value all = characters.front();
    for (Value each : llvm::drop_begin(characters))
      all = intBinary(emitter, BinaryKind::Or, all, each);
    guard(emitter, compareInts(emitter, Comparison::Le, all, emitter.ir().integer(lastCodePoint)),
          ExitReason::Inexact);
  }
  return emitter.ir().lazy(LazyKind::Text, int64_t(typeOf(array).getDtype()), characters);
}

bool areComparableTexts(Emitter &emitter, Value lhs, Value rhs) {
  std::tie(lhs, rhs) = textFirst(lhs, rhs);
  if (!isText(lhs))
    return false;
  Category category = infoOfText(lhs).category;
  return isText(rhs) ? infoOfText(rhs).category == category
                     : hasClass(emitter, rhs, category == Category::Unicode ? "str" : "bytes");
}

Value textEquals(Emitter &emitter, Value lhs, Value rhs) {
  std::tie(lhs, rhs) = textFirst(lhs, rhs);
  SmallVector<Value> own = fieldsOf(emitter, lhs);
  std::optional<SmallVector<Value>> others = charactersOf(emitter, rhs);
  if (!others) {
    Value spelled = emitter.create<py::NewArrayOp>(
        freshArray(emitter, DType::UInt32, 1, Layout::C), ArrayInit::Listed,
        emitter.ir().integer(std::ssize(own)),
        llvm::map_to_vector(own,
                            [&](Value each) { return toScalar(emitter, each, DType::UInt32); }),
        currentState(emitter));
    return callRoutine(emitter, "spells", {spelled, box(emitter, rhs)}, emitter.ir().boolType());
  }
  Value zero = emitter.ir().integer(0), differences = zero;
  for (auto [a, b] : llvm::zip_longest(own, *others))
    differences =
        intBinary(emitter, BinaryKind::Or, differences,
                  intBinary(emitter, BinaryKind::Xor, a.value_or(zero), b.value_or(zero)));
  return compareInts(emitter, Comparison::Eq, differences, zero);
}

} // namespace pvjit::frontend
