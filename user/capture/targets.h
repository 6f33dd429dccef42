/* Follows processes as they fork, exec, map code and exit, and prepares those in scope. */
#pragma once

#include "kernel/task_events.h"
#include "kernel/unwind_loader.h"
#include "probes/probe_set.h"
#include "symbols/symbolizer.h"

struct target {
    struct process process;
    int parent_pid;
    unsigned scope_flags; /* enum scope_flag: its entry in the BPF map of pids */
    bool in_scope;
    bool knows_code;    /* process.code is whole */
    bool is_changed;    /* since it was last prepared */
    bool files_changed; /* since the unwinder was told */
    bool wants_unwinding;
    uint64_t start_stack;        /* of the program whose mappings were read from /proc; or 0 */
    size_t mappings_read;        /* how many there were then */
    int64_t exited_at;           /* of its last thread */
    int64_t probes_moved_at;     /* to another thread, until that is noted */
    uint32_t records_known_lost; /* by its struct process_quota */
    struct process_names names;
    struct unwind_lease unwinding;
    struct runtime_events events;
};

struct targets {
    const struct capture_options *options;
    struct dotprof_bpf *bpf;
    struct symbolizer *symbolizer;
    struct modules *modules;
    struct notes *notes;
    struct unwind_loader unwind_loader;
    struct prober prober;
    struct id_map by_pid;
    VECTOR(int) changed, exited;
    int64_t recording_since, reaped_at;
    size_t count_in_scope;
    bool code_was_replaced; /* so counted stacks may no longer mean what they did */
};

void targets_init(struct targets *targets, const struct capture_options *options,
                  struct dotprof_bpf *bpf, struct symbolizer *symbolizer);
/* Notes what was missed of each process. */
void targets_free(struct targets *targets);

/* Takes in the processes that are running already, or again after changes were lost. */
void targets_scan(struct targets *targets);
void targets_apply(struct targets *targets, const struct task_event *event);
/* The process that a sample came from, ready for its frames to be named; NULL when out of memory.
 */
struct target *targets_sampled(struct targets *targets, const struct sample_key *key);
/* Gives the processes that changed their unwind tables and probes. */
void targets_prepare(struct targets *targets);
/* Forgets the processes that have gone. */
void targets_reap(struct targets *targets);
/* Notes what stayed unnamed in each process since the last call, and why. */
void targets_note_names(struct targets *targets);
/*
 * Forgets every id of the symbolizer's profile, which may then be freed and started afresh. Frames
 * that symbolizer_resolve has not named by then stay unnamed. Files that no process has
 * mapped any more are closed, so that a deleted one gives its space back.
 */
void targets_renew_names(struct targets *targets);

#define TARGETS_FOR_EACH(target, targets)                                                          \
    for (size_t position = 0, more = 1; more; more = 0)                                            \
        for (struct target * (target);                                                             \
             ((target) = id_map_next_pointer(&(targets)->by_pid, &position));)
