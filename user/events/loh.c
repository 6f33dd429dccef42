/* Every large or pinned object. */
#include "events/event.h"
#include "events/gc_names.h"

static void add_labels(const struct sample_key *key, struct model *model,
                       struct sample_labels *labels)
{
    gc_add_heap_label(key, model, labels);
    model_label_number(model, labels, "bytes", (int64_t)key->object_size);
}

static struct values weigh(const struct weights *weights, int64_t cpu_period)
{
    (void)cpu_period;
    return (struct values){.of = {[VALUE_LOH_OBJECTS] = (int64_t)weights->count,
                                  [VALUE_LOH_SPACE] = (int64_t)weights->bytes}};
}

const struct event_ops loh_event = {
    .type = ALLOCATED_TYPE, .add_labels = add_labels, .weigh = weigh};
