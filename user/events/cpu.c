/* Samples of the CPU timer. */
#include "events/event.h"

static struct values weigh(const struct weights *weights, int64_t cpu_period)
{
    int64_t count = (int64_t)weights->count;
    return (struct values){.of = {[VALUE_SAMPLES] = count, [VALUE_CPU] = count * cpu_period}};
}

const struct event_ops cpu_event = {.weigh = weigh};
