/* Every throw. */
#include "events/event.h"

static struct values weigh(const struct weights *weights, int64_t cpu_period)
{
    (void)cpu_period;
    return (struct values){.of[VALUE_EXCEPTIONS] = (int64_t)weights->count};
}

const struct event_ops exceptions_event = {.type = THROWN_TYPE, .weigh = weigh};
