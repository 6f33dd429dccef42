/* Opening and reading files. Functions return a descriptor or 0, or else a negative errno. */
#pragma once

#include "base/buffer.h"

#include <sys/stat.h>

/* Closes *fd if it is open, and marks it closed. */
void close_fd(int *fd);
#define SCOPED_FD __attribute__((cleanup(close_fd))) int

/* A path that reaches the very file that a descriptor refers to. */
struct fd_path {
    char text[32];
};
struct fd_path fd_path(int fd);

/*
 * Turns an O_PATH descriptor, which it closes, into a readable one; passes an error through.
 * Anything but a regular file gives -EINVAL and is never opened: a FIFO would block, and a device
 * might act.
 */
int file_open_located(int path_fd);
int file_open_regular(const char *path);
/* Tells a directory, as one mount shows it, from any other, without asking its file system. `name`
 * may be "". */
uint64_t file_place_id(int directory, const char *name);
/* Whether it is large and mostly holes: such a file costs nothing to make and long to read. */
bool file_is_hollow(int fd, const struct stat *status);

/* Adds up to size bytes from an offset; fewer at the end of the file. */
int file_read_at(int fd, uint64_t offset, size_t size, struct buffer *out);
/* Adds a whole file; -EFBIG beyond limit bytes. A relative path starts at the directory. */
int file_read_all(int directory, const char *path, size_t limit, struct buffer *out);
int file_write_all(int fd, struct span bytes);

struct file_owner {
    uint32_t user, group;
};

/* Whether file_replace could put a byte there now. */
int file_check_replace(const char *path);
/* Writes, and waits for the disk. `owner` may be NULL. */
int file_fill(int fd, struct span bytes, const struct file_owner *owner);
/* The file appears whole or not at all, and only its owner can read it. */
int file_replace(const char *path, struct span bytes, const struct file_owner *owner);
