// What is known of a value's class.
#pragma once

#include "Frontend/Builder/Emitter.h"

namespace pvjit::frontend {

/// Nothing unless it is certain.
std::optional<ObjectId> classOf(Emitter &emitter, Value value);
inline bool hasClass(Emitter &emitter, Value value, llvm::StringRef builtin) {
  return classOf(emitter, value) == emitter.host().builtinClass(builtin);
}
/// Notes the object's class, and returns the object.
Value withClass(Emitter &emitter, Value object, ObjectId type);
inline Value withClass(Emitter &emitter, Value object, llvm::StringRef builtin) {
  return withClass(emitter, object, emitter.host().builtinClass(builtin));
}

} // namespace pvjit::frontend
