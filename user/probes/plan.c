#include "probes/plan.h"

#include "formats/machine_code/probe_place.h"

/* Allowances, in nanoseconds, for what BPF cannot time. `scripts/bench floors storms` checks them.
 */
enum {
    TRAP_COST = 3000,
    STEP_COST = 9000,
};

static bool is_x86(const struct probe_site *site)
{
    return site->module->elf.machine == EM_X86_64;
}

void plan_add_site(struct plan *plan, struct probe_site site)
{
    if (site.address && is_x86(&site))
        site.address += probe_place_find(elf_image_from(&site.module->elf, site.address));
    if (site.address && !VECTOR_PUSH(&plan->events[probe_event(site.kind)].sites, site))
        plan->is_out_of_memory = true;
}

void plan_add_counter(struct plan *plan, enum event_kind event, struct counter_place place)
{
    if (!VECTOR_PUSH(&plan->events[event].counter.places, place))
        plan->is_out_of_memory = true;
}

static bool needs_step(const struct probe_site *site)
{
    return is_x86(site) && !probe_place_is_cheap(elf_image_from(&site->module->elf, site->address));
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
