#include "cli/confinement.h"

#include "base/stderr_queue.h"
#include "kernel/kernel_btf.h"
#include "probes/relay.h"
#include "process/procfs.h"
#include "system/privileges.h"
#include "system/sandbox.h"
#include "system/sudo.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define WHOLE UINT32_MAX
#define NEW_NAMESPACES                                                                             \
    (CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID |  \
     CLONE_NEWNET)

static const char usual_calls[] =
    /* Memory, threads and time. */
    "brk mmap mremap munmap mprotect madvise membarrier futex rseq set_robust_list "
    "set_tid_address sched_yield sched_getaffinity getcpu prctl exit exit_group wait4 waitid "
    "clock_gettime clock_getres gettimeofday time clock_nanosleep nanosleep restart_syscall "
    "rt_sigaction rt_sigprocmask rt_sigreturn rt_sigtimedwait sigaltstack "
    /* Facts about itself. */
    "getpid getppid gettid getuid geteuid getgid getegid getgroups capget getrusage getrlimit "
    "setrlimit getcwd uname sysinfo getrandom "
    /* Descriptors. */
    "read readv pread64 write writev pwrite64 lseek close fcntl dup dup2 dup3 pipe pipe2 poll "
    "ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 eventfd2 "
    "signalfd4 timerfd_create timerfd_settime memfd_create pidfd_open close_range "
    /* Reading files. */
    "open openat openat2 stat lstat fstat newfstatat statx statfs fstatfs access faccessat "
    "faccessat2 readlink readlinkat getdents64 "
    /* Sockets. */
    "socketpair connect sendto sendmsg sendmmsg recvfrom recvmsg recvmmsg getsockopt setsockopt "
    "getsockname getpeername shutdown "
    "bpf perf_event_open"
#ifdef __SANITIZE_ADDRESS__
    " getdents ptrace" /* with which the leak checker finds and stops threads */
#endif
    ;

static const char writing_calls[] =
    "mkdir mkdirat linkat rename renameat renameat2 unlink unlinkat fchown fsync flock";

/* The relay's, and the one that sets the time-out of a session. */
static const char session_calls[] = "timer_create timer_settime pidfd_getfd";

static bool opens_sessions(const struct capture_options *options)
{
    return !options->is_passive && options->events & PROBED_EVENTS;
}

/* Uprobes need it, and so do perf events at the levels that Debian and Ubuntu add. */
static bool needs_admin(const struct capture_options *options, uint64_t lesser)
{
    SCOPED_BUFFER(level);
    return options->events & PROBED_EVENTS || (privileges_held() & lesser) != lesser ||
           !procfs_read(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", &level) ||
           strtol(buffer_text(&level), NULL, 10) > 2;
}

static uint64_t capabilities_for(const struct capture_options *options, struct needs needs)
{
    uint64_t kept = CAPABILITY(BPF) | CAPABILITY(PERFMON) | CAPABILITY(CHECKPOINT_RESTORE);
    if (needs_admin(options, kept))
        kept = privileges_held() & CAPABILITY(SYS_ADMIN) ? CAPABILITY(SYS_ADMIN) : kept;
    kept = needs.lacks_bpf ? kept & (CAPABILITY(CHECKPOINT_RESTORE) | CAPABILITY(SYS_ADMIN)) : kept;
    kept |= CAPABILITY(SYS_PTRACE) | CAPABILITY(DAC_READ_SEARCH) | CAPABILITY(IPC_LOCK);
    if (needs.writes_files || opens_sessions(options) ||
        !(privileges_held() & CAPABILITY(DAC_READ_SEARCH)))
        kept |= CAPABILITY(DAC_OVERRIDE);
    if (needs.writes_files && sudo_user())
        kept |= CAPABILITY(CHOWN) | CAPABILITY(FOWNER);
    if (options->scope.command_pid)
        kept |= CAPABILITY(KILL);
    return needs.listens_on_low_port ? kept | CAPABILITY(NET_BIND_SERVICE) : kept;
}

static void allow_requests(struct call_filter *filter)
{
    static const uint32_t requests[] = {TCGETS,     _IOR('T', 0x2a, char[44]) /* TCGETS2 */,
                                        TIOCGWINSZ, FIONREAD,
                                        FIONBIO,    SIOCGIFINDEX};
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        call_filter_allow_if(filter, "ioctl", 1, WHOLE, requests[i]);
    call_filter_allow_if(filter, "ioctl", 1, _IOC_TYPEMASK << _IOC_TYPESHIFT,
                         PERF_EVENT_IOC_ENABLE);
}

static void allow_signals(struct call_filter *filter, int command_pid)
{
    call_filter_allow_if(filter, "tgkill", 0, WHOLE, (uint32_t)getpid());
    call_filter_allow_if(filter, "kill", 1, WHOLE, 0); /* asks whether a process is there */
    if (command_pid)
        call_filter_allow_if(filter, "kill", 0, WHOLE, (uint32_t)command_pid);
}

static bool restrict_calls(const struct capture_options *options, struct needs needs, bool fetches)
{
    struct call_filter filter = call_filter_begin();
    call_filter_allow(&filter, usual_calls);
    call_filter_allow_if(&filter, "clone", 0, NEW_NAMESPACES, 0);
    call_filter_allow_if(&filter, "prlimit64", 0, WHOLE, 0);
    call_filter_allow_if(&filter, "socket", 0, WHOLE, AF_UNIX);
    allow_requests(&filter);
    if (needs.writes_files)
        call_filter_allow(&filter, writing_calls);
    if (opens_sessions(options))
        call_filter_allow(&filter, session_calls);
    if (needs.listens)
        call_filter_allow(&filter, "listen accept accept4");
    if (needs.listens || fetches) {
        call_filter_allow(&filter, "bind");
        call_filter_allow_if(&filter, "socket", 0, WHOLE, AF_INET);
        call_filter_allow_if(&filter, "socket", 0, WHOLE, AF_INET6);
        call_filter_allow_if(&filter, "socket", 0, WHOLE, AF_NETLINK); /* for getaddrinfo */
    }
    allow_signals(&filter, options->scope.command_pid);
    return call_filter_apply(&filter);
}

bool confine(const struct capture_options *options, struct needs needs)
{
    bool downloads = false;
    VECTOR_FOR_EACH (path, &options->symbols.paths)
        downloads |= symbol_path_is_url(*path);
    needs.writes_files |= downloads;
    if (!kernel_btf_suit_libbpf())
        return false;
    stderr_queue_open();
    sandbox_prepare();
    if (!privileges_keep(capabilities_for(options, needs)))
        return fail("cannot give up privileges: %s; allow the system calls capset and prctl",
                    strerror(errno));
    if (!restrict_calls(options, needs, downloads || needs.pushes))
        say("system calls are not restricted, and there will be no native source lines: %s; "
            "allow the system call seccomp",
            strerror(errno));
    if (opens_sessions(options))
        relay_prepare();
    stderr_queue_start();
    return true;
}
