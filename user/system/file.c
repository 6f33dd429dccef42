#include "system/file.h"

#include "base/clock.h"
#include "base/id_map.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_SIZE = 16 * 1024,
    LARGE_FILE = 256 << 20,
    HOLLOW_RATIO = 64,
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

uint64_t file_place_id(int directory, const char *name)
{
    struct statx status = {0};
    statx(directory, name, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &status);
    const uint64_t parts[] = {status.stx_mnt_id, status.stx_dev_minor, status.stx_ino};
    return hash_bytes(SPAN_OF(parts));
}

bool file_is_hollow(int fd, const struct stat *status)
{
    /* Some file systems count no blocks, and those know no holes either. */
    return status->st_size > LARGE_FILE &&
           status->st_blocks * S_BLKSIZE < status->st_size / HOLLOW_RATIO &&
           (uint64_t)lseek(fd, 0, SEEK_HOLE) < (uint64_t)status->st_size;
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

static int create_named(const char *path, struct buffer *name)
{
    buffer_printf(name, "%.*s.dotprof-XXXXXX", SPAN_ARGS(span_directory(span_from(path))));
    int fd = name->failed ? -1 : mkostemp(name->data, O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

/* Next to the path. It has no name, so it goes with the process that dies while writing it. */
static int create_nameless(const char *path)
{
    SCOPED_BUFFER(directory);
    buffer_printf(&directory, "%.*s.", SPAN_ARGS(span_directory(span_from(path))));
    return open(buffer_text(&directory), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
}

int file_check_replace(const char *path)
{
    SCOPED_BUFFER(name);
    SCOPED_FD fd = create_nameless(path);
    if (fd < 0 && (fd = create_named(path, &name)) >= 0)
        unlink(buffer_text(&name));
    return fd < 0 ? fd : file_write_all(fd, span_from("?"));
}

int file_fill(int fd, struct span bytes, const struct file_owner *owner)
{
    /* Some file systems have no owners, and the contents matter more. */
    if (owner && fchown(fd, owner->user, owner->group) != 0 && errno == EDQUOT)
        return -errno;
    int error = file_write_all(fd, bytes);
    return error || fsync(fd) == 0 ? error : -errno;
}

static bool link_as(int fd, const char *path)
{
    return linkat(AT_FDCWD, fd_path(fd).text, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

static int move_into_place(const char *name, const char *path)
{
    int error = rename(name, path) == 0 ? 0 : -errno;
    if (error)
        unlink(name);
    return error;
}

/* For file systems that have no nameless files, or no links. */
static int replace_through_name(const char *path, struct span bytes, const struct file_owner *owner)
{
    SCOPED_BUFFER(name);
    SCOPED_FD fd = create_named(path, &name);
    int error = fd < 0 ? fd : file_fill(fd, bytes, owner);
    if (error && fd >= 0)
        unlink(buffer_text(&name));
    return error ? error : move_into_place(buffer_text(&name), path);
}

int file_replace(const char *path, struct span bytes, const struct file_owner *owner)
{
    SCOPED_FD fd = create_nameless(path);
    if (fd >= 0) {
        int error = file_fill(fd, bytes, owner);
        if (error || link_as(fd, path))
            return error;
        /* Only a rename can take another file's place. */
        SCOPED_BUFFER(name);
        buffer_printf(&name, "%.*s.dotprof-%llx", SPAN_ARGS(span_directory(span_from(path))),
                      (unsigned long long)clock_now());
        if (link_as(fd, buffer_text(&name)))
            return move_into_place(buffer_text(&name), path);
    }
    close_fd(&fd);
    return replace_through_name(path, bytes, owner);
}
