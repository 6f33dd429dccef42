/* Finds a process's cgroup, and those above it, that set a limit for one controller. v1 or v2. */
#pragma once

#include "base/cursor.h"
#include "process/process.h"

enum {
    MAX_LIMITED_CGROUPS = 3,
};

/* The nearest ones. A zeroed one has none. */
struct limited_cgroups {
    size_t count;
    int directories[MAX_LIMITED_CGROUPS];
};

typedef bool limit_test(int directory);

/* Through dotprof's own mount of the cgroups, or else the process's. */
void limited_cgroups_open(struct limited_cgroups *limits, struct process *process,
                          const char *controller, limit_test *has_limit);
void limited_cgroups_close(struct limited_cgroups *limits);
bool cgroup_add_file(int directory, const char *name, struct buffer *out);
/* 0 if it is no number, or too large. */
int64_t cgroup_read_count(struct cursor *text, int64_t unit);

/* These take the text of a file, and are here for the fuzzer. */

struct own_cgroup {
    const char *controller;
    struct span path;
    bool is_v1;
};

/* From /proc/PID/cgroup. */
struct own_cgroup own_cgroup_find(struct span cgroups, const char *controller);
/* From mountinfo: where it is mounted, and the rest of its path. False if nowhere. */
bool own_cgroup_locate(struct own_cgroup cgroup, struct span mounts, struct span *point,
                       struct span *rest);
