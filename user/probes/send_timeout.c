#include "probes/send_timeout.h"

#include "base/cursor.h"
#include "base/id_map.h"
#include "probes/relay.h"
#include "process/procfs.h"
#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    TIMEOUT = 1, /* second */
    MAX_TABLE_SIZE = 64 << 20,
    OF_A_THREAD = O_EXCL, /* PIDFD_THREAD, from Linux 6.9 */
};

struct search {
    struct id_map inodes; /* of connections to its diagnostics socket, by any tool */
    int pidfd, error;
    bool has_set_one;
};

/* The accepted end has the listener's path, and is in the network namespace of the other end. */
static int list_connections(const struct process *process, struct id_map *inodes)
{
    SCOPED_BUFFER(table);
    char prefix[48];
    snprintf(prefix, sizeof(prefix), "dotnet-diagnostic-%d-", process->inner_pid);
    int error = file_read_all(AT_FDCWD, "/proc/self/net/unix", MAX_TABLE_SIZE, &table);
    for (struct cursor lines = cursor_over(buffer_span(&table)); !error && cursor_left(&lines);) {
        struct cursor line = cursor_over(cursor_line(&lines));
        for (int i = 0; i < 5; i++)
            cursor_word(&line);
        bool is_connected = span_is(cursor_word(&line), "03");
        uint64_t inode = cursor_decimal(&line);
        cursor_skip_blanks(&line);
        if (is_connected && inode && span_starts_with(span_basename(cursor_rest(&line)), prefix) &&
            !id_map_put(inodes, inode, true))
            error = -ENOMEM;
    }
    return error;
}

static bool set_if_ours(int descriptors, const char *entry, struct span target, void *context)
{
    (void)descriptors;
    struct search *search = context;
    struct cursor link = cursor_over(target);
    if (!cursor_accept(&link, "socket:[") || !id_map_get(&search->inodes, cursor_decimal(&link)))
        return false;
    struct ucred peer = {0};
    socklen_t size = sizeof(peer);
    SCOPED_FD fd = (int)syscall(SYS_pidfd_getfd, search->pidfd, strtol(entry, NULL, 10), 0);
    if (fd < 0 && errno != EBADF) /* which says that it has just been closed */
        search->error = -errno;
    if (fd >= 0 && getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
        relay_has_pid(peer.pid))
        search->has_set_one |=
            setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = TIMEOUT},
                       sizeof(struct timeval)) == 0;
    return search->error != 0;
}

int send_timeout_set(const struct process *process)
{
    SCOPED_BUFFER(cgroups);
    if (procfs_read(AT_FDCWD, "/proc/self/cgroup", &cgroups) &&
        !span_contains(buffer_span(&cgroups), "freezer:") &&
        !span_contains(buffer_span(&cgroups), "freezer,"))
        return 0;
    SCOPED_FD pidfd = (int)syscall(SYS_pidfd_open, process->thread_id,
                                   process->thread_id == process->pid ? 0 : OF_A_THREAD);
    if (pidfd < 0 && errno == EINVAL) /* the first thread will do, unless it has exited */
        pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
    if (pidfd < 0)
        return -errno;
    struct search search = {.pidfd = pidfd};
    search.error = list_connections(process, &search.inodes);
    if (!search.error)
        procfs_find_descriptor(process->directory, set_if_ours, &search);
    id_map_free(&search.inodes);
    return search.error ? search.error : search.has_set_one ? 0 : -ENOTCONN;
}
