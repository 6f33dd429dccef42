/* Sampled objects that are still alive. capture/levels keeps them, and reports them with each
 * slice. */
#include "events/event.h"
#include "events/gc_names.h"

const struct event_ops live_event = {.type = ALLOCATED_TYPE, .add_labels = gc_add_heap_label};
