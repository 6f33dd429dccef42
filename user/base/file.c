#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    READ_SIZE = 16 * 1024,
};

void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

struct fd_path fd_path(int fd)
{
    struct fd_path path;
    snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
    return path;
}

int file_locate_in_root(int root_fd, const char *path, int open_flags)
{
    struct open_how how = {.flags = (unsigned)(O_PATH | O_CLOEXEC | open_flags),
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
    return fd < 0 ? -errno : fd;
}

int file_open_located(int path_fd)
{
    SCOPED_FD located = path_fd;
    struct stat status;
    if (located < 0)
        return located;
    if (fstat(located, &status) != 0 || !S_ISREG(status.st_mode))
        return -EINVAL;
    int fd = open(fd_path(located).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd < 0 ? -errno : fd;
}

int file_open_regular(const char *path)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    return file_open_located(fd < 0 ? -errno : fd);
}

int file_read_at(int fd, uint64_t offset, size_t size, struct buffer *out)
{
    char *room = buffer_reserve(out, size);
    if (!room)
        return -ENOMEM;
    ssize_t got = pread(fd, room, size, (off_t)offset);
    if (got < 0)
        return -errno;
    buffer_commit(out, (size_t)got);
    return 0;
}

int file_read_all(int directory, const char *path, size_t limit, struct buffer *out)
{
    SCOPED_FD fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    while (out->size <= limit) {
        char *room = buffer_reserve(out, READ_SIZE);
        if (!room)
            return -ENOMEM;
        ssize_t got = read(fd, room, READ_SIZE);
        if (got <= 0)
            return got < 0 ? -errno : 0;
        buffer_commit(out, (size_t)got);
    }
    return -EFBIG;
}

int file_write_all(int fd, struct span bytes)
{
    while (bytes.size > 0) {
        ssize_t written = write(fd, bytes.data, bytes.size);
        if (written < 0)
            return -errno;
        bytes = span_after(bytes, (size_t)written);
    }
    return 0;
}

int file_create_temporary(const char *path, struct buffer *name)
{
    buffer_printf(name, "%.*s.dotprof-XXXXXX", SPAN_ARGS(span_directory(span_from(path))));
    int fd = name->failed ? -1 : mkostemp(name->data, O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

int file_fill(int fd, struct span bytes, const struct file_owner *owner)
{
    /* Some file systems have no owners, and the contents matter more. */
    if (owner && fchown(fd, owner->user, owner->group) != 0 && errno == EDQUOT)
        return -errno;
    int error = file_write_all(fd, bytes);
    return error || fsync(fd) == 0 ? error : -errno;
}

int file_replace(const char *path, struct span bytes, const struct file_owner *owner)
{
    SCOPED_BUFFER(name);
    SCOPED_FD fd = file_create_temporary(path, &name);
    if (fd < 0)
        return fd;
    int error = file_fill(fd, bytes, owner);
    if (!error && rename(buffer_text(&name), path) != 0)
        error = -errno;
    if (error)
        unlink(buffer_text(&name));
    return error;
}
