/* One process that a capture follows, with all that it keeps of it. */
#pragma once

#include "events/event.h"
#include "kernel/unwind_loader.h"
#include "probes/probe_set.h"
#include "runtimes/runtime.h"

struct target {
    struct process process;
    int parent_pid;
    unsigned scope_flags; /* enum scope_flag: its entry in the BPF map of pids */
    bool in_scope;
    bool knows_code;    /* process.code is whole */
    bool is_changed;    /* since it was last prepared */
    bool files_changed; /* since the unwinder was told */
    bool wants_unwinding;
    bool code_was_replaced; /* so its counted stacks may no longer mean what they did */
    uint32_t generation;    /* changes whenever its code was replaced */
    bool is_postponed;      /* it waits for a table, or to try again after a setback */
    uint64_t setbacks_seen;
    int64_t set_back_at; /* if the last try to prepare it failed, when the first did; or 0 */
    bool has_setback_to_note;
    bool is_watched;        /* for hangs */
    uint64_t runtime_stack; /* the start_stack of the program that the runtime was found in; or 0 */
    uint64_t start_stack;   /* of the program whose mappings were read from /proc; or 0 */
    size_t mappings_read;   /* how many there were then */
    int64_t exited_at;      /* of its last thread */
    int64_t probes_moved_at;       /* to another thread, until that is noted */
    uint32_t records_known_lost;   /* by its struct process_quota */
    const struct runtime *runtime; /* or NULL */
    struct process_names names;
    struct unwind_lease unwinding;
    struct probe_set *probes; /* or NULL */
    struct event_states events;
    struct watched_process *watched; /* which struct vitals_watch owns; or NULL */
    struct process_levels *levels;   /* which struct levels owns; or NULL */
};

/* Where an event of this process leaves its observations. */
struct event_context target_event_context(struct target *target, enum event_kind event,
                                          const struct probe_manager *manager);
void target_open_probes(struct target *target, struct probe_manager *manager,
                        const struct module *runtime);
/* Also drops the GCs and waits that are under way. */
void target_close_probes(struct target *target, const struct probe_manager *manager);
/* Notes the moves of its probes, and the setbacks that cost it something. */
void target_note(struct target *target, struct notes *notes);
/* Switches its probes within the cost limit; or, once it has exited, ends its waits for locks. */
void target_advance(struct target *target, const struct probe_manager *manager);
/* Brings its waits and estimates up to a time, and notes what is missing of a capture since
 * another. */
void target_settle(struct target *target, const struct probe_manager *manager, int64_t since,
                   int64_t until);
