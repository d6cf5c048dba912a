#include "SystemCalls.h"

#include <sys/syscall.h>

namespace pvjit::oracle {

llvm::ArrayRef<int> harmlessCalls() {
  static constexpr int calls[] = {
      // Memory.
      SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_mincore, SYS_msync,
      SYS_mlock, SYS_munlock, SYS_mbind, SYS_get_mempolicy, SYS_set_mempolicy, SYS_membarrier,
      SYS_memfd_create,
      // Threads.
      SYS_futex, SYS_set_robust_list, SYS_set_tid_address, SYS_rseq, SYS_arch_prctl, SYS_prctl,
      SYS_seccomp, SYS_clone, SYS_wait4, SYS_waitid, SYS_exit, SYS_exit_group, SYS_restart_syscall,
      SYS_sched_yield, SYS_sched_getaffinity, SYS_sched_getparam, SYS_sched_getscheduler,
      SYS_sched_get_priority_max, SYS_sched_get_priority_min, SYS_getcpu,
      // Signals to itself.
      SYS_rt_sigaction, SYS_rt_sigreturn, SYS_rt_sigpending, SYS_rt_sigtimedwait, SYS_rt_sigsuspend,
      SYS_sigaltstack, SYS_pause, SYS_alarm, SYS_getitimer, SYS_setitimer, SYS_timer_create,
      SYS_timer_settime, SYS_timer_gettime, SYS_timer_delete,
      // Time.
      SYS_clock_gettime, SYS_clock_getres, SYS_clock_nanosleep, SYS_nanosleep, SYS_gettimeofday,
      SYS_time, SYS_times,
      // The process's own settings.
      SYS_getpid, SYS_getppid, SYS_gettid, SYS_getpgrp, SYS_getpgid, SYS_getsid, SYS_getuid,
      SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getresuid, SYS_getresgid, SYS_getgroups,
      SYS_getpriority, SYS_getrlimit, SYS_setrlimit, SYS_getrusage, SYS_sysinfo, SYS_uname,
      SYS_getcwd, SYS_chdir, SYS_fchdir, SYS_umask,
      // Looking at files.
      SYS_stat, SYS_lstat, SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs,
      SYS_access, SYS_faccessat, SYS_faccessat2, SYS_readlink, SYS_readlinkat, SYS_getxattr,
      SYS_lgetxattr, SYS_fgetxattr, SYS_listxattr, SYS_llistxattr, SYS_flistxattr, SYS_fadvise64,
      // Descriptors that lead nowhere yet, and waiting.
      SYS_close, SYS_close_range, SYS_pipe, SYS_pipe2, SYS_eventfd2, SYS_epoll_create1, SYS_socket,
      SYS_socketpair, SYS_getsockname, SYS_getpeername, SYS_getsockopt, SYS_poll, SYS_ppoll,
      SYS_select, SYS_pselect6};
  return calls;
}

llvm::ArrayRef<ExaminedCall> examinedCalls() {
  using enum ExaminedCall::Rule;
  static constexpr ExaminedCall calls[] = {
      {SYS_read, Reads},
      {SYS_readv, Reads},
      {SYS_pread64, Reads},
      {SYS_getdents64, Reads},
      {SYS_lseek, Reads, "nnn"},
      {SYS_write, Writes, "nbn"},
      {SYS_writev, Writes},
      {SYS_pwrite64, Writes, "nbnn"},
      {SYS_ftruncate, Writes, "nn"},
      {SYS_fsync, Writes, "n"},
      {SYS_fdatasync, Writes, "n"},
      {SYS_dup, Uses},
      {SYS_dup2, Uses},
      {SYS_dup3, Uses},
      {SYS_epoll_ctl, Uses},
      {SYS_epoll_wait, Uses},
      {SYS_fcntl, Controls},
      {SYS_ioctl, Controls},
      {SYS_open, Opens, "pn"},
      {SYS_openat, Opens, "-pn"},
      {SYS_kill, Signals},
      {SYS_tgkill, Signals},
      {SYS_getrandom, DrawsEntropy},
      {SYS_mkdir, ChangesFile, "pn"},
      {SYS_mkdirat, ChangesFile, "-pn"},
      {SYS_rmdir, ChangesFile, "p"},
      {SYS_unlink, ChangesFile, "p"},
      {SYS_unlinkat, ChangesFile, "-p"},
      {SYS_rename, ChangesFile, "pp"},
      {SYS_renameat, ChangesFile, "-p-p"},
      {SYS_renameat2, ChangesFile, "-p-pn"},
      {SYS_link, ChangesFile, "pp"},
      {SYS_symlink, ChangesFile, "pp"},
      {SYS_truncate, ChangesFile, "pn"},
      {SYS_chmod, ChangesFile, "pn"},
      {SYS_fchmod, ChangesFile, "nn"},
  };
  return calls;
}

} // namespace pvjit::oracle
