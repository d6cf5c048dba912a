#include "pvjit/Pipeline/ControlGroup.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include <unistd.h>

namespace pvjit {
namespace {

namespace fs = std::filesystem;

class ControlGroupTest : public testing::Test {
protected:
  void TearDown() override { fs::remove_all(root); }

  void write(const std::string &path, const std::string &text) const {
    fs::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text << '\n';
  }

  void mountUnified(const std::string &group, const std::string &mounted) const {
    write("proc/self/cgroup", "0::" + group);
    write("proc/self/mountinfo", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 22 0:26 " + mounted +
                                     " /groups rw shared:4 - cgroup2 cgroup2 rw");
  }

  ControlGroup group(const char *controller) const {
    return ControlGroup(controller, root.string());
  }

  fs::path root = fs::path(testing::TempDir()) / ("pvjit-groups-" + std::to_string(getpid()));
};

TEST_F(ControlGroupTest, WithoutFilesThereAreNoLimits) {
  EXPECT_EQ(group("cpu").cores(), std::nullopt);
  EXPECT_EQ(group("memory").bytesLeft(), std::nullopt);
}

TEST_F(ControlGroupTest, TheSmallestQuotaOfAnyAncestorHoldsRoundedUp) {
  mountUnified("/pods/one", "/");
  write("groups/pods/one/cpu.max", "max 100000");
  EXPECT_EQ(group("cpu").cores(), std::nullopt);
  write("groups/pods/cpu.max", "250000 100000");
  EXPECT_EQ(group("cpu").cores(), 3U);
  write("groups/pods/one/cpu.max", "5000 100000");
  EXPECT_EQ(group("cpu").cores(), 1U);
}

TEST_F(ControlGroupTest, AContainerHasOnlyItsOwnPartMounted) {
  write("groups/cpu.max", "200000 100000");
  mountUnified("/pods/one", "/pods/one");
  EXPECT_EQ(group("cpu").cores(), 2U);
  mountUnified("/", "/");
  EXPECT_EQ(group("cpu").cores(), 2U);
  mountUnified("/pods/one-more", "/pods/one");
  EXPECT_EQ(group("cpu").cores(), std::nullopt);
}

TEST_F(ControlGroupTest, TheFirstVersionWinsWhereItHasTheController) {
  write("proc/self/cgroup", "4:memory:/job\n3:cpuset:/\n2:cpu,cpuacct:/job\n0::/");
  write("proc/self/mountinfo", "30 22 0:26 / /unified rw - cgroup2 cgroup2 rw\n"
                               "31 22 0:27 / /sets rw - cgroup cgroup rw,cpuset\n"
                               "32 22 0:28 / /cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                               "33 22 0:29 / /memory rw - cgroup cgroup rw,memory");
  write("cpu/job/cpu.cfs_period_us", "100000");
  write("cpu/job/cpu.cfs_quota_us", "-1");
  write("memory/job/memory.limit_in_bytes", "9223372036854771712");
  EXPECT_EQ(group("cpu").cores(), std::nullopt);
  EXPECT_EQ(group("memory").bytesLeft(), std::nullopt);
  write("cpu/job/cpu.cfs_quota_us", "400000");
  write("memory/job/memory.limit_in_bytes", "1000");
  write("memory/job/memory.usage_in_bytes", "900");
  write("memory/job/memory.stat", "inactive_file 7\ntotal_inactive_file 50");
  EXPECT_EQ(group("cpu").cores(), 4U);
  EXPECT_EQ(group("memory").bytesLeft(), 150U);
}

TEST_F(ControlGroupTest, CachedFilesCountAsFreeMemory) {
  mountUnified("/job", "/");
  write("groups/job/memory.max", "1000");
  write("groups/job/memory.current", "1100");
  EXPECT_EQ(group("memory").bytesLeft(), 0U);
  write("groups/job/memory.stat", "anon 600\ninactive_file 300\nactive_file 200");
  EXPECT_EQ(group("memory").bytesLeft(), 400U);
}

} // namespace
} // namespace pvjit
