/* What the rules work with. findings.c has their table, and each has a function in this folder. */
#pragma once

#include "model/event_table.h"
#include "model/wait_kind.h"
#include "report/findings/findings.h"
#include "report/quantity.h"

enum {
    MOST_OF_A_RULE = 2 * MAX_FINDINGS,
};

enum rule_id {
    RULE_DEADLOCK,
    RULE_MEMORY_LIMIT,
    RULE_STARVATION,
    RULE_THROTTLING,
    RULE_LOCK,
    RULE_SYNC_OVER_ASYNC,
    RULE_BLOCKING,
    RULE_SLOW_START,
    RULE_HANDLER_LEAK,
    RULE_LEAK,
    RULE_NATIVE_LEAK,
    RULE_INDUCED_GCS,
    RULE_LARGE_OBJECTS,
    RULE_GC_PRESSURE,
    RULE_LONG_PAUSE,
    RULE_GROWTH,
    RULE_EXCEPTIONS,
    RULE_BURST,
    RULE_REGEX,
    RULE_HOT_SPOT,
    RULE_SEMAPHORE,
    RULE_SLOW_CALL,
    RULE_LONG_AWAIT,
    RULE_COUNT,
};

/* The parts of a process's row, whose value is its CPU time. */
enum process_part {
    PROCESS_JIT, /* that its own threads waited for, for methods that are not generated */
    PROCESS_THROWING,
    PROCESS_PAUSED,
    PROCESS_ALLOCATED,
    PROCESS_VITALS, /* the number of its vitals, from 1; or 0 */
};

struct inquiry {
    const struct view *view;
    const struct rule *rule; /* the one at work */
    struct findings *findings;
    struct ranking processes;
    int types[VALUE_COUNT]; /* the place of each in the profile; or -1 */
    double seconds;         /* at least 1, so that a few events in a short time are no high rate */
};

typedef void rule_finder(struct inquiry *inquiry);

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is that of the table */
struct rule {
    const char *name, *title;
    rule_finder *find;
    enum value_id type; /* which shows it */
    /* Each rule has its own measure. The harm is 0 without it, and nears `worst` as it grows. */
    double least, at_half_harm, worst;
    unsigned explained_by; /* a bit for each earlier rule that makes it needless at the same line */
    const char *advice;
};

rule_finder find_deadlocks, find_starvation, find_lock_convoys, find_blocking, find_awaits,
    find_throttling, find_slow_starts, find_exceptions, find_bursts, find_hot_spots,
    find_memory_limits, find_handler_leaks, find_leaks, find_native_leaks, find_growth,
    find_induced_gcs, find_large_objects, find_gc_pressure, find_long_pauses;

void inquiry_open(struct inquiry *inquiry, const struct view *view, struct findings *findings);
bool inquiry_is_for(const struct inquiry *inquiry, enum rule_id rule);
/* For the rule at work. NULL if it is too little or is explained; else valid until the next. */
struct finding *inquiry_raise(struct inquiry *inquiry, struct suspect suspect, double measure);
/* The worst in a process; with a function that is not 0, only in that. NULL if there is none. */
const struct finding *inquiry_found(const struct inquiry *inquiry, unsigned set,
                                    struct row_key key);
/* Zeroed if nothing is known of it. */
struct ranked_row inquiry_process(const struct inquiry *inquiry, struct row_key key);
const struct vitals *inquiry_vitals(const struct inquiry *inquiry, struct row_key key);

struct selection {
    enum value_id type;
    bool (*keeps)(const struct inquiry *inquiry, struct profile_sample sample); /* or NULL */
    bool is_by_method;
    uint32_t (*charge)(const struct view *view, struct profile_sample sample); /* or NULL */
};

void suspects_free(struct suspects *suspects);
#define SCOPED_SUSPECTS(name) __attribute__((cleanup(suspects_free))) struct suspects name = {0}
void inquiry_suspects(struct inquiry *inquiry, struct selection selection, struct suspects *out);
/* Of the selection, in a process; with a function that is not 0, only at that line. */
int64_t inquiry_sum(const struct inquiry *inquiry, struct selection selection, struct row_key key);
/* The highest value of a label among those samples. */
int64_t inquiry_highest(const struct inquiry *inquiry, struct selection selection,
                        struct row_key key, enum label_key label);
/* In the JIT for the application's own threads, and not for code that it generates. */
bool sample_waits_for_jit(const struct view *view, struct profile_sample sample);
/* Adds a text and a short form of a name, unless the name is 0. */
void claim_add_name(struct finding *finding, const struct inquiry *inquiry, const char *text,
                    uint32_t name);

#define RULE_BIT(id) (1U << RULE_##id)
#define CLAIM(finding, ...) buffer_printf(&(finding)->claim, __VA_ARGS__)
#define MEBIBYTE (1024.0 * 1024)
