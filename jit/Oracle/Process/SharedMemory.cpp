#include "SharedMemory.h"

#include "Sandbox.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"

#include <map>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace pvjit::oracle {
namespace {

struct Mapping {
  char *start = nullptr;
  size_t size = 0;
  int protection = 0;
  off_t offset = 0;
  ino_t inode = 0;
  std::string path;

  bool replace(int sharing, int file) const {
    return mmap(start, size, protection, sharing | MAP_FIXED | MAP_NORESERVE, file, offset) !=
           MAP_FAILED;
  }
};

/// By the device and inode of what they map.
using Groups = std::map<std::pair<std::string, ino_t>, std::vector<Mapping>>;

Groups sharedMappings(llvm::StringRef listing) {
  Groups groups;
  for (llvm::StringRef line : llvm::split(listing, '\n')) {
    // "start-end permissions offset device inode path"
    llvm::SmallVector<llvm::StringRef, 6> fields;
    line.split(fields, ' ', 5);
    if (fields.size() < 6 || !fields[1].ends_with("s"))
      continue;
    uintptr_t start = 0, end = 0;
    fields[0].split('-').first.getAsInteger(16, start);
    fields[0].split('-').second.getAsInteger(16, end);
    Mapping mapping{.start = reinterpret_cast<char *>(start), // NOLINT(performance-no-int-to-ptr)
                    .size = end - start,
                    .protection = (fields[1][0] == 'r' ? PROT_READ : 0) |
                                  (fields[1][1] == 'w' ? PROT_WRITE : 0) |
                                  (fields[1][2] == 'x' ? PROT_EXEC : 0),
                    .path = fields[5].ltrim().str()};
    fields[2].getAsInteger(16, mapping.offset);
    fields[4].getAsInteger(10, mapping.inode);
    groups[{fields[3].str(), mapping.inode}].push_back(std::move(mapping));
  }
  return groups;
}

/// Even reading a device's memory may do something.
bool isOfDevice(llvm::StringRef path) {
  return path.starts_with("anon_inode:") || path.starts_with("socket:") ||
         (path.starts_with("/dev/") && !path.starts_with("/dev/shm/") &&
          !path.starts_with("/dev/zero"));
}

/// Copies only the pages that get written, which matters for a file that is larger than memory.
bool mapPrivately(const Mapping &mapping) {
  struct stat status{};
  if (stat(mapping.path.c_str(), &status) != 0 || status.st_ino != mapping.inode)
    return false;
  int file = int(trustedCall(SYS_openat, AT_FDCWD, mapping.path.c_str(), O_RDONLY));
  llvm::scope_exit closeFile([&] { close(file); });
  return file >= 0 && mapping.replace(MAP_PRIVATE, file);
}

bool mapCopy(llvm::ArrayRef<Mapping> group) {
  int file = memfd_create("pvjit-copy", 0);
  llvm::scope_exit closeFile([&] { close(file); });
  off_t end = 0;
  for (const Mapping &mapping : group)
    end = std::max(end, mapping.offset + off_t(mapping.size));
  if (trustedCall(SYS_ftruncate, file, end) < 0)
    return false;
  for (const Mapping &mapping : group)
    for (size_t done = 0; done < mapping.size;) {
      long count = trustedCall(SYS_pwrite64, file, mapping.start + done, mapping.size - done,
                               mapping.offset + done);
      // The rest is beyond the end of its file.
      if (count == -EFAULT)
        break;
      if (count <= 0)
        return false;
      done += count;
    }
  return llvm::all_of(group, [&](const Mapping &each) { return each.replace(MAP_SHARED, file); });
}

bool unshare(llvm::ArrayRef<Mapping> group) {
  if (llvm::none_of(group, [](const Mapping &each) { return (each.protection & PROT_WRITE) != 0; }))
    return true;
  if (isOfDevice(group.front().path))
    return llvm::all_of(
        group, [](const Mapping &each) { return mprotect(each.start, each.size, PROT_NONE) == 0; });
  return (group.size() == 1 && mapPrivately(group.front())) || mapCopy(group);
}

} // namespace

bool unshareMemory() {
  auto listing = llvm::MemoryBuffer::getFileAsStream("/proc/self/maps");
  return listing && llvm::all_of(sharedMappings((*listing)->getBuffer()),
                                 [](const auto &group) { return unshare(group.second); });
}

} // namespace pvjit::oracle
