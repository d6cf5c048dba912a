#include "pvjit/Pipeline/ControlGroup.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

namespace pvjit {
namespace {

/// The first version writes "no limit" as a number near the largest.
constexpr uint64_t noMemoryLimit = uint64_t(1) << 62;

std::string contentsOf(const llvm::Twine &path) {
  auto file = llvm::MemoryBuffer::getFileAsStream(path);
  return file ? (*file)->getBuffer().str() : "";
}

/// Nothing for "max" or -1, which mean no limit.
std::optional<uint64_t> numberIn(llvm::StringRef text) {
  uint64_t number = 0;
  return text.trim().getAsInteger(10, number) ? std::nullopt : std::optional(number);
}

uint64_t statistic(llvm::StringRef table, llvm::StringRef name) {
  for (llvm::StringRef line : llvm::split(table, '\n'))
    if (auto [key, value] = line.split(' '); key == name)
      return numberIn(value).value_or(0);
  return 0;
}

bool lists(llvm::StringRef names, llvm::StringRef name) {
  return llvm::is_contained(llvm::split(names, ','), name);
}

} // namespace

ControlGroup::ControlGroup(llvm::StringRef controller, llvm::StringRef root) {
  std::string groups = contentsOf(root + "/proc/self/cgroup");
  llvm::StringRef group;
  // Each line is ID:CONTROLLERS:PATH, with no controllers for the unified hierarchy.
  for (llvm::StringRef line : llvm::split(groups, '\n')) {
    auto [controllers, path] = line.split(':').second.split(':');
    if (lists(controllers, controller) || (isUnified && line.starts_with("0::"))) {
      group = path;
      isUnified = controllers.empty();
    }
  }
  std::string mounts = contentsOf(root + "/proc/self/mountinfo");
  // Each line is ID PARENT DEVICE GROUP FOLDER ... - TYPE SOURCE OPTIONS.
  for (llvm::StringRef line : llvm::split(mounts, '\n')) {
    auto [front, back] = line.split(" - ");
    auto place = llvm::to_vector(llvm::split(front, ' ')),
         kind = llvm::to_vector(llvm::split(back, ' '));
    if (place.size() < 5 || kind.size() < 3 ||
        !(isUnified ? kind[0] == "cgroup2" : kind[0] == "cgroup" && lists(kind[2], controller)))
      continue;
    // A container may have only its own part of the hierarchy mounted.
    llvm::StringRef inside = group;
    if (!inside.consume_front(place[3].rtrim('/')) || !(inside.empty() || inside.starts_with("/")))
      continue;
    for (; inside.size() > 1; inside = llvm::sys::path::parent_path(inside))
      folders.push_back((root + place[4] + inside).str());
    folders.push_back((root + place[4]).str());
    return;
  }
}

std::optional<unsigned> ControlGroup::cores() const {
  std::optional<unsigned> fewest;
  for (const std::string &folder : folders) {
    std::string both = isUnified ? contentsOf(folder + "/cpu.max")
                                 : contentsOf(folder + "/cpu.cfs_quota_us") + " " +
                                       contentsOf(folder + "/cpu.cfs_period_us");
    auto [first, second] = llvm::StringRef(both).split(' ');
    uint64_t quota = numberIn(first).value_or(0), period = numberIn(second).value_or(0);
    if (quota != 0 && period != 0)
      fewest = std::min<uint64_t>(fewest.value_or(UINT_MAX), llvm::divideCeil(quota, period));
  }
  return fewest;
}

std::optional<uint64_t> ControlGroup::bytesLeft() const {
  std::optional<uint64_t> least;
  for (const std::string &folder : folders) {
    auto read = [&](const char *unified, const char *older) {
      return numberIn(contentsOf(folder + "/memory." + (isUnified ? unified : older)));
    };
    uint64_t limit = read("max", "limit_in_bytes").value_or(noMemoryLimit);
    if (limit >= noMemoryLimit)
      continue;
    std::string table = contentsOf(folder + "/memory.stat"), prefix = isUnified ? "" : "total_";
    uint64_t room = limit + statistic(table, prefix + "active_file") +
                    statistic(table, prefix + "inactive_file");
    least = std::min(least.value_or(limit),
                     room - std::min(room, read("current", "usage_in_bytes").value_or(0)));
  }
  return least;
}

} // namespace pvjit
