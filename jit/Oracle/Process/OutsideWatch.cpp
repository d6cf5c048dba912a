#include "OutsideWatch.h"

#include "pvjit/Runtime/Values/Ref.h"

#include "llvm/Support/MemoryBuffer.h"

#include <fcntl.h>

namespace pvjit::oracle {
namespace {

/// The kernel's count of this process's writes, or "" if it keeps none.
std::string countWrites() {
  auto counts = llvm::MemoryBuffer::getFileAsStream("/proc/self/io");
  return counts ? (*counts)->getBuffer().split("syscw:").second.split('\n').first.str() : "";
}

bool reachesOutside(llvm::StringRef event, PyObject *arguments) {
  if (event == "open" && PyTuple_GET_SIZE(arguments) == 3 &&
      PyLong_Check(PyTuple_GET_ITEM(arguments, 2)))
    return (PyLong_AsLong(PyTuple_GET_ITEM(arguments, 2)) & (O_ACCMODE | O_CREAT | O_TRUNC)) != 0;
  return llvm::is_contained({"os", "socket", "subprocess", "ctypes", "mmap", "fcntl", "sqlite3"},
                            event.split('.').first) &&
         event != "os.listdir" && event != "os.scandir";
}

} // namespace

OutsideWatch::OutsideWatch() : writesAtStart(countWrites()) {
  PySys_AddAuditHook(
      [](const char *event, PyObject *arguments, void *self) {
        static_cast<OutsideWatch *>(self)->hasSeenEvent |= reachesOutside(event, arguments);
        return 0;
      },
      this);
}

bool OutsideWatch::hasSeenAnything() const {
  return hasSeenEvent || writesAtStart.empty() || countWrites() != writesAtStart;
}

} // namespace pvjit::oracle
