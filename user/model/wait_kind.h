/* The values of the label `wait`: why a thread, or a suspended async method, does not run. */
#pragma once

#include "base/span.h"

#define WAIT_LABEL "wait"

#define WAIT_KINDS(X)                                                                              \
    X(WAIT_OTHER, "other")                                                                         \
    X(WAIT_LOCK, "lock")                                                                           \
    X(WAIT_SEMAPHORE, "semaphore")                                                                 \
    X(WAIT_TASK, "task")                                                                           \
    X(WAIT_SLEEP, "sleep")                                                                         \
    X(WAIT_IO, "io")                                                                               \
    X(WAIT_GC, "gc")                                                                               \
    X(WAIT_RUNNABLE, "runnable")                                                                   \
    X(WAIT_THROTTLED, "throttled")                                                                 \
    X(WAIT_IDLE, "idle")

enum wait_kind {
#define X(id, name) id,
    WAIT_KINDS(X)
#undef X
    WAIT_KIND_COUNT,
};

static inline const char *wait_kind_name(enum wait_kind kind)
{
    static const char *const names[WAIT_KIND_COUNT] = {
#define X(id, name) [id] = (name),
        WAIT_KINDS(X)
#undef X
    };
    return names[kind];
}

/* WAIT_OTHER for a name that is none. */
static inline enum wait_kind wait_kind_named(struct span name)
{
    for (int kind = 0; kind < WAIT_KIND_COUNT; kind++)
        if (span_is(name, wait_kind_name(kind)))
            return kind;
    return WAIT_OTHER;
}
