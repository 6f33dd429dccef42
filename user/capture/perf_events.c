#include "capture/perf_events.h"

#include "base/message.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

bool perf_events_open(struct perf_events *events, struct perf_event_attr attributes)
{
    attributes.size = sizeof(attributes);
    attributes.type = PERF_TYPE_SOFTWARE;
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
}
