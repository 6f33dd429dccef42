#include "events/gc_names.h"

#include "base/span.h"

static const char *const reasons[] = {
    "alloc_small",
    "induced",
    "low_memory",
    "empty",
    "alloc_large",
    "out_of_space_soh",
    "out_of_space_loh",
    "induced_not_forced",
    "stress",
    "low_memory_blocking",
    "induced_compacting",
    "low_memory_host",
    "provisional_full",
    "low_memory_host_blocking",
    "background_tuning_soh",
    "background_tuning_loh",
    "background_stepping",
    "induced_aggressive",
};

const char *gc_reason_name(unsigned reason)
{
    if (reason == 0xff) /* dotprof's own: the runtime does not say which kind of allocation */
        return "alloc";
    return reason < COUNT_OF(reasons) ? reasons[reason] : "unknown";
}

bool gc_reason_is_induced(unsigned reason)
{
    return span_starts_with(span_from(gc_reason_name(reason)), "induced");
}

static const char *heap_name(unsigned kind)
{
    static const char *const heaps[] = {"soh", "loh", "poh"};
    return kind < COUNT_OF(heaps) ? heaps[kind] : "unknown";
}

void gc_add_heap_label(const struct sample_key *key, struct model *model,
                       struct sample_labels *labels)
{
    model_label_text(model, labels, "heap", span_from(heap_name(key->detail)));
}
