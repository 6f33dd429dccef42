/* It has no records of its own: its probe lets CPU samples tell what the JIT is compiling. */
#include "events/event.h"

const struct event_ops jit_event = {.type = NO_TYPE};
