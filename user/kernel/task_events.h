/*
 * The kernel's reports of forks, execs, exits and new code mappings. They arrive even for a process
 * that has gone by the time its samples are named.
 */
#pragma once

#include "kernel/perf_events.h"
#include "process/address_space.h"

enum task_event_kind {
    TASK_FORK,
    TASK_EXEC,
    TASK_RENAME,
    TASK_MAP,
    TASK_EXIT, /* of any thread */
};

struct task_event {
    uint64_t time;
    enum task_event_kind kind;
    int pid, parent_pid, thread_id;
    char comm[16];
    struct mapping mapping;
};

struct task_ring {
    struct perf_event_mmap_page *page; /* NULL if it could not be mapped again */
    size_t size;                       /* of its data */
};

/* A zeroed one is closed. */
struct task_events {
    struct intern *paths;
    struct perf_events events;
    VECTOR(struct task_ring) rings;
    size_t budget; /* for the first sizes of all rings together */
    VECTOR(struct task_event) pending;
    uint64_t lost;
};

/* `paths` keeps those of the mappings. Says why on failure. The caller closes it either way. */
bool task_events_open(struct task_events *task_events, struct intern *paths, bool sees_whole_host);
/* On the CPUs that are online now. It keeps what has arrived. */
bool task_events_reopen(struct task_events *task_events);
void task_events_close(struct task_events *task_events);
/* Adds what has arrived to `pending`, and sorts them by time. A ring that overflowed grows. */
void task_events_read(struct task_events *task_events);
