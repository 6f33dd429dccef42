/* It has no records: capture/await_sampler.c reads each process's memory. */
#include "events/event.h"

const struct event_ops awaits_event = {.type = NO_TYPE};
