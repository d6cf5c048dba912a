// Links object files into the process with ORC.
#pragma once

#include "pvjit/ABI/Native.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <memory>

namespace pvjit {

struct HelperSymbol {
  template <typename Function>
  HelperSymbol(llvm::StringRef name, Function *function)
      : name(name), address(reinterpret_cast<void *>(function)) {}

  /// Without `helperPrefix`.
  llvm::StringRef name;
  void *address;
};

struct LoadedCode {
  NativeEntry entry = nullptr;
  /// The code is freed with this.
  std::shared_ptr<void> owner;
};

/// Whether PVJIT_SYMBOLS asks for native code to be described to perf and gdb.
bool showsSymbols();

/// The helpers must be the same at every call.
llvm::Expected<LoadedCode> loadObject(llvm::StringRef bytes, llvm::ArrayRef<HelperSymbol> helpers);

} // namespace pvjit
