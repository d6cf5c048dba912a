// Names and questions that the whole frontend shares.
#pragma once

#include "pvjit/Dialect/TypeRules.h"

namespace pvjit::frontend {

using llvm::ArrayRef;
using llvm::cast;
using llvm::dyn_cast;
using llvm::isa;
using llvm::SmallVector;
using mlir::Type;
using mlir::Value;
using py::constantBool;

class Emitter;

/// A function, and one of its instructions or variables.
using SiteKey = std::pair<ObjectId, unsigned>;

inline std::optional<ObjectId> knownObject(Value value) {
  auto known = dyn_cast<py::KnownType>(value.getType());
  return known ? std::optional(known.getId()) : std::nullopt;
}
/// Whether Python code could tell two boxings of it apart.
inline bool hasIdentity(Type type) {
  return llvm::any_of(py::alternativesOf(type), py::isAllocatedLazily);
}
inline bool isObject(Value value) { return isa<py::ObjectType>(value.getType()); }
inline bool isRemembered(Value value) { return py::isLazy(value.getType(), LazyKind::Remembered); }
/// A nested function that has not been allocated.
inline bool isBareFunction(Value value) { return py::isLazy(value.getType(), LazyKind::Function); }
inline bool isInlinedGenerator(Value value) {
  return py::isLazy(value.getType(), LazyKind::Generator);
}
/// An instance that has not been allocated.
inline bool isVirtual(Value value) { return py::isLazy(value.getType(), LazyKind::Instance); }
/// A list display that has not been allocated.
inline bool isBareList(Value value) { return py::isLazy(value.getType(), LazyKind::List); }
inline bool holdsMark(Value value, Value mark) {
  return py::anyPart(value.getType(), [&](Type part) { return part == mark.getType(); });
}
inline int64_t detailOf(Value lazy) { return cast<py::LazyType>(lazy.getType()).getDetail(); }

/// Keeps the entries that the other map has too.
template <typename Map>
void keepCommon(Map &map, const Map &other) {
  for (auto &entry : llvm::make_early_inc_range(map))
    if (other.lookup(entry.first) != entry.second)
      map.erase(entry.first);
}

} // namespace pvjit::frontend
