/* Puts sample records and task events in order of time, so that each sample meets the mappings it
 * ran in. */
#pragma once

#include "base/buffer.h"
#include "bpf/abi/records.h"
#include "kernel/task_events.h"

/* A zeroed one is empty. */
struct batch {
    struct buffer records; /* each after its size */
    uint64_t dropped;      /* for lack of memory */
    /* Task events after this time wait for a later batch, unless a record is later still: the
     * samples before them may not be here yet. */
    uint64_t settled;
    bool holds_back; /* the records of held_epoch wait too, and the task events after them */
    uint32_t held_epoch;
};

struct batch_handler {
    void (*on_task_event)(void *context, const struct task_event *event);
    /* `words` follow the record. */
    void (*on_record)(void *context, const struct sample_record *record, struct span words);
    void *context;
};

void batch_add(struct batch *batch, struct span record);
/* Takes what it delivers out of the batch, and out of the pending task events, which are sorted. */
void batch_deliver(struct batch *batch, struct task_events *task_events,
                   struct batch_handler handler);
