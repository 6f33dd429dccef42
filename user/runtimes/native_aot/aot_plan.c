#include "runtimes/native_aot/aot_plan.h"

#include "runtimes/gc/heap_plan.h"
#include "runtimes/native_aot/aot_functions.h"

#define NO_HEAP "dotprof does not recognise its GC's heap interface; it knows that of .NET 8 to 11"
#define USE_EVENT_PIPE                                                                             \
    "NativeAOT has no probe point for them; publish it with EventSourceSupport=true, and use "     \
    "dotnet-trace"

struct findings {
    struct gc_heaps heaps;
    struct aot_functions functions;
};

static void find(const struct module *module, void *findings)
{
    struct findings *found = findings;
    gc_heaps_find(&module->elf, &found->heaps);
    found->functions = aot_functions_find(&module->elf);
}

static void plan_pauses(struct plan *plan, const struct module *module, struct aot_functions found)
{
    if (!found.suspend || !found.restart) {
        plan->events[EVENT_GC].problem = "they lack their pauses: dotprof does not find where it "
                                         "suspends its threads; publish it with StripSymbols=false";
        return;
    }
    plan_add_site(plan, EVENT_GC, (struct probe_site){PROBE_GC_SUSPEND, module, found.suspend, 0});
    plan_add_site(plan, EVENT_GC, (struct probe_site){PROBE_GC_RESTART, module, found.restart, 0});
}

static void plan_module(struct plan *plan, const struct module *module, uint64_t bias,
                        const struct findings *found)
{
    struct event_plan *events = plan->events;
    heap_plan_add(plan, module, bias, &found->heaps);
    if (events[EVENT_GC].sites.count)
        plan_pauses(plan, module, found->functions);
    else
        events[EVENT_GC].problem = NO_HEAP;
    if (!events[EVENT_LOH].sites.count)
        events[EVENT_LOH].problem = NO_HEAP;
    events[EVENT_ALLOC].problem = events[EVENT_EXCEPTIONS].problem =
        events[EVENT_CONTENTION].problem = USE_EVENT_PIPE;
}

/* Each NativeAOT library has a GC of its own. The first file's is followed: the program's, if any.
 */
void native_aot_plan(struct planning *planning, struct process *process, struct plan *plan)
{
    VECTOR_FOR_EACH (mapping, &process->code.mappings) {
        uint64_t bias;
        if (!mapping_elf_bias(mapping, &bias) || mapping->module->runtime != RUNTIME_NATIVE_AOT)
            continue;
        const struct findings *found =
            planning_find(planning, mapping->module, sizeof(*found), find);
        if (found)
            plan_module(plan, mapping->module, bias, found);
        plan->is_out_of_memory |= !found;
        return;
    }
}
