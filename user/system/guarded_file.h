/*
 * Reaches files without waiting for ever on a remote file system. Local files are used directly,
 * and a proxy handles the others. dotprof itself never opens one of those: even closing it can
 * hang. Functions return a descriptor or 0, or else a negative errno; -ETIMEDOUT if there was no
 * answer.
 */
#pragma once

#include "base/clock.h"
#include "system/proxy.h"

struct guard {
    int pid;                  /* who can see the file; or 0 */
    struct patience patience; /* with none, no proxy is asked */
};

/* For the thread that reads the buffers. */
static inline struct guard guard_briefly(int pid)
{
    return (struct guard){pid, {(uint64_t)pid, 250 * MILLISECOND, true}};
}

/* For a worker. */
static inline struct guard guard_patiently(int pid, uint64_t subject)
{
    return (struct guard){pid, {subject | UINT64_C(1) << 63, 30 * SECOND, false}};
}

struct located_file {
    int fd; /* of the kind O_PATH; or -1 */
    bool is_remote;
    struct stat status;
};

/* As if `root` were "/", or by dotprof's own root if it is AT_FDCWD. `flags` may be O_NOFOLLOW. */
int guarded_locate(struct guard guard, int root, const char *path, int flags,
                   struct located_file *file);
/* Through a link in /proc. If even that may hang, `is_risky` has the proxy follow it. */
int guarded_follow(struct guard guard, int directory, const char *link, bool is_risky,
                   struct located_file *file);
/* Reads its status again. */
int guarded_stat(struct guard guard, struct located_file *file);
/* A regular file, for reading: itself if it is local, or else a copy in memory. */
int guarded_open(struct guard guard, const struct located_file *file);

/* These always use the proxy. The file is `name` in `directory`, or with "" the file itself. */
int guarded_open_entry(struct guard guard, int directory, const char *name);
/* Adds up to `size` bytes from an offset. With a NULL name, `directory` is an open file. */
int guarded_read_at(struct guard guard, int directory, const char *name, uint64_t offset,
                    size_t size, struct buffer *out);
int guarded_read_all(struct guard guard, int directory, const char *name, size_t limit,
                     struct buffer *out);

/* Whether the same call may well work later. */
bool error_is_passing(int error);
