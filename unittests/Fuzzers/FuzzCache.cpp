// The only entries that load are those that the cache itself would have written.
#include "pvjit/Pipeline/CodeCache.h"

#include "llvm/Support/FileSystem.h"

#include <fuzzer/FuzzedDataProvider.h>

#include <filesystem>
#include <fstream>
#include <sstream>

namespace {

struct Folder {
  Folder() {
    llvm::SmallString<128> made;
    if (llvm::sys::fs::createUniqueDirectory("pvjit-fuzz", made))
      std::abort();
    path = made.str();
  }
  Folder(const Folder &) = delete;
  Folder &operator=(const Folder &) = delete;
  ~Folder() { std::ignore = llvm::sys::fs::remove_directories(path); }

  std::string path;
};

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const Folder folder;
  FuzzedDataProvider input(data, size);
  pvjit::CodeCache cache(folder.path + "/code", "fuzzer");
  std::string key = cache.keyOf("module"), code = input.ConsumeRandomLengthString();
  cache.store(key, code);

  std::string path = folder.path + "/code/llvmcache-" + key;
  auto read = [&] { return (std::ostringstream() << std::ifstream(path).rdbuf()).str(); };
  std::string stored = read(), changed = stored;
  auto start = input.ConsumeIntegralInRange<size_t>(0, stored.size());
  auto length = input.ConsumeIntegralInRange<size_t>(0, stored.size());
  changed.replace(start, length, input.ConsumeRemainingBytesAsString());
  std::ofstream(path) << changed;
  std::optional<std::string> loaded = cache.load(key);
  if (changed == stored && loaded != code)
    std::abort();
  // libFuzzer reads digests off comparisons, and so can make a whole entry for other code.
  if (loaded) {
    std::filesystem::remove(path);
    cache.store(key, *loaded);
    if (read() != changed)
      std::abort();
  }
  return 0;
}
