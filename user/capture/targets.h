/* Follows processes as they fork, exec, map code and exit. */
#pragma once

#include "capture/target.h"
#include "kernel/task_events.h"

/* What its owner does for each target. A program lasts from a fork or an exec to the next exec or
 * exit. */
struct target_hooks {
    void (*begin_program)(void *context, struct target *target);
    void (*end_program)(void *context, struct target *target);
    /* After a thread of it has exited. Returns whether it has another. */
    bool (*keep_thread)(void *context, struct target *target);
    /* Whether its pid has come to run another program. */
    bool (*runs_another)(void *context, const struct target *target);
    /* Just before it is forgotten. */
    void (*on_gone)(void *context, struct target *target);
    void *context;
};

struct targets {
    struct target_hooks hooks;
    bool follows_all; /* and not only the processes that were added, and their descendants */
    struct notes *notes;
    struct id_map by_pid;
    VECTOR(int) changed, exited;
    int64_t reaped_at;
};

void targets_init(struct targets *targets, struct target_hooks hooks, bool follows_all,
                  struct notes *notes);
/* Ends each one's program. Leaves it empty. */
void targets_free(struct targets *targets);

/* Or NULL. A target never moves. */
struct target *targets_find(const struct targets *targets, int pid);
/* NULL when out of memory. */
struct target *targets_find_or_add(struct targets *targets, int pid);
/* Puts it in `changed`, once. */
void targets_mark_changed(struct targets *targets, struct target *target);
void targets_apply(struct targets *targets, const struct task_event *event, int64_t now);
/* After task events were lost: ends the programs that are no longer there. */
void targets_check_all(struct targets *targets, int64_t now);
/* Forgets the processes that have gone. */
void targets_reap(struct targets *targets, int64_t now);

#define TARGETS_FOR_EACH(target, targets)                                                          \
    for (size_t position = 0, more = 1; more; more = 0)                                            \
        for (struct target * (target);                                                             \
             ((target) = id_map_next_pointer(&(targets)->by_pid, &position));)
