#include "cli/preflight.h"

#include "base/file.h"
#include "cli/scope_arguments.h"
#include "process/procfs.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool has_capability(const struct __user_cap_data_struct *sets, int capability)
{
    return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static bool check_privileges(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    if (has_capability(sets, CAP_SYS_ADMIN) ||
        (has_capability(sets, CAP_BPF) && has_capability(sets, CAP_PERFMON)))
        return true;
    if (geteuid() != 0)
        return fail("BPF needs root; run this again with sudo");
    return fail("root lacks the capabilities for BPF here; give the container CAP_SYS_ADMIN and "
                "CAP_SYS_PTRACE");
}

static bool check_kernel(void)
{
    if (access("/sys/kernel/btf/vmlinux", R_OK) != 0)
        return fail("the kernel has no BTF at /sys/kernel/btf/vmlinux; mount sysfs on /sys, or "
                    "boot a kernel built with CONFIG_DEBUG_INFO_BTF");
    SCOPED_FD own = procfs_open(getpid());
    struct stat by_pid, by_link;
    if (own < 0 || fstat(own, &by_pid) != 0 || stat("/proc/self", &by_link) != 0 ||
        by_pid.st_ino != by_link.st_ino)
        return fail(
            "/proc is not this PID namespace's; mount a new one, as `unshare --mount-proc` does");
    return true;
}

static bool check_symbol_path(const char *path, const char *cache)
{
    struct stat status;
    if (symbol_path_is_url(path))
        return symbol_servers_check(cache);
    return (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) ||
           fail("--symbol-path '%s' is not a directory; give the directory that holds the files, "
                "or an http(s) URL",
                path);
}

bool preflight_check(struct capture_options *options)
{
    if (!check_privileges() || !check_kernel() || !scope_arguments_resolve(&options->scope))
        return false;
    VECTOR_FOR_EACH (path, &options->symbols.paths)
        if (!check_symbol_path(*path, options->symbols.cache))
            return false;
    return true;
}
