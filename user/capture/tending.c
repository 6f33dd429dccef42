#include "capture/tending.h"

#include "base/clock.h"

#define LONGEST_START_UP (2 * SECOND)

void tending_free(struct tending *tending)
{
    VECTOR_FREE(&tending->pids);
    VECTOR_FREE(&tending->sessions);
    id_map_free(&tending->members);
}

void tending_add(struct tending *tending, int pid)
{
    if (!id_map_get(&tending->members, (uint64_t)pid) && VECTOR_RESERVE(&tending->pids, 1) &&
        id_map_put(&tending->members, (uint64_t)pid, true))
        tending->pids.items[tending->pids.count++] = pid;
}

void tending_add_all(struct tending *tending)
{
    TARGETS_FOR_EACH (target, tending->targets)
        tending_add(tending, target->process.pid);
}

static struct target *find(const struct tending *tending, int pid)
{
    return id_map_get_pointer(&tending->targets->by_pid, (uint64_t)pid);
}

static bool has_log(const struct target *target)
{
    return target->names.logs.map.fd >= 0 || target->names.logs.dump.fd >= 0;
}

void tending_follow_logs(struct tending *tending)
{
    VECTOR_FOR_EACH (pid, &tending->pids) {
        struct target *target = find(tending, *pid);
        if (target && has_log(target))
            tending->targets->code_was_replaced |= jit_logs_follow(&target->names.logs);
    }
}

/* Returns whether it needs more. Without memory for a descriptor, a time-out finds its work. */
static bool tend(struct tending *tending, struct target *target)
{
    struct runtime_events *events = &target->events;
    runtime_events_advance(events, target->exited_at);
    bool is_pending = !target->exited_at && runtime_events_pending(events);
    bool needs_more = is_pending || has_log(target);
    FEEDS_FOR_EACH (feed, events) {
        bool is_live = session_is_live(&feed->session);
        if (is_live)
            (void)VECTOR_PUSH(&tending->sessions,
                              (struct pollfd){.fd = feed->session.stream, .events = POLLIN});
        needs_more |= is_live || feed->has_gap || feed->state == FEED_LAST_TURN;
    }
    tending->has_pending |= is_pending;
    tending->awaits_start_up |=
        is_pending && clock_now() - events->runtime->attached_at < LONGEST_START_UP;
    return needs_more;
}

void tending_run(struct tending *tending)
{
    size_t kept = 0;
    tending->sessions.count = 0;
    tending->has_pending = tending->awaits_start_up = false;
    VECTOR_FOR_EACH (pid, &tending->pids) {
        struct target *target = find(tending, *pid);
        if (target && tend(tending, target))
            tending->pids.items[kept++] = *pid;
        else
            id_map_remove(&tending->members, (uint64_t)*pid);
    }
    tending->pids.count = kept;
}

bool tending_stop_sessions(struct tending *tending)
{
    bool is_live = false;
    TARGETS_FOR_EACH (target, tending->targets) {
        FEEDS_FOR_EACH (feed, &target->events) {
            session_advance(&feed->session, &target->process);
            session_stop(&feed->session, &target->process);
            is_live |= session_is_live(&feed->session);
        }
    }
    return is_live;
}
