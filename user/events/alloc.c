/* Samples of allocations, each of which stands for about 100 KB. */
#include "events/event.h"
#include "events/gc_names.h"

static struct values weigh(const struct weights *weights, int64_t cpu_period)
{
    (void)cpu_period;
    return (struct values){.of = {[VALUE_ALLOC_OBJECTS] = (int64_t)weights->objects,
                                  [VALUE_ALLOC_SPACE] = (int64_t)weights->bytes}};
}

const struct event_ops alloc_event = {
    .type = ALLOCATED_TYPE, .add_labels = gc_add_heap_label, .weigh = weigh};
