#include "capture/active_targets.h"

#include "base/clock.h"

#define LONGEST_START_UP (2 * SECOND)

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

static struct target *find(const struct active_targets *active, int pid)
{
    return id_map_get_pointer(&active->targets->by_pid, (uint64_t)pid);
}

static bool has_log(const struct target *target)
{
    return target->names.logs.map.fd >= 0 || target->names.logs.dump.fd >= 0;
}

void active_targets_follow_logs(struct active_targets *active)
{
    VECTOR_FOR_EACH (pid, &active->pids) {
        struct target *target = find(active, *pid);
        if (target && has_log(target))
            active->targets->code_was_replaced |= jit_logs_follow(&target->names.logs);
    }
}

/* Returns whether it needs more. Without memory for a descriptor, a time-out finds its work. */
static bool tend(struct active_targets *active, struct target *target)
{
    struct runtime_events *events = &target->events;
    runtime_events_advance(events, target->exited_at);
    bool is_pending = !target->exited_at && runtime_events_pending(events);
    bool needs_more = is_pending || has_log(target);
    GROUPS_FOR_EACH (group, events) {
        bool is_live = session_is_live(&group->session);
        if (is_live)
            (void)VECTOR_PUSH(&active->sessions,
                              (struct pollfd){.fd = group->session.stream, .events = POLLIN});
        needs_more |= is_live || group->has_gap || group->state == GROUP_MEASURING;
    }
    active->has_pending |= is_pending;
    active->awaits_start_up |=
        is_pending && clock_now() - events->runtime->attached_at < LONGEST_START_UP;
    return needs_more;
}

void active_targets_run(struct active_targets *active)
{
    size_t kept = 0;
    active->sessions.count = 0;
    active->has_pending = active->awaits_start_up = false;
    VECTOR_FOR_EACH (pid, &active->pids) {
        struct target *target = find(active, *pid);
        if (target && tend(active, target))
            active->pids.items[kept++] = *pid;
        else
            id_map_remove(&active->members, (uint64_t)*pid);
    }
    active->pids.count = kept;
}

bool active_targets_stop_sessions(struct active_targets *active)
{
    bool is_live = false;
    TARGETS_FOR_EACH (target, active->targets) {
        GROUPS_FOR_EACH (group, &target->events) {
            session_advance(&group->session, &target->process);
            session_stop(&group->session, &target->process);
            is_live |= session_is_live(&group->session);
        }
    }
    return is_live;
}
