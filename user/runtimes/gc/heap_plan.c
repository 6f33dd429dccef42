#include "runtimes/gc/heap_plan.h"

enum {
    WORD = sizeof(uint64_t),
};

static struct counter_place allocated_bytes(uint64_t bias, const struct gc_heap *heap, size_t kind)
{
    return heap->heaps
               ? (struct counter_place){heap->allocated[kind], bias + heap->heaps,
                                        bias + heap->heap_count, WORD}
               : (struct counter_place){.address = bias + heap->allocated[kind], .size = WORD};
}

static void add_counters(struct plan *plan, uint64_t bias, const struct gc_heap *heap)
{
    plan_add_counter(plan, EVENT_GC,
                     (struct counter_place){.address = bias + heap->settings, .size = WORD});
    for (size_t i = 0; i < COUNT_OF(heap->allocated) && heap->allocated[i]; i++) {
        plan_add_counter(plan, EVENT_ALLOC, allocated_bytes(bias, heap, i));
        if (i == 1)
            plan_add_counter(plan, EVENT_LOH, allocated_bytes(bias, heap, i));
    }
}

void heap_plan_add(struct plan *plan, const struct module *module, uint64_t bias,
                   const struct gc_heaps *heaps)
{
    bool has_gcs = true, has_large_objects = true;
    for (const struct gc_heap *heap = heaps->items; heap < heaps->items + heaps->count; heap++) {
        has_gcs &= heap->request && heap->begin;
        has_large_objects &= heap->publish != 0;
    }
    for (const struct gc_heap *heap = heaps->items; heap < heaps->items + heaps->count; heap++) {
        uint64_t settings = bias + heap->settings;
        if (has_gcs) {
            enum probe_kind request =
                heap->request_lacks_heap ? PROBE_GC_BARE_REQUEST : PROBE_GC_REQUEST;
            plan_add_site(plan, (struct probe_site){request, module, heap->request, settings});
            plan_add_site(plan, (struct probe_site){PROBE_GC_BEGIN, module, heap->begin, settings});
        }
        if (has_large_objects)
            plan_add_site(plan, (struct probe_site){PROBE_PUBLISH, module, heap->publish, 0});
        add_counters(plan, bias, heap);
    }
}

void heap_plan_add_live(struct plan *plan, const struct module *module, uint64_t bias,
                        const struct gc_heaps *heaps)
{
    for (const struct gc_heap *heap = heaps->items; heap < heaps->items + heaps->count; heap++) {
        plan_add_site(plan, (struct probe_site){PROBE_LIVE_PUBLISH, module, heap->publish, 0});
        if (heap->allocated[0])
            plan_add_counter(plan, EVENT_LIVE, allocated_bytes(bias, heap, 0));
    }
}
