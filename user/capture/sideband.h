/*
 * The kernel's reports of forks, execs, exits and new code mappings. They arrive even for a process
 * that has gone by the time its samples are named.
 */
#pragma once

#include "capture/perf_events.h"
#include "process/address_space.h"

enum change_kind {
    CHANGE_FORK,
    CHANGE_EXEC,
    CHANGE_RENAME,
    CHANGE_MAP,
    CHANGE_EXIT, /* of any thread */
};

struct change {
    uint64_t time;
    enum change_kind kind;
    int pid, parent_pid, thread_id;
    char comm[16];
    struct mapping mapping;
};

/* A zeroed one with paths set is closed. */
struct sideband {
    struct intern *paths;
    struct perf_events events;
    VECTOR(struct perf_event_mmap_page *) rings;
    VECTOR(struct change) changes;
    uint64_t lost;
};

/* Says why on failure. The caller closes it either way. */
bool sideband_open(struct sideband *sideband);
/* On the CPUs that are online now. It keeps what has arrived. */
bool sideband_reopen(struct sideband *sideband);
void sideband_close(struct sideband *sideband);
/* Adds what has arrived to `changes`, and sorts them by time. */
void sideband_read(struct sideband *sideband);
