// The limits that Linux's control groups, of either version, put on this process.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>
#include <vector>

namespace pvjit {

class ControlGroup {
public:
  /// The group that has a controller such as "cpu". `root` goes before every path.
  explicit ControlGroup(llvm::StringRef controller, llvm::StringRef root = "");

  /// How many cores the quota can keep busy, rounded up. Nothing if there is no quota.
  std::optional<unsigned> cores() const;
  /// What may still be allocated, counting cached files as free. Nothing if there is no limit.
  std::optional<uint64_t> bytesLeft() const;

private:
  /// Its own and then its ancestors', whose limits hold too.
  std::vector<std::string> folders;
  bool isUnified = true;
};

} // namespace pvjit
