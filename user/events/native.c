/* Sampled pages that are still resident. capture/levels keeps them, and reports them with each
 * slice. */
#include "events/event.h"

const struct event_ops native_event = {.type = NO_TYPE};
