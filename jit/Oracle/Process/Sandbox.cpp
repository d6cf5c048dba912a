#include "Sandbox.h"

#include "Child.h"
#include "SystemCalls.h"

#include "pvjit/Pipeline/CodeCache.h"

#include "llvm/ADT/STLExtras.h"

#include <fmt/format.h>

#include <atomic>
#include <csignal>
#include <mutex>

#include <fcntl.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

namespace pvjit::oracle {
namespace {

/// Only a forked process has one.
struct Sandbox {
  const Descriptors &descriptors;
  std::string cacheFolder = CodeCache::defaultFolder();
  /// As a call's sixth argument, it tells the filter that the handler has examined the call.
  uint64_t key = 0;
  bool isTight = false;
  bool mayChangeFiles = false;
  std::atomic<bool> hasDrawnEntropy = false;
  std::mutex logging;
  std::vector<std::string> fileChanges;
};
Sandbox *sandbox = nullptr;

enum class Harm : uint8_t { None, ChangesFile, Other };

const char *textAt(long address) {
  return reinterpret_cast<const char *>(address); // NOLINT(performance-no-int-to-ptr)
}

/// The numbers are those of Linux's list of devices.
bool isDevice(const struct stat &status, std::initializer_list<unsigned> minors) {
  return S_ISCHR(status.st_mode) && major(status.st_rdev) == 1 &&
         llvm::is_contained(minors, minor(status.st_rdev));
}
bool isNullOrZero(const struct stat &status) { return isDevice(status, {3, 5}); }
bool isRandom(const struct stat &status) { return isDevice(status, {8, 9}); }

Harm harmOfOpening(int folder, const char *path, long flags) {
  struct stat status{};
  bool exists = fstatat(folder, path, &status, 0) == 0;
  bool writes = (flags & O_ACCMODE) != O_RDONLY || (flags & (O_CREAT | O_TRUNC)) != 0;
  if (!exists || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
    return writes ? Harm::ChangesFile : Harm::None;
  sandbox->hasDrawnEntropy = sandbox->hasDrawnEntropy || isRandom(status);
  // Reading a terminal or a named pipe takes what was meant for another reader.
  return isNullOrZero(status) || (isRandom(status) && !writes) ? Harm::None : Harm::Other;
}

Harm harmOfWriting(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0 || isNullOrZero(status))
    return Harm::None;
  bool isShared = sandbox->descriptors.isShared(descriptor);
  // A file with no name, such as the captured output, is the process's own.
  if (S_ISREG(status.st_mode) && (isShared || status.st_nlink > 0))
    return sandbox->descriptors.isSharedForReading(descriptor) ? Harm::Other : Harm::ChangesFile;
  return isShared ? Harm::Other : Harm::None;
}

Harm harmOfReading(const ExaminedCall &call, int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0 || isNullOrZero(status))
    return Harm::None;
  // Seeking fails for a pipe or a terminal, and that is how Python asks whether it is one.
  if (sandbox->descriptors.isSharedForReading(descriptor))
    return call.number == SYS_lseek && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))
               ? Harm::None
               : Harm::Other;
  bool movesWrites = call.number == SYS_lseek && sandbox->mayChangeFiles &&
                     (trustedCall(SYS_fcntl, descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
  return movesWrites ? harmOfWriting(descriptor) : Harm::None;
}

bool isHarmlessControl(long number, int descriptor, unsigned command) {
  auto isAnyOf = [&](std::initializer_list<unsigned> all) {
    return llvm::is_contained(all, command);
  };
  bool isOwn = !sandbox->descriptors.isShared(descriptor);
  if (number == SYS_fcntl)
    return isAnyOf({F_GETFD, F_SETFD, F_GETFL}) ||
           (isOwn && isAnyOf({F_SETFL, F_DUPFD, F_DUPFD_CLOEXEC}));
  // TCGETS2, whose header clashes with glibc's. `isatty` uses it from glibc 2.42.
  constexpr unsigned getTerminal = 0x802C542A;
  return isAnyOf({TCGETS, getTerminal, TIOCGWINSZ, FIONREAD, FIOCLEX, FIONCLEX}) ||
         (isOwn && command == FIONBIO);
}

Harm harmOf(const ExaminedCall &call, const SystemArguments &arguments) {
  int first = int(arguments[0]);
  auto unless = [](bool isHarmless) { return isHarmless ? Harm::None : Harm::Other; };
  switch (call.rule) {
  case ExaminedCall::Reads:
    return harmOfReading(call, first);
  case ExaminedCall::Writes:
    return harmOfWriting(first);
  case ExaminedCall::Uses:
    return unless(!sandbox->descriptors.isShared(first));
  case ExaminedCall::Controls:
    return unless(isHarmlessControl(call.number, first, unsigned(arguments[1])));
  case ExaminedCall::Opens:
    return call.number == SYS_open ? harmOfOpening(AT_FDCWD, textAt(arguments[0]), arguments[1])
                                   : harmOfOpening(first, textAt(arguments[1]), arguments[2]);
  case ExaminedCall::Signals:
    return unless(first == getpid());
  case ExaminedCall::DrawsEntropy:
    sandbox->hasDrawnEntropy = true;
    return Harm::None;
  case ExaminedCall::ChangesFile:
    break;
  }
  return Harm::ChangesFile;
}

std::string nameOf(int number) {
  std::unique_ptr<char, decltype(&free)> name(
      seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number), free);
  return name ? name.get() : std::to_string(number);
}

