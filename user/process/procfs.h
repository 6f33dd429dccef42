/*
 * What /proc tells about a process. `directory` is a descriptor for /proc/ID, where ID is any of
 * its threads: /proc lists only the first, but has the same files for each. Those of a thread that
 * has exited are empty, even while the process lives on.
 */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"

struct procfs_stat {
    char name[16];

    uint64_t start_stack;
    int64_t age; /* in nanoseconds */
};

/* These return a directory, or -1. This one is the first thread's, or else a live one's. */
int procfs_open(int pid);
/* Of this very thread. */
int procfs_open_task(int id);
/* Of the oldest live thread that has a name, or any name if that is NULL. Sets `id` if found. */
int procfs_open_thread(int directory, const char *name, int *id);
/* Whether the directory's own thread is neither exiting nor being killed, as far as can be told. */
bool procfs_is_live(int directory);

/* Sets errno; ETIMEDOUT if the process hangs. */
bool procfs_read(int directory, const char *name, struct buffer *out);
/* The name and the age are the process's, and not the thread's. */
bool procfs_read_stat(int directory, struct procfs_stat *stat);
/* The last number on a line of the status file, such as "NSpid:" or "Uid:". */
bool procfs_read_status(int directory, const char *key, uint64_t *value);

/* These call visit for each entry until it returns true, and then return true. */
typedef bool procfs_visitor(int parent, const char *entry, void *context);
bool procfs_find_entry(int directory, const char *name, procfs_visitor *visit, void *context);
typedef bool procfs_link_visitor(int descriptors, const char *entry, struct span target,
                                 void *context);
bool procfs_find_descriptor(int directory, procfs_link_visitor *visit, void *context);

bool procfs_has_thread(int directory, const char *name);
/* Of the oldest live thread with a name, in nanoseconds; 0 if there is none. */
int64_t procfs_thread_age(int directory, const char *name);

struct runnable_threads {
    bool (*is_wanted)(struct span name);
    VECTOR(int) ids; /* of those that were last found; they are asked first */
};

/* Those that run or wait for a CPU. It may stop counting once there are enough. */
size_t procfs_count_runnable_threads(int directory, struct runnable_threads *threads,
                                     size_t enough);

/* Of dotprof itself. True if it cannot be told. */
bool procfs_is_hosts_pid_namespace(void);
bool procfs_is_hosts_user_namespace(void);
