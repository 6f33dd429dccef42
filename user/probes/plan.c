#include "probes/plan.h"

#include "base/cursor.h"

/* Allowances, in nanoseconds, for what BPF cannot time. `scripts/bench floors storms` checks them.
 */
enum {
    TRAP_COST = 3000,
    STEP_COST = 9000,
};

void plan_add_site(struct plan *plan, struct probe_site site)
{
    if (site.address && !VECTOR_PUSH(&plan->events[probe_event(site.kind)].sites, site))
        plan->is_out_of_memory = true;
}

void plan_add_counter(struct plan *plan, enum event_kind event, struct counter_place place)
{
    if (!VECTOR_PUSH(&plan->events[event].counter.places, place))
        plan->is_out_of_memory = true;
}

/* The kernel emulates a push. Past most other instructions it steps, which takes a second trap. */
static bool needs_step(const struct probe_site *site)
{
#ifdef __x86_64__
    uint64_t code = span_uint(elf_image_from(&site->module->elf, site->address), 0, 2);
    return (code & 0xf8) != 0x50 && (code & 0xf8ff) != 0x5041;
#else
    (void)site;
    return false;
#endif
}

uint32_t plan_hit_cost(const struct event_plan *plan)
{
    size_t steps = 0;
    VECTOR_FOR_EACH (site, &plan->sites)
        steps += needs_step(site);
    return TRAP_COST + (uint32_t)(steps ? STEP_COST * steps / plan->sites.count : 0) +
           plan->runtime_cost;
}

void plan_free(struct plan *plan)
{
    for (int i = 0; i < EVENT_COUNT; i++) {
        VECTOR_FREE(&plan->events[i].sites);
        VECTOR_FREE(&plan->events[i].counter.places);
    }
}
