#include "Child.h"

#include "Oracle/OracleTuning.h"
#include "Sandbox.h"

#include "pvjit/Runtime/Values/Ref.h"

#include "llvm/Support/MemoryBuffer.h"

#include <fmt/format.h>

#include <chrono>
#include <csignal>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

namespace pvjit::oracle {
namespace {

struct Header {
  Ending::Kind kind;
  size_t size;
};

/// In a child, the pipe to its parent.
int toParent = -1;

[[noreturn]] void report(Ending::Kind kind, llvm::StringRef text) {
  Header header{kind, text.size()};
  for (llvm::StringRef rest : {{reinterpret_cast<const char *>(&header), sizeof header}, text})
    while (!rest.empty()) {
      long sent = trustedCall(SYS_write, toParent, rest.data(), rest.size());
      if (sent < 0 && sent != -EINTR)
        _exit(1);
      rest = rest.drop_front(std::max(sent, 0L));
    }
  _exit(0);
}

class Child {
public:
  explicit Child(llvm::function_ref<std::string()> work) {
    std::array<int, 2> ends = {-1, -1};
    id = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
    if (id == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      close(ends[0]);
      // Clear of the standard streams, which the program may have closed and the child replaces.
      toParent = int(trustedCall(SYS_fcntl, ends[1], F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
      close(ends[1]);
      report(Ending::Reported, work());
    }
    startError = id < 0 ? errno : 0;
    close(ends[1]);
    pipe = ends[0];
  }
  Child(const Child &) = delete;
  Child &operator=(const Child &) = delete;
  ~Child() { close(pipe); }

  /// Reads what comes within a tick. False once there will be no more.
  bool listen() {
    pollfd waiting{pipe, POLLIN, 0};
    if (id < 0 || poll(&waiting, 1, tuning::childTickMilliseconds) <= 0)
      return id >= 0;
    size_t had = bytes.size();
    bytes.resize(had + (size_t(1) << 16));
    ssize_t count = read(pipe, bytes.data() + had, bytes.size() - had);
    bytes.resize(had + std::max<ssize_t>(count, 0));
    return count != 0 && !header();
  }

  /// `cause` says why it is being given up on, if it is.
  Ending finish(std::optional<Ending> cause = {}) {
    if (id < 0)
      return {Ending::NotStarted, fmt::format("could not be started ({})", strerror(startError))};
    if (!header())
      trustedCall(SYS_kill, id, SIGKILL);
    int status = 0;
    while (waitpid(id, &status, 0) < 0 && errno == EINTR) {
    }
    if (cause)
      return *cause;
    if (std::optional<Header> whole = header())
      return {whole->kind, std::move(bytes.erase(0, sizeof(Header)))};
    // The sandbox cannot name a call that is made in a handler which blocks all signals.
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS)
      return {Ending::Stopped, "tried to reach outside its process"};
    return {Ending::Died,
            WIFSIGNALED(status)
                ? fmt::format("crashed ({})", strsignal(WTERMSIG(status)))
                : fmt::format("ended the process with status {}", WEXITSTATUS(status))};
  }

  double cpuSeconds() const {
    clockid_t clock = 0;
    timespec used{};
    if (clock_getcpuclockid(id, &clock) == 0)
      clock_gettime(clock, &used);
    return double(used.tv_sec) + (double(used.tv_nsec) / 1e9);
  }

  bool isAsleep() const {
    auto status = llvm::MemoryBuffer::getFileAsStream(fmt::format("/proc/{}/stat", id));
    return status && (*status)->getBuffer().rsplit(") ").second.starts_with("S");
  }

private:
  /// Nothing until the whole report is there.
  std::optional<Header> header() const {
    Header header{};
    if (bytes.copy(reinterpret_cast<char *>(&header), sizeof header) < sizeof header ||
        bytes.size() < sizeof header + header.size)
      return std::nullopt;
    return header;
  }

  pid_t id = -1;
  int pipe = -1;
  int startError = 0;
  std::string bytes;
};

/// Tells a child that waits, even by polling, from one that works or is kept from a core.
class IdleMeter {
public:
  bool hasLongBeenIdle(const Child &child) {
    double now = child.cpuSeconds();
    bool isIdle = now - std::exchange(used, now) < tuning::idleSecondsPerTick && child.isAsleep();
    ticks = isIdle ? ticks + 1 : std::max(ticks - tuning::idleTicksPerBusyTick, 0);
    return ticks * tuning::childTickMilliseconds >= tuning::idleSeconds * 1000;
  }

private:
  double used = 0;
  int ticks = 0;
};

} // namespace

Ending forkProgram(llvm::function_ref<std::string()> work) {
  PyOS_BeforeFork();
  Child child(work);
  PyOS_AfterFork_Parent();
  for (bool isRunning = true; isRunning;) {
    if (PyErr_CheckSignals() < 0)
      return child.finish(Ending{Ending::Interrupted});
    PyThreadState *thread = PyEval_SaveThread();
    isRunning = child.listen();
    PyEval_RestoreThread(thread);
  }
  return child.finish();
}

Ending forkAsItIs(llvm::function_ref<std::string()> work, Patience patience) {
  using Clock = std::chrono::steady_clock;
  Child child(work);
  IdleMeter meter;
  for (Clock::time_point started = Clock::now(), sampled = started; child.listen();) {
    if (Clock::now() - sampled < std::chrono::milliseconds(tuning::childTickMilliseconds))
      continue;
    sampled = Clock::now();
    double elapsed = std::chrono::duration<double>(sampled - started).count();
    bool isIdle = meter.hasLongBeenIdle(child);
    if (isIdle && patience.endsIfIdle)
      return child.finish(Ending{
          Ending::TimedOut, fmt::format("waited for {} s, perhaps for another thread or process",
                                        tuning::idleSeconds)});
    if (patience.seconds && elapsed > *patience.seconds &&
        (isIdle || child.cpuSeconds() > *patience.seconds))
      return child.finish(
          Ending{Ending::TimedOut, fmt::format("was still running after {:.0f} s", elapsed)});
  }
  return child.finish();
}

void stopChild(llvm::StringRef why) { report(Ending::Stopped, why); }

} // namespace pvjit::oracle
