#include "capture/active_targets.h"

#include "base/clock.h"

#define LONGEST_START_UP (2 * SECOND)

void active_targets_init(struct active_targets *active, struct targets *targets,
                         const struct probe_manager *probes)
{
    *active = (struct active_targets){.targets = targets, .probes = probes};
}

void active_targets_free(struct active_targets *active)
{
    VECTOR_FREE(&active->pids);
    VECTOR_FREE(&active->sessions);
    id_map_free(&active->members);
}

void active_targets_add(struct active_targets *active, int pid)
{
    if (!id_map_get(&active->members, (uint64_t)pid) && VECTOR_RESERVE(&active->pids, 1) &&
        id_map_put(&active->members, (uint64_t)pid, true))
        active->pids.items[active->pids.count++] = pid;
}

void active_targets_add_all(struct active_targets *active)
{
    TARGETS_FOR_EACH (target, active->targets)
        active_targets_add(active, target->process.pid);
}

static bool has_log(const struct target *target)
{
    return jit_logs_are_open(&target->names.logs);
}

void active_targets_follow_logs(struct active_targets *active)
{
    VECTOR_FOR_EACH (pid, &active->pids) {
        struct target *target = targets_find(active->targets, *pid);
        if (target && has_log(target) && jit_logs_follow(&target->names.logs)) {
            target->code_was_replaced = true;
            targets_mark_changed(active->targets, target);
        }
    }
}

/* Returns whether it needs more. Without memory for a descriptor, a time-out finds its work. */
static bool advance(struct active_targets *active, struct target *target)
{
    target_advance(target, active->probes);
    bool is_pending = !target->exited_at && probe_set_is_pending(target->probes);
    bool needs_more = is_pending || has_log(target);
    GROUPS_FOR_EACH (group, target->probes) {
        if (session_is_live(&group->session))
            (void)VECTOR_PUSH(&active->sessions,
                              (struct pollfd){.fd = group->session.stream, .events = POLLIN});
        needs_more |= probe_group_is_active(group);
    }
    active->has_pending |= is_pending;
    active->awaits_start_up |=
        is_pending && clock_now() - target->probes->attached_at < LONGEST_START_UP;
    return needs_more;
}

void active_targets_run(struct active_targets *active)
{
    size_t kept = 0;
    active->sessions.count = 0;
    active->has_pending = active->awaits_start_up = false;
    VECTOR_FOR_EACH (pid, &active->pids) {
        struct target *target = targets_find(active->targets, *pid);
        if (target && advance(active, target))
            active->pids.items[kept++] = *pid;
        else
            id_map_remove(&active->members, (uint64_t)*pid);
    }
    active->pids.count = kept;
}
