/* One process's threads that are waiting for a lock, or off the CPU, and since when. */
#pragma once

#include "profile/profile_sink.h"

/* A zeroed one is empty. It holds waits of one event. */
struct waits {
    struct id_map by_thread;
};

void waits_begin(struct waits *waits, const struct sample_record *step, const struct stack *stack,
                 struct books books);
void waits_end(struct waits *waits, const struct sample_record *step, struct books books);
/* Charges the waits for their time so far. They go on. */
void waits_charge(struct waits *waits, int64_t until, struct books books);
/* Forgets them, and returns how many there were. */
size_t waits_clear(struct waits *waits);
