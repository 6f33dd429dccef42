#include "capture/retries.h"

#include "base/clock.h"
#include "runtimes/runtimes.h"

#include <errno.h>

#define RETRY_INTERVAL (250 * MILLISECOND)

void retries_postpone(struct target_setup *setup, struct target *target)
{
    if (!target->is_postponed)
        target->is_postponed = VECTOR_PUSH(&setup->postponed, target->process.pid);
}

/* Of one that hangs already, only the threads can tell of a runtime. */
static void watch_if_at_risk(struct target_setup *setup, struct target *target)
{
    const struct process *process = &target->process;
    if (!target->is_watched &&
        (target->knows_code
             ? target->runtime && process->is_at_risk
             : process->setback == -ETIMEDOUT && runtimes_show_in_threads(process->directory)))
        target->is_watched = hang_watch_add(&setup->probes->pool.hang_watch, process->pid);
}

/* Since the last call. If so, it is prepared again soon. */
static bool had_setback(struct target_setup *setup, struct target *target)
{
    watch_if_at_risk(setup, target);
    if (target->setbacks_seen == target->process.setbacks)
        return false;
    target->setbacks_seen = target->process.setbacks;
    target->set_back_at = target->set_back_at ? target->set_back_at : clock_now();
    retries_postpone(setup, target);
    return true;
}

bool retries_check_sample(struct target_setup *setup, struct target *target)
{
    bool is_hit = had_setback(setup, target);
    target->has_setback_to_note |= is_hit;
    return is_hit;
}

void retries_check_preparation(struct target_setup *setup, struct target *target)
{
    if (!had_setback(setup, target))
        target->set_back_at = 0;
    else if (setup->recording_since && clock_now() - target->set_back_at > RETRY_INTERVAL)
        target->has_setback_to_note = true;
}

void retries_resume(struct target_setup *setup)
{
    size_t jobs_ended = setup->modules->fetches_ended + setup->unwind_loader.tables_built;
    if (!setup->postponed.count ||
        (jobs_ended == setup->jobs_ended && clock_now() - setup->resumed_at < RETRY_INTERVAL))
        return;
    setup->jobs_ended = jobs_ended;
    setup->resumed_at = clock_now();
    VECTOR_FOR_EACH (pid, &setup->postponed) {
        struct target *target = targets_find(&setup->targets, *pid);
        if (!target || !target->is_postponed)
            continue;
        target->is_postponed = false;
        target->files_changed = true;
        if (target->set_back_at && target->in_scope && !target->exited_at) {
            process_open(&target->process);
            probe_set_plan_again(target->probes);
        }
        targets_mark_changed(&setup->targets, target);
    }
    setup->postponed.count = 0;
}
