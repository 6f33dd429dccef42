/*
 * Tells which file systems are remote: they are served by a process or another machine, and can
 * stop answering. None of them is asked. One that no mount table lists counts as remote, as it does
 * after `umount -l`. `pid` is a process that can see it. Any thread may call these.
 */
#pragma once

#include "base/cursor.h"

/* A line of a mountinfo file. */
struct mount {
    uint64_t id, device;
    struct span root, point, type, options;
};

struct mount mount_read(struct span text);

/* A device as /proc/PID/maps has it. */
bool mounts_device_is_remote(int pid, uint64_t device);
/* The descriptor may be of the kind O_PATH. */
bool mounts_file_is_remote(int pid, int fd);
/* Whether one has been met, by now also in the mounts of this process's directory in /proc. */
bool mounts_have_remote(int directory);
