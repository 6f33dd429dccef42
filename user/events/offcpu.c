/* The time that threads spend off the CPU. */
#include "events/waits.h"

static void on_step(void *waits, const struct sample_record *step, struct observation seen,
                    struct event_context context)
{
    waits_add_step(waits, step, seen, VALUE_OFF_CPU, context);
}

const struct event_ops offcpu_event = {.state_size = sizeof(struct waits),
                                       .on_step = on_step,
                                       .flush = waits_flush,
                                       .forget = waits_forget};
