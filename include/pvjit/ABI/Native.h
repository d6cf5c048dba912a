// What generated code and the runtime agree on.
#pragma once

#include "pvjit/ABI/ValueType.h"

namespace pvjit {

/// The first argument of all generated code, and of every helper that needs one.
struct NativeContext {
  void *const *objects;
  /// Not zero while a signal or another thread is waiting.
  const uint8_t *interruptFlag;
  /// The words of the globals and closure variables that were read at entry.
  const Word *captured;
  uintptr_t stackLimit;
  /// Frames that may still be entered before CPython would raise RecursionError.
  int64_t depthLeft;
};

/// Returns a new reference, or null after an exit.
using NativeEntry = void *(*)(NativeContext * context, const Word *arguments);
constexpr llvm::StringLiteral entryName = "entry";
/// Generated code reaches a helper or a libm function by one of these and its name. LLVM knows
/// nothing of such names, so it cannot fold a call with another libm's rounding.
constexpr llvm::StringLiteral helperPrefix = "pvjit.";
constexpr llvm::StringLiteral libmPrefix = "libm.";

/// What native code knows of the machine and of object layouts, in bytes.
struct Target {
  unsigned typeOffset = 8;
  unsigned floatValueOffset = 16;
  unsigned tupleItemsOffset = 24;
  unsigned arrayDataOffset = 16;
  unsigned arrayShapeOffset = 32;
  unsigned arrayStridesOffset = 40;
  /// There is a fused multiply-add, and libm's pow is accurate enough for the guarded square.
  bool guardedSquare = true;
};

/// The first entries of every table of objects.
enum WellKnownObject : ObjectId {
  /// Stands for the function being called, which may be any closure of the compiled code.
  RootFunctionId,
  NoneId,
  TrueId,
  FalseId,
  /// What Helper::Next gives at the end.
  ExhaustedId,
  WellKnownCount,
};

struct FrameLayout {
  ObjectId function;
  unsigned instruction;
  unsigned localCount;
  unsigned stackCount;
};

/// A place where native code calls the runtime, and how to read the words that it passes.
struct Site {
  ExitReason reason = ExitReason::Error;
  /// Outermost first. All but the last are waiting for a call to return.
  std::vector<FrameLayout> frames;
  /// For each local and stack slot of each frame, an index into `values`, or -1 if it is empty.
  std::vector<int> slots;
  std::vector<ValueType> values;
  /// References that follow the values, for the runtime to release.
  unsigned ownedCount = 0;
};

} // namespace pvjit
