#include "kernel/perf_events.h"

#include "base/message.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

bool perf_events_open(struct perf_events *events, struct perf_event_attr attributes)
{
    attributes.size = sizeof(attributes);
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
    int cpu_count = libbpf_num_possible_cpus();
    if (cpu_count <= 0 || !VECTOR_RESERVE(&events->fds, (size_t)cpu_count))
        return fail("cannot list the CPUs; mount sysfs on /sys");
    for (int cpu = 0; cpu < cpu_count; cpu++) {
        int fd = (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd >= 0)
            events->fds.items[events->fds.count++] = fd;
        else if (errno == EACCES || errno == EPERM)
            return fail("the kernel refuses perf events; run as root, and in a container allow "
                        "perf_event_open and CAP_PERFMON");
        else if (errno == ENOSYS)
            return fail("perf_event_open is not available here; in a container, add CAP_PERFMON: "
                        "some seccomp profiles of CRI-O and podman ask for it even beside "
                        "CAP_SYS_ADMIN. Elsewhere, the kernel needs CONFIG_PERF_EVENTS");
        else if (errno != ENODEV) /* offline */
            return fail("cannot open a perf event on CPU %d: %s", cpu, strerror(errno));
    }
    return true;
}

void perf_events_close(struct perf_events *events)
{
    VECTOR_FOR_EACH (fd, &events->fds)
        close(*fd);
    VECTOR_FREE(&events->fds);
    VECTOR_FREE(&events->times);
}

bool perf_events_cover_all(struct perf_events *events)
{
    long running = 0;
    for (size_t i = 0; i < events->fds.count; i++) {
        uint64_t count_and_time[2];
        if ((i == events->times.count && !VECTOR_PUSH(&events->times, 0)) ||
            read(events->fds.items[i], count_and_time, sizeof(count_and_time)) < 0)
            return true;
        running += count_and_time[1] != events->times.items[i];
        events->times.items[i] = count_and_time[1];
    }
    return running >= sysconf(_SC_NPROCESSORS_ONLN);
}
