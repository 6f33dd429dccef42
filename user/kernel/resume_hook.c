#include "kernel/resume_hook.h"

#include "base/cursor.h"
#include "kernel/empty_program.h"
#include "kernel/skeleton.h"
#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KPROBE_TYPE_FILE "/sys/bus/event_source/devices/kprobe/type"

static bool has_tracepoint(const char *name)
{
    SCOPED_FD program = empty_program_load(BPF_PROG_TYPE_RAW_TRACEPOINT, 0);
    SCOPED_FD link = program < 0 ? -1 : bpf_raw_tracepoint_open(name, program);
    return link >= 0;
}

/* Its program will run on every CPU, whichever the event is for. 0 on failure. */
static int open_kprobe(void)
{
    static const char *const names[] = {"finish_task_switch.isra.0", "finish_task_switch"};
    SCOPED_BUFFER(type);
    if (file_read_all(AT_FDCWD, KPROBE_TYPE_FILE, 64, &type))
        return 0;
    struct cursor digits = cursor_over(buffer_span(&type));
    struct perf_event_attr probe = {.size = sizeof(probe), .type = (__u32)cursor_decimal(&digits)};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        probe.kprobe_func = (uintptr_t)names[i];
        int fd =
            (int)syscall(SYS_perf_event_open, &probe, -1, sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);
        if (fd > 0)
            return fd;
    }
    return 0;
}

void resume_hook_choose(struct resume_hook *hook, struct dotprof_bpf *bpf)
{
    *hook = (struct resume_hook){.tracepoint = "sched_exit_tp"};
    if (!has_tracepoint(hook->tracepoint)) {
        hook->fd = open_kprobe();
        hook->tracepoint = hook->fd ? NULL : "sys_exit";
        bpf->rodata->settings.ends_waits_late = !hook->fd;
    }
    bpf_program__set_autoload(hook->tracepoint ? bpf->progs.on_resume : bpf->progs.on_resume_probe,
                              true);
}

int resume_hook_attach(struct resume_hook *hook, const struct dotprof_bpf *bpf)
{
    if (!hook->tracepoint)
        return ioctl(hook->fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(bpf->progs.on_resume_probe))
                   ? -errno
                   : 0;
    int fd = bpf_raw_tracepoint_open(hook->tracepoint, bpf_program__fd(bpf->progs.on_resume));
    hook->fd = fd < 0 ? 0 : fd;
    return fd < 0 ? -errno : 0;
}

void resume_hook_close(struct resume_hook *hook)
{
    if (hook->fd)
        close(hook->fd);
    hook->fd = 0;
}
