/* Samples of allocations, each of which stands for about 100 KB. */
#include "events/event.h"
#include "events/gc_names.h"

static void add_labels(const struct sample_key *key, struct model *model,
                       struct sample_labels *labels)
{
    model_label_text(model, labels, "heap", span_from(gc_heap_name(key->detail)));
}

static struct values weigh(const struct weights *weights, int64_t cpu_period)
{
    (void)cpu_period;
    return (struct values){.of = {[VALUE_ALLOC_OBJECTS] = (int64_t)weights->objects,
                                  [VALUE_ALLOC_SPACE] = (int64_t)weights->bytes}};
}

const struct event_ops alloc_event = {
    .type = ALLOCATED_TYPE, .add_labels = add_labels, .weigh = weigh};
