/* Where NativeAOT's events can be probed: in the GC that is linked into the program. */
#include "runtimes/gc/heap_plan.h"
#include "runtimes/native_aot/aot_functions.h"
#include "runtimes/native_aot/native_aot.h"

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
    struct code_file file;
    code_file_open(&file, &module->elf);
    gc_heaps_find(&file, &found->heaps);
    found->functions = aot_functions_find(&file);
    code_file_close(&file);
}

const struct module_data_kind native_aot_findings = {sizeof(struct findings), find, NULL};

static void plan_pauses(struct plan *plan, const struct module *module, struct aot_functions found)
{
    if (!found.suspend || !found.restart) {
        plan->events[EVENT_GC].problem = "they lack their pauses: dotprof does not find where it "
                                         "suspends its threads; publish it with StripSymbols=false";
        return;
    }
    plan_add_site(plan, (struct probe_site){PROBE_GC_SUSPEND, module, found.suspend, 0});
    plan_add_site(plan, (struct probe_site){PROBE_GC_RESTART, module, found.restart, 0});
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
    events[EVENT_LIVE].problem = "dotprof follows them only in CoreCLR; use the event loh";
    events[EVENT_ALLOC].problem = events[EVENT_EXCEPTIONS].problem =
        events[EVENT_CONTENTION].problem = USE_EVENT_PIPE;
}

/* Each NativeAOT library has a GC of its own. The first file's is followed: the program's, if any.
 */
void native_aot_plan(const struct planning *planning, struct process *process, struct plan *plan)
{
    (void)planning;
    struct mapped_module file = process_next_module(process, native_aot_is_in, &(size_t){0});
    const struct findings *found =
        file.module ? module_data(file.module, &native_aot_findings) : NULL;
    if (found)
        plan_module(plan, file.module, file.bias, found);
    plan->is_out_of_memory |= file.module && !found;
}
