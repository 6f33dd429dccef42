#include "process/diagnostics_socket.h"

#include "base/cursor.h"
#include "process/procfs.h"
#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

enum {
    LISTENING = 0x10000,
};

static bool is_link_to(int descriptors, const char *entry, struct span target, void *wanted)
{
    (void)descriptors;
    (void)entry;
    return span_is(target, wanted);
}

/* The table lists the whole network namespace, where two containers may have the same inner pid. */
static int find_path(const struct process *process, struct buffer *path)
{
    SCOPED_BUFFER(table);
    char prefix[48], link[48];
    snprintf(prefix, sizeof(prefix), "dotnet-diagnostic-%d-", process->inner_pid);
    if (!procfs_read(process->directory, "net/unix", &table) && error_is_passing(-errno))
        return -errno;
    for (struct cursor lines = cursor_over(buffer_span(&table)); cursor_left(&lines);) {
        struct cursor line = cursor_over(cursor_line(&lines));
        for (int i = 0; i < 3; i++)
            cursor_word(&line);
        uint64_t flags = cursor_hex(&line);
        cursor_word(&line); /* type */
        cursor_word(&line); /* state */
        snprintf(link, sizeof(link), "socket:[%llu]", (unsigned long long)cursor_decimal(&line));
        cursor_skip_blanks(&line);
        if (flags & LISTENING && span_starts_with(span_basename(cursor_rest(&line)), prefix) &&
            procfs_find_descriptor(process->directory, is_link_to, link)) {
            buffer_add(path, cursor_rest(&line));
            return path->failed ? -ENOMEM : 0;
        }
    }
    return error_is_passing(-errno) ? -errno : -ENOENT; /* if its descriptors could not be listed */
}

int diagnostics_socket_locate(const struct process *process, struct located_file *file)
{
    SCOPED_BUFFER(path);
    *file = (struct located_file){.fd = -1};
    int error = find_path(process, &path);
    if (error)
        return error;
    SCOPED_FD working_directory =
        path.data[0] == '/' ? -1 : openat(process->directory, "cwd", O_PATH | O_CLOEXEC);
    error = guarded_locate(guard_briefly(process->pid),
                           path.data[0] == '/' ? process->root : working_directory, path.data,
                           O_NOFOLLOW, file);
    if (!error && S_ISSOCK(file->status.st_mode))
        return 0;
    close_fd(&file->fd);
    return error_is_passing(error) ? error : -ENOTSOCK;
}
