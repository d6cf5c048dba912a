// Keeps machine code on disk.
//
// An entry is named after the LLVM module that it was made from. Everything that the compiler
// learned from live objects is in that module, so an entry cannot be stale, and nothing but machine
// code has to be stored.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace pvjit {

class CodeCache {
public:
  static constexpr uint64_t defaultLimit = uint64_t(256) << 20;

  /// `environment` names all else that the code depends on.
  CodeCache(std::string folder, std::string environment, uint64_t limit = defaultLimit)
      : folder(std::move(folder)), environment(std::move(environment)), limit(limit) {}

  /// From PVJIT_CACHE_DIR or the XDG cache folder, or "" if there is neither.
  static std::string defaultFolder();

  std::string keyOf(llvm::StringRef module) const;
  /// Neither of these fails: what cannot be read or written is only not cached.
  std::optional<std::string> load(llvm::StringRef key) const;
  void store(llvm::StringRef key, llvm::StringRef code) const;

private:
  std::string pathOf(llvm::StringRef key) const;
  bool isPrivate() const;

  std::string folder;
  std::string environment;
  uint64_t limit;
};

} // namespace pvjit
