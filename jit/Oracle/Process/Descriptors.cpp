#include "Descriptors.h"

#include "Sandbox.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace pvjit::oracle {

bool Descriptors::list() {
  std::error_code error;
  std::vector<int> numbers;
  for (llvm::sys::fs::directory_iterator entry("/proc/self/fd", error), end; !error && entry != end;
       entry.increment(error))
    llvm::sys::path::filename(entry->path()).getAsInteger(10, numbers.emplace_back());
  llvm::sort(numbers);
  for (int number : numbers)
    if (struct stat status{};
        number != STDOUT_FILENO && number != STDERR_FILENO && fstat(number, &status) == 0) {
      bool isFile = S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
      inherited.push_back({number, status.st_dev, status.st_ino, isFile, fcntl(number, F_GETFL),
                           isFile ? lseek(number, 0, SEEK_CUR) : 0});
    }
  return !error;
}

void Descriptors::reopenFiles(bool forWriting) {
  for (Inherited &each : inherited) {
    if (!each.isFile || !find(each.number))
      continue;
    std::string path = fmt::format("/proc/self/fd/{}", each.number);
    long copy = trustedCall(SYS_openat, AT_FDCWD, path.c_str(),
                            forWriting ? each.flags & (O_ACCMODE | O_APPEND) : O_RDONLY);
    if (copy < 0)
      continue;
    trustedCall(SYS_lseek, copy, each.position, SEEK_SET);
    each.isReopened = trustedCall(SYS_dup3, copy, each.number, O_CLOEXEC) >= 0;
    close(int(copy));
  }
}

/// Null also if the number has since been given to something else.
const Descriptors::Inherited *Descriptors::find(int number) const {
  auto found =
      llvm::partition_point(inherited, [&](const Inherited &each) { return each.number < number; });
  struct stat status{};
  return found != inherited.end() && found->number == number && fstat(number, &status) == 0 &&
                 status.st_dev == found->device && status.st_ino == found->inode
             ? &*found
             : nullptr;
}

bool Descriptors::isShared(int number) const {
  const Inherited *found = find(number);
  return found && !(found->isReopened && (found->flags & O_ACCMODE) == O_RDONLY);
}

bool Descriptors::isSharedForReading(int number) const {
  const Inherited *found = find(number);
  return found && !found->isReopened;
}

std::string Descriptors::positions() const {
  std::string text;
  // Where a file for appending ends depends on the runs before this one.
  for (const Inherited &each : inherited)
    if (each.isReopened && (each.flags & O_APPEND) == 0)
      text +=
          fmt::format("{} at {}; ", each.number,
                      find(each.number) ? trustedCall(SYS_lseek, each.number, 0, SEEK_CUR) : -1);
  return text;
}

void redirectToMemory(int number) {
  int file = memfd_create("pvjit-output", 0);
  if (file == number)
    return;
  trustedCall(SYS_dup3, file, number, 0);
  close(file);
}

std::string takeWritten(int number) {
  struct stat status{};
  std::string text(fstat(number, &status) == 0 ? status.st_size : 0, '\0');
  text.resize(std::max(trustedCall(SYS_pread64, number, text.data(), text.size(), 0), 0L));
  trustedCall(SYS_ftruncate, number, 0);
  trustedCall(SYS_lseek, number, 0, SEEK_SET);
  return text;
}

} // namespace pvjit::oracle
