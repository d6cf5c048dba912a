#include "pvjit/Pipeline/CodeCache.h"

#include "PipelineTuning.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/CachePruning.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <unistd.h>

namespace pvjit {
namespace {

namespace fs = llvm::sys::fs;

std::string digestOf(llvm::StringRef first, llvm::StringRef second) {
  llvm::BLAKE3 hasher;
  hasher.update(first);
  hasher.update(second);
  return llvm::toHex(hasher.final(), /*LowerCase=*/true);
}
constexpr size_t digestLength = size_t(2) * LLVM_BLAKE3_OUT_LEN;

} // namespace

std::string CodeCache::defaultFolder() {
  llvm::SmallString<128> path(std::getenv("PVJIT_CACHE_DIR"));
  if (path.empty()) {
    // The XDG specification has an empty or relative path ignored, which LLVM's function does not.
    path = llvm::StringRef(std::getenv("XDG_CACHE_HOME"));
    if (!llvm::sys::path::is_absolute(path)) {
      if (!llvm::sys::path::home_directory(path) || !llvm::sys::path::is_absolute(path))
        return "";
      llvm::sys::path::append(path, ".cache");
    }
    llvm::sys::path::append(path, "pvjit");
  }
  // A folder of its own, since the one that was named may have other uses and permissions.
  llvm::sys::path::append(path, "code");
  return fs::make_absolute(path) ? "" : std::string(path);
}

std::string CodeCache::keyOf(llvm::StringRef module) const { return digestOf(environment, module); }

/// LLVM prunes only files with this prefix.
std::string CodeCache::pathOf(llvm::StringRef key) const {
  return (folder + "/llvmcache-" + key).str();
}

/// Whoever can write there can run code as this user.
bool CodeCache::isPrivate() const {
  fs::file_status status;
  return !fs::status(folder, status) && status.getUser() == geteuid() &&
         (status.permissions() & (fs::group_all | fs::others_all)) == 0;
}

std::optional<std::string> CodeCache::load(llvm::StringRef key) const {
  if (!isPrivate() || !fs::is_regular_file(pathOf(key)))
    return std::nullopt;
  auto entry = llvm::MemoryBuffer::getFile(pathOf(key), false, false, /*IsVolatile=*/true);
  llvm::StringRef bytes = entry ? (*entry)->getBuffer() : "", code = bytes.substr(digestLength);
  return bytes.take_front(digestLength) == digestOf(key, code) ? std::optional(code.str())
                                                               : std::nullopt;
}

void CodeCache::store(llvm::StringRef key, llvm::StringRef code) const {
  int descriptor = -1;
  llvm::SmallString<128> temporary;
  if (fs::create_directories(folder, true, fs::owner_all) || !isPrivate() ||
      fs::createUniqueFile(pathOf("%%%%%%%%%%%%"), descriptor, temporary, fs::OF_None,
                           fs::owner_read | fs::owner_write))
    return;
  llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
  stream << digestOf(key, code) << code;
  stream.close();
  if (stream.has_error() || fs::rename(temporary, pathOf(key)))
    std::ignore = fs::remove(temporary);
  stream.clear_error();
  llvm::pruneCache(folder, {.Interval = std::chrono::minutes(1),
                            .Expiration = tuning::cacheExpiry,
                            .MaxSizeBytes = limit});
}

} // namespace pvjit
