#include "pvjit/Pipeline/CodeCache.h"

#include <gtest/gtest.h>

#include <filesystem>

#include <unistd.h>

namespace pvjit {
namespace {

namespace fs = std::filesystem;

class CodeCacheTest : public testing::Test {
protected:
  void TearDown() override { fs::remove_all(folder); }

  fs::path folder = fs::path(testing::TempDir()) / ("pvjit-cache-" + std::to_string(getpid()));
};

TEST_F(CodeCacheTest, AnEntryIsFoundOnlyForItsModuleAndEnvironment) {
  CodeCache cache(folder, "one machine"), other(folder, "another machine");
  cache.store(cache.keyOf("module"), "code");
  EXPECT_EQ(cache.load(cache.keyOf("module")), "code");
  EXPECT_EQ(cache.load(cache.keyOf("edited module")), std::nullopt);
  EXPECT_EQ(other.load(other.keyOf("module")), std::nullopt);
}

TEST_F(CodeCacheTest, PruningKeepsItWithinItsLimit) {
  constexpr uint64_t limit = 10'000;
  CodeCache cache(folder, "", limit);
  for (int entry = 0; entry < 30; ++entry) {
    // As if the last pruning were long ago.
    fs::remove(folder / "llvmcache.timestamp");
    cache.store(cache.keyOf(std::to_string(entry)), std::string(1000, 'x'));
  }
  uint64_t total = 0;
  for (const fs::directory_entry &file : fs::directory_iterator(folder))
    total += file.file_size();
  EXPECT_LE(total, limit);
  EXPECT_GT(total, limit / 2);
}

} // namespace
} // namespace pvjit
