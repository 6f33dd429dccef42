/* What the kernel side and dotprof itself had to drop or do without. */
#pragma once

#include "base/message.h"
#include "bpf/abi/records.h"
#include "model/notes.h"

enum {
    LOSS_TASK_EVENTS = COUNTER_COUNT, /* the kinds before it are enum counter */
    LOSS_MEMORY,
    LOSS_WAITS,
    LOSS_COUNT,
};

struct losses {
    uint64_t counts[LOSS_COUNT];
};

/* One word, such as "ring_full". */
const char *loss_name(int kind);
/* Says how much of each kind was lost in between, and the remedy. */
void losses_note(const struct losses *before, const struct losses *now, struct notes *notes);
