#include "Child.h"

#include "Wire.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/raw_ostream.h"

#include <fmt/format.h>

#include <chrono>
#include <csignal>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

namespace pvjit::oracle {
namespace {

/// Only what the child sends after finishing its work ends with this.
constexpr llvm::StringLiteral endMark = "\npvjit: end of findings";

[[noreturn]] void beChild(llvm::function_ref<ChildReport()> work, int pipe,
                          const Ref &randomState) {
  PyOS_AfterFork_Child();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // The parent's standard output may be for JSON alone.
  dup2(STDERR_FILENO, STDOUT_FILENO);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  // Forking seeds `random` afresh, which would undo a program's own seed.
  if (randomState)
    importModule("random").attribute("setstate")(randomState);
  PyErr_Clear();
  ChildReport findings = work();
  Wire wire;
  wire(findings);
  llvm::raw_fd_ostream(pipe, /*shouldClose=*/true) << wire.bytes << endMark;
  _exit(0);
}

enum class Reading : uint8_t { Finished, TimedOut, Interrupted };

Reading readAll(int pipe, std::optional<double> seconds, std::string &bytes) {
  auto started = std::chrono::steady_clock::now();
  std::vector<char> buffer(size_t(1) << 16);
  while (!llvm::StringRef(bytes).ends_with(endMark)) {
    if (PyErr_CheckSignals() < 0)
      return Reading::Interrupted;
    if (seconds &&
        std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count() >
            *seconds)
      return Reading::TimedOut;
    pollfd waiting{pipe, POLLIN, 0};
    if (poll(&waiting, 1, 50) <= 0)
      continue;
    ssize_t count = read(pipe, buffer.data(), buffer.size());
    if (count == 0)
      break;
    bytes.append(buffer.data(), std::max<ssize_t>(count, 0));
  }
  return Reading::Finished;
}

} // namespace

std::optional<ChildReport> runInChild(llvm::function_ref<ChildReport()> work,
                                      std::optional<double> seconds) {
  Ref randomState =
      Ref::borrow(PyDict_GetItemString(PyImport_GetModuleDict(), "random")).attribute("getstate")();
  PyErr_Clear();
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    PyErr_SetFromErrno(PyExc_OSError);
    return std::nullopt;
  }
  llvm::scope_exit closePipe([&] { close(ends[0]); });
  PyOS_BeforeFork();
  pid_t child = fork();
  if (child == 0)
    beChild(work, ends[1], randomState);
  int forkError = errno;
  PyOS_AfterFork_Parent();
  close(ends[1]);
  if (child < 0) {
    errno = forkError;
    PyErr_SetFromErrno(PyExc_OSError);
    return std::nullopt;
  }

  std::string bytes;
  Reading reading = readAll(ends[0], seconds, bytes);
  kill(child, SIGKILL);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (reading == Reading::Interrupted)
    return std::nullopt;
  ChildReport findings;
  if (llvm::StringRef(bytes).ends_with(endMark))
    Wire(std::move(bytes))(findings);
  else if (reading == Reading::TimedOut)
    findings.failure = fmt::format("was still running after {:.0f} s", seconds.value_or(0));
  else if (WIFSIGNALED(status))
    findings.failure = fmt::format("crashed ({})", strsignal(WTERMSIG(status)));
  else
    findings.failure = fmt::format("ended the process with status {}", WEXITSTATUS(status));
  return findings;
}

} // namespace pvjit::oracle
