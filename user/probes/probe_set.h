/* One process's events other than CPU samples: their feeds, and what is under way in them. */
#pragma once

#include "events/gc.h"
#include "events/waits.h"
#include "probes/probe_group.h"

struct probed_runtime {
    planner *planner;
    size_t planned_mappings;
    bool has_started;
    int64_t attached_at;
    struct usage usage; /* when its feeds were last paid */
    struct probe_group groups[EVENT_COUNT];
    struct gc_tracker gcs;
    struct waits lock_waits;
};

/* A zeroed one is idle. */
struct runtime_events {
    struct probed_runtime *runtime; /* or NULL */
    struct waits off_cpu;
    struct ledger *ledger; /* set before a wait is added */
};

/* The process must not move. */
void runtime_events_plan(struct runtime_events *events, struct prober *prober,
                         struct process *process, planner *runtime_planner);
/* Opens and switches the feeds, within the cost limit. `exited_at` is 0 while the process runs. */
void runtime_events_advance(struct runtime_events *events, int64_t exited_at);
/* Whether an event is wanted, and neither on nor given up yet. */
bool runtime_events_pending(const struct runtime_events *events);
/* Where the values of an event at that time go. */
struct books runtime_events_books(struct runtime_events *events, struct ledger *capture,
                                  enum event_kind event, int64_t time);
/* Fixes the moment up to which the next settling estimates. */
void runtime_events_mark(struct runtime_events *events);
/* Brings waits and estimates up to a time, and notes what is missing of a capture since another. */
void runtime_events_settle(struct runtime_events *events, int64_t since, int64_t until);
/* Drops the GCs and waits under way, and returns how many waits those were. */
size_t runtime_events_forget(struct runtime_events *events);
/* Also settles them, unless `since` is 0. */
void runtime_events_close(struct runtime_events *events, const struct process *process,
                          int64_t since, struct notes *notes);

#define GROUPS_FOR_EACH(group, events)                                                             \
    for (struct probe_group * (group) = (events)->runtime ? (events)->runtime->groups : NULL;      \
         (group) && (group) < (events)->runtime->groups + EVENT_COUNT; (group)++)
