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

/* What resident memory is used for: X(a table's X, ID, name in files and metrics, title) */
#define MEMORY_PARTS(X, Y)                                                                         \
    X(Y, GC, "gc_heap", "GC heap")                                                                 \
    X(Y, JIT_CODE, "jit_code", "JIT code")                                                         \
    X(Y, LOADER, "loader_heaps", "loader heaps")                                                   \
    X(Y, MALLOC, "malloc", "malloc")                                                               \
    X(Y, STACKS, "stacks", "stacks")                                                               \
    X(Y, FILES, "files", "files")                                                                  \
    X(Y, OTHER, "other", "other native memory")

/* In the GC's order, likewise. */
#define GENERATIONS(X, Y)                                                                          \
    X(Y, GEN0, "0", "gen 0")                                                                       \
    X(Y, GEN1, "1", "gen 1")                                                                       \
    X(Y, GEN2, "2", "gen 2")                                                                       \
    X(Y, LOH, "loh", "large objects")                                                              \
    X(Y, POH, "poh", "pinned objects")

/* A level is two figures: at the start, and then at the end. */
#define VITAL_LEVEL(X, id, name) X(id##_FIRST, name "_first", FIRST) X(id, name, LAST)
#define VITAL_OF_PART(X, id, name, title) VITAL_LEVEL(X, id##_BYTES, name "_bytes")
#define VITAL_OF_GENERATION(X, id, name, title) VITAL_LEVEL(X, id##_BYTES, "gen_" name "_bytes")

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
    X(POOL_STARVED_TIME, "pool_starved_ns", SUM)                                                   \
    X(MEMORY_LIMIT, "memory_limit_bytes", LAST)                                                    \
    X(CGROUP_MEMORY, "cgroup_memory_bytes", LAST)                                                  \
    X(HEAP_FREE, "heap_free_bytes", LAST)                                                          \
    X(HEAP_COLLECTIONS, "gcs_during_census", LAST)                                                 \
    X(FOLLOWING_TIME, "live_pause_ns", SUM)                                                        \
    X(FOLLOWING_LONGEST, "live_pause_longest_ns", MOST)                                            \
    VITAL_LEVEL(X, RESIDENT, "resident_bytes")                                                     \
    MEMORY_PARTS(VITAL_OF_PART, X)                                                                 \
    GENERATIONS(VITAL_OF_GENERATION, X)

enum vital_id {
#define X(id, ...) VITAL_##id,
    VITAL_TABLE(X)
#undef X
    VITAL_COUNT,
};

_Static_assert(VITAL_COUNT <= 64, "each has a bit");

enum memory_part {
#define X(unused, id, ...) MEMORY_##id,
    MEMORY_PARTS(X, )
#undef X
    MEMORY_PART_COUNT,
};

enum {
    GENERATION_COUNT = 5, /* the last two are the large and the pinned objects */
};

struct memory_words {
    const char *name, *title;
};

extern const struct memory_words memory_parts[MEMORY_PART_COUNT];
extern const struct memory_words
    generation_words[GENERATION_COUNT + 1]; /* and the frozen objects */

/* These give the figure at the end. */
static inline enum vital_id vital_of_part(unsigned part)
{
    return VITAL_GC_BYTES + 2 * part;
}

static inline enum vital_id vital_of_generation(unsigned generation)
{
    return VITAL_GEN0_BYTES + 2 * generation;
}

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
/* These take a level's figure at the end. */
void vitals_add_level(struct vitals *vitals, enum vital_id id, int64_t value);
/* 0 if it is not known. */
int64_t vitals_growth(const struct vitals *vitals, enum vital_id id);
