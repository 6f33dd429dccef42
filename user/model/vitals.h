/* Figures of a process that belong to no stack. docs/reference/profile.md explains each. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* How the figures of two spans of time make that of both. */
enum vital_rule {
    RULE_SUM,
    RULE_MOST,
    RULE_FIRST,
    RULE_LAST,
};

/* X(ID, its name in a file, its rule) */
#define VITAL_TABLE(X)                                                                             \
    X(CPU_CGROUP, "cpu_cgroup", LAST)                                                              \
    X(CPU_QUOTA, "cpu_quota_ns", LAST)                                                             \
    X(CPU_PERIOD, "cpu_period_ns", LAST)                                                           \
    X(PERIODS, "cpu_periods", SUM)                                                                 \
    X(THROTTLED_PERIODS, "throttled_periods", SUM)                                                 \
    X(THROTTLED_TIME, "throttled_ns", SUM)                                                         \
    X(POOL_MINIMUM, "pool_min_threads", LAST)                                                      \
    X(POOL_THREADS_FIRST, "pool_threads_first", FIRST)                                             \
    X(POOL_THREADS_MOST, "pool_threads_most", MOST)                                                \
    X(POOL_THREADS, "pool_threads", LAST)                                                          \
    X(POOL_QUEUED_MOST, "pool_queued_most", MOST)                                                  \
    X(POOL_QUEUED, "pool_queued", LAST)                                                            \
    X(POOL_BLOCKED_MOST, "pool_blocked_most", MOST)                                                \
    X(POOL_STARVED_TIME, "pool_starved_ns", SUM)

enum vital_id {
#define X(id, ...) VITAL_##id,
    VITAL_TABLE(X)
#undef X
    VITAL_COUNT,
};

/* A zeroed one has none. No figure is negative. */
struct vitals {
    uint64_t known; /* a bit for each enum vital_id */
    int64_t of[VITAL_COUNT];
};

extern const char *const vital_names[VITAL_COUNT];

static inline bool vitals_have(const struct vitals *vitals, enum vital_id id)
{
    return vitals->known >> id & 1;
}

/* Takes in the figure of a later time, by its rule. */
void vitals_add(struct vitals *vitals, enum vital_id id, int64_t value);
void vitals_merge(struct vitals *vitals, const struct vitals *later);
