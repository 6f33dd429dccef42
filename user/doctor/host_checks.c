#include "doctor/host_checks.h"

#include "base/cursor.h"
#include "process/procfs.h"
#include "system/file.h"
#include "system/privileges.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

__attribute__((format(printf, 4, 5))) static void conclude(struct host_check *check,
                                                           enum verdict verdict, const char *remedy,
                                                           const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(check->finding, sizeof(check->finding), format, arguments);
    va_end(arguments);
    check->verdict = verdict;
    check->remedy = verdict == VERDICT_OK ? NULL : remedy;
}

static bool has_capability(int capability)
{
    return privileges_held() >> capability & 1;
}

/* `otherwise` if it cannot be read. */
static long read_setting(const char *path, long otherwise)
{
    SCOPED_BUFFER(text);
    return procfs_read(AT_FDCWD, path, &text) ? strtol(buffer_text(&text), NULL, 10) : otherwise;
}

static void check_capabilities(struct host_check *check)
{
    bool is_admin = has_capability(CAP_SYS_ADMIN);
    if (!is_admin && !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON))) {
        if (geteuid() != 0)
            conclude(check, VERDICT_BLOCKED, "run this again with sudo", "BPF needs root");
        else
            conclude(check, VERDICT_BLOCKED,
                     "give the container CAP_SYS_ADMIN, CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH",
                     "root lacks the capabilities for BPF here");
    } else if (!procfs_is_hosts_user_namespace()) {
        conclude(check, VERDICT_BLOCKED, "run as root outside any user namespace",
                 "capabilities in a user namespace do not count for BPF");
    } else if (!has_capability(CAP_SYS_PTRACE)) {
        conclude(check, VERDICT_LIMITED, "add CAP_SYS_PTRACE",
                 "other users' processes will have no names");
    } else if (!has_capability(CAP_DAC_READ_SEARCH) && !has_capability(CAP_DAC_OVERRIDE)) {
        conclude(check, VERDICT_LIMITED, "add CAP_DAC_READ_SEARCH",
                 "other users' processes will lack managed names");
    } else if (!is_admin) {
        conclude(check, VERDICT_LIMITED, "add CAP_SYS_ADMIN",
                 "most kernels will refuse the uprobes for runtime events");
    } else {
        conclude(check, VERDICT_OK, NULL, "enough for BPF, uprobes and process memory");
    }
}

static void check_version(struct host_check *check)
{
    struct utsname system = {0};
    uname(&system);
    struct cursor release = cursor_over(span_from(system.release));
    uint64_t major = cursor_decimal(&release);
    uint64_t minor = cursor_accept(&release, ".") ? cursor_decimal(&release) : 0;
    /* A vendor's older kernel may have all that is needed. */
    conclude(check, major > 5 || (major == 5 && minor >= 15) ? VERDICT_OK : VERDICT_LIMITED,
             "dotprof needs the BPF of Linux 5.15 or later", "Linux %s, %s", system.release,
             system.machine);
}

static void check_btf(struct host_check *check)
{
    bool is_there = access("/sys/kernel/btf/vmlinux", R_OK) == 0;
    conclude(check, is_there ? VERDICT_OK : VERDICT_BLOCKED,
             "mount sysfs on /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF",
             "the kernel has %s BTF at /sys/kernel/btf/vmlinux", is_there ? "its" : "no");
}

static void check_pid_namespace(struct host_check *check)
{
    SCOPED_FD own = procfs_open(getpid());
    struct stat by_pid, by_link;
    if (own < 0 || fstat(own, &by_pid) != 0 || stat("/proc/self", &by_link) != 0 ||
        by_pid.st_ino != by_link.st_ino)
        conclude(check, VERDICT_BLOCKED, "mount a new one, as `unshare --mount-proc` does",
                 "/proc is not this PID namespace's");
    else if (procfs_is_hosts_pid_namespace())
        conclude(check, VERDICT_OK, NULL, "the host's: every process can be seen");
    else
        conclude(check, VERDICT_LIMITED,
                 "for others, share their namespace (--pid=host, hostPID or shareProcessNamespace)",
                 "not the host's: dotprof sees only the processes in this namespace");
}

static void check_perf_events(struct host_check *check)
{
    long level = read_setting("/proc/sys/kernel/perf_event_paranoid", LONG_MIN);
    /* Levels above 2 are Debian's and Ubuntu's own, and some of their kernels ignore CAP_PERFMON.
     */
    if (level == LONG_MIN)
        conclude(check, VERDICT_LIMITED, "the kernel needs CONFIG_PERF_EVENTS",
                 "it cannot be read");
    else if (level > 2 && !has_capability(CAP_SYS_ADMIN))
        conclude(check, VERDICT_LIMITED, "run with CAP_SYS_ADMIN, or set it to 2",
                 "%ld, which may refuse perf events even with CAP_PERFMON", level);
    else
        conclude(check, VERDICT_OK, NULL, "%ld, which does not bind root", level);
}

static void check_lockdown(struct host_check *check)
{
    SCOPED_BUFFER(text);
    procfs_read(AT_FDCWD, "/sys/kernel/security/lockdown", &text);
    struct cursor modes = cursor_over(buffer_span(&text));
    cursor_until(&modes, '[');
    struct span mode = span_head(cursor_until(&modes, ']'), 20);
    if (span_is(mode, "confidentiality"))
        conclude(check, VERDICT_BLOCKED, "boot with lockdown=integrity",
                 "the kernel's lockdown, confidentiality, forbids BPF to read its memory");
    else
        conclude(check, VERDICT_OK, NULL, "%.*s",
                 SPAN_ARGS(mode.size ? mode : span_from("none that securityfs shows")));
}

static void check_uprobes(struct host_check *check)
{
    bool is_there = access("/sys/bus/event_source/devices/uprobe/type", R_OK) == 0;
    conclude(check, is_there ? VERDICT_OK : VERDICT_LIMITED,
             "boot a kernel built with CONFIG_UPROBE_EVENTS", "%s",
             is_there ? "the kernel has them"
                      : "the kernel has no uprobes: only cpu and offcpu will work");
}

void host_checks_run(struct host_check checks[HOST_CHECK_COUNT])
{
    static const struct {
        const char *name;
        void (*run)(struct host_check *check);
    } all[HOST_CHECK_COUNT] = {
        {"capabilities", check_capabilities},
        {"kernel", check_version},
        {"btf", check_btf},
        {"pid_namespace", check_pid_namespace},
        {"perf_event_paranoid", check_perf_events},
        {"lockdown", check_lockdown},
        {"uprobes", check_uprobes},
    };
    for (int i = 0; i < HOST_CHECK_COUNT; i++) {
        checks[i].name = all[i].name;
        all[i].run(&checks[i]);
    }
}
