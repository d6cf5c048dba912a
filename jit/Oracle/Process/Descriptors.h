// The file descriptors that a forked process shares with the program.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

namespace pvjit::oracle {

class Descriptors {
public:
  /// Lists those that are open. False if it cannot.
  bool list();
  /// Opens each file and folder again, so that reading it does not move the program's position.
  void reopenFiles(bool forWriting);

  /// Whether using it could be noticed outside this process.
  bool isShared(int number) const;
  /// The same for reading it and seeking in it.
  bool isSharedForReading(int number) const;
  /// Where each file that was opened again now stands.
  std::string positions() const;

private:
  struct Inherited {
    int number;
    dev_t device;
    ino_t inode;
    bool isFile;
    int flags;
    off_t position;
    bool isReopened = false;
  };

  const Inherited *find(int number) const;

  std::vector<Inherited> inherited;
};

/// Puts a file in memory in place of a descriptor.
void redirectToMemory(int number);
/// Takes out what has been written to such a file.
std::string takeWritten(int number);

} // namespace pvjit::oracle