void log(const ExaminedCall &call, const SystemArguments &arguments) {
  std::string entry = nameOf(call.number);
  for (auto [index, letter] : llvm::enumerate(llvm::StringRef(call.arguments))) {
    if (letter == 'n')
      entry += fmt::format(" {}", arguments[index]);
    else if (letter == 'p')
      entry += fmt::format(" {}", textAt(arguments[index]));
    else if (letter == 'b')
      entry.append(" ").append(textAt(arguments[index]), arguments[index + 1]);
  }
  std::scoped_lock lock(sandbox->logging);
  sandbox->fileChanges.push_back(std::move(entry));
}

/// The path that a call names, or what its descriptor leads to.
std::string subjectOf(const ExaminedCall &call, const SystemArguments &arguments) {
  if (size_t index = llvm::StringRef(call.arguments).find('p'); index != llvm::StringRef::npos)
    return textAt(arguments[index]);
  if (call.rule == ExaminedCall::Signals)
    return fmt::format("process {}", int(arguments[0]));
  std::string path(PATH_MAX, '\0');
  path.resize(std::max<ssize_t>(
      readlink(fmt::format("/proc/self/fd/{}", int(arguments[0])).c_str(), path.data(), PATH_MAX),
      0));
  return path;
}

long answer(int number, const SystemArguments &arguments) {
  const ExaminedCall *call =
      llvm::find_if(examinedCalls(), [&](const ExaminedCall &c) { return c.number == number; });
  bool isKnown = call != examinedCalls().end();
  // This is the first step in storing code, which then is only not cached.
  if (number == SYS_mkdir && sandbox->cacheFolder == textAt(arguments[0]))
    return -EROFS;
  Harm harm = isKnown ? harmOf(*call, arguments) : Harm::Other;
  if (harm == Harm::ChangesFile && sandbox->mayChangeFiles && *call->arguments != '\0') {
    log(*call, arguments);
    harm = Harm::None;
  }
  if (harm == Harm::None)
    return trustedCall(number, arguments);
  if (!sandbox->isTight)
    return -EPERM;
  if (llvm::is_contained({SYS_clone, SYS_fork, SYS_vfork, SYS_execve}, number))
    stopChild("tried to start a process");
  stopChild(fmt::format("tried to reach outside its process, with {}({})", nameOf(number),
                        isKnown ? subjectOf(*call, arguments) : ""));
}

/// Does what `rt_sigprocmask` does, except that SIGSYS stays open: the kernel would end the whole
/// process at the first call that a thread which blocks it needs examined.
long changeMask(uint64_t &mask, const SystemArguments &arguments) {
  // NOLINTBEGIN(performance-no-int-to-ptr)
  const auto *given = reinterpret_cast<const uint64_t *>(arguments[1]);
  auto *earlier = reinterpret_cast<uint64_t *>(arguments[2]);
  // NOLINTEND(performance-no-int-to-ptr)
  int how = int(arguments[0]);
  if (given && !llvm::is_contained({SIG_BLOCK, SIG_UNBLOCK, SIG_SETMASK}, how))
    return -EINVAL;
  uint64_t was = mask;
  if (given)
    mask = how == SIG_BLOCK ? mask | *given : how == SIG_UNBLOCK ? mask & ~*given : *given;
  mask &= ~(uint64_t(1) << (SIGSYS - 1));
  if (earlier)
    *earlier = was;
  return 0;
}

