#include "process/diagnostics_socket.h"

#include "base/cursor.h"
#include "process/procfs.h"
#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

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
static bool find_path(const struct process *process, struct buffer *path)
{
    SCOPED_BUFFER(table);
    char prefix[48], link[48];
    snprintf(prefix, sizeof(prefix), "dotnet-diagnostic-%d-", process->inner_pid);
    procfs_read(process->directory, "net/unix", &table);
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
            return true;
        }
    }
    return false;
}

static int locate(const struct process *process, const char *path)
{
    if (path[0] == '/')
        return file_locate_in_root(process->root, path, O_NOFOLLOW);
    SCOPED_FD working_directory = openat(process->directory, "cwd", O_PATH | O_CLOEXEC);
    return file_locate_in_root(working_directory, path, O_NOFOLLOW);
}

int diagnostics_socket_locate(const struct process *process)
{
    SCOPED_BUFFER(path);
    if (!find_path(process, &path))
        return -ENOENT;
    int file = locate(process, buffer_text(&path));
    struct stat status;
    if (file >= 0 && fstat(file, &status) == 0 && S_ISSOCK(status.st_mode))
        return file;
    close_fd(&file);
    return -ENOTSOCK;
}

int diagnostics_socket_connect(const struct process *process)
{
    SCOPED_FD file = diagnostics_socket_locate(process);
    if (file < 0)
        return file;

    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", fd_path(file).text);
    struct ucred peer = {0};
    socklen_t size = sizeof(peer);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), error = EPERM;
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        error = errno;
    else if (peer.pid == process->pid)
        return fd;
    close_fd(&fd);
    return -error;
}
