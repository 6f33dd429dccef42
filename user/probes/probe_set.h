/* The probes of one .NET process: a group for each event. Every function accepts NULL for none. */
#pragma once

#include "probes/probe_group.h"

/* Hears that an event's probes went off at a time: what was under way will not be seen to end. */
struct gap_listener {
    void (*on_gap)(void *context, enum event_kind event, int64_t since, struct sink *sink);
    void *context;
};

struct probe_set {
    struct probe_manager *manager;
    struct process *process;
    planner *planner;
    const struct module *awaited; /* held until it has been analysed; or NULL */
    struct gap_listener listener;
    size_t planned_mappings;
    bool (*check_start)(const struct process *process);
    bool has_started;
    int64_t attached_at;
    struct usage usage; /* when its budgets were last refilled */
    struct probe_group groups[EVENT_COUNT];
};

/* Attaches what it can at once. NULL if no chosen event has probes, or else with a note. */
struct probe_set *probe_set_open(struct probe_manager *manager, struct process *process,
                                 planner *runtime_planner, const struct module *runtime,
                                 struct gap_listener listener);
void probe_set_close(struct probe_set *set);

/* Has the next advance plan afresh. */
void probe_set_plan_again(struct probe_set *set);
/* Opens and switches the groups, within the cost limit. */
void probe_set_advance(struct probe_set *set);
/* In place of that, once the process has exited. */
void probe_set_wind_down(struct probe_set *set);
/* Whether an event is wanted, and neither on nor given up yet. */
bool probe_set_is_pending(const struct probe_set *set);
/* Fixes the moment up to which the next settling estimates. */
void probe_set_mark(struct probe_set *set);
/* Adds the estimates that are due, and notes what is missing of a capture that began at `since`. */
void probe_set_settle(struct probe_set *set, int64_t since);
/* Asks each session to end, and returns whether any has not yet. */
bool probe_set_stop_sessions(struct probe_set *set);

/* Probes fire in all of a process, but only while the thread that they were attached to lives. */
bool probe_set_needs_thread(const struct probe_set *set, int thread_id);
/* Has them moved, if that thread is exiting. Returns whether they miss events meanwhile. */
bool probe_set_follow_thread(struct probe_set *set);

#define GROUPS_FOR_EACH(group, set)                                                                \
    for (__typeof__((set)->groups[0]) *group = (set) ? (set)->groups : NULL;                       \
         group && group < (set)->groups + EVENT_COUNT; group++)