void handleCall(int /*signal*/, siginfo_t *information, void *interrupted) {
  int earlierError = errno;
  auto &context = *static_cast<ucontext_t *>(interrupted);
  greg_t *registers = context.uc_mcontext.gregs;
  SystemArguments arguments = {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                               registers[REG_R10], registers[REG_R8]};
  registers[REG_RAX] = information->si_syscall == SYS_rt_sigprocmask
                           ? changeMask(context.uc_sigmask.__val[0], arguments)
                           : answer(information->si_syscall, arguments);
  errno = earlierError;
}

class Filter {
public:
  explicit Filter(uint32_t otherwise) : rules(seccomp_init(otherwise), seccomp_release) {
    // Some kernels would otherwise turn off speculative stores, which slows the timed runs.
    seccomp_attr_set(rules.get(), SCMP_FLTATR_CTL_SSB, 1);
    seccomp_attr_set(rules.get(), SCMP_FLTATR_API_SYSRAWRC, 1);
  }

  void add(uint32_t action, int call, std::initializer_list<scmp_arg_cmp> conditions = {}) {
    if (error == 0)
      error =
          -seccomp_rule_add_array(rules.get(), action, call, conditions.size(), conditions.begin());
  }
  /// Returns an errno, or 0.
  int load() { return error != 0 ? error : -seccomp_load(rules.get()); }

private:
  std::unique_ptr<void, decltype(&seccomp_release)> rules;
  int error = 0;
};

} // namespace

std::string enterSandbox(const Descriptors &descriptors) {
  sandbox = new Sandbox{descriptors};
  if (getrandom(&sandbox->key, sizeof sandbox->key, 0) < 0)
    return strerror(errno);
  struct sigaction action{};
  action.sa_sigaction = handleCall;
  action.sa_flags = SA_SIGINFO | SA_NODEFER;
  sigaction(SIGSYS, &action, nullptr);
  sigaddset(&action.sa_mask, SIGSYS);
  pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, nullptr);

  Filter filter(SCMP_ACT_TRAP);
  for (int call : harmlessCalls())
    filter.add(SCMP_ACT_ALLOW, call);
  for (const ExaminedCall &call : examinedCalls())
    filter.add(SCMP_ACT_ALLOW, call.number, {{5, SCMP_CMP_EQ, sandbox->key}});
  for (int aboutItself : {SYS_sched_setaffinity, SYS_prlimit64})
    filter.add(SCMP_ACT_ALLOW, aboutItself, {{0, SCMP_CMP_EQ, 0}});
  // A filter cannot read its flags. glibc then uses `clone`.
  constexpr int clone3 = 435; // The headers of glibc 2.28 have no name for it.
  filter.add(SCMP_ACT_ERRNO(ENOSYS), clone3);
  int error = filter.load();
  return error == 0 ? "" : strerror(error);
}

bool tightenSandbox(bool mayChangeFiles) {
  Filter filter(SCMP_ACT_ALLOW);
  filter.add(SCMP_ACT_TRAP, SYS_clone, {{0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, 0}});
  filter.add(SCMP_ACT_TRAP, SYS_mmap,
             {{2, SCMP_CMP_MASKED_EQ, PROT_WRITE, PROT_WRITE},
              {3, SCMP_CMP_MASKED_EQ, MAP_SHARED | MAP_ANONYMOUS, MAP_SHARED}});
  sandbox->isTight = true;
  sandbox->mayChangeFiles = mayChangeFiles;
  sandbox->hasDrawnEntropy = false;
  return filter.load() == 0;
}

std::vector<std::string> takeFileChanges() {
  if (!sandbox)
    return {};
  std::scoped_lock lock(sandbox->logging);
  return std::exchange(sandbox->fileChanges, {});
}

bool hasDrawnEntropy() { return sandbox && sandbox->hasDrawnEntropy; }

long trustedCall(long number, const SystemArguments &arguments) {
  static const uint64_t noKey = 0;
  // Not `syscall`, which would leave the key in its register for the next call to find.
  asm volatile("mov %[fourth], %%r10; mov %[fifth], %%r8; mov (%[key]), %%r9;"
               "syscall; xor %%r9d, %%r9d"
               : "+a"(number)
               : "D"(arguments[0]), "S"(arguments[1]),
                 "d"(arguments[2]), [fourth] "r"(arguments[3]), [fifth] "r"(arguments[4]),
                 [key] "r"(sandbox ? &sandbox->key : &noKey)
               : "rcx", "r8", "r9", "r10", "r11", "cc", "memory");
  return number;
}

} // namespace pvjit::oracle
