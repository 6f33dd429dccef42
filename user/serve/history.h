/* The last minutes of the capture, as slices, compressed. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

struct history_slice {
    uint64_t ended_at; /* by clock_now; it tells slices apart */
    struct buffer pprof;
};

struct history {
    VECTOR(struct history_slice) slices;
    size_t size;
    int64_t forgotten_until; /* the end of the last slice that is gone; or 0 */
    int64_t last_end;
};

void history_free(struct history *history);
void history_add(struct history *history, const struct profile *slice, int64_t ended_at);
/* Forgets the slices that ended by then, and more if they take too much memory. */
void history_forget(struct history *history, int64_t until);
/*
 * Adds the slices that ended after a time. A comment tells if some are gone. False when out of
 * memory.
 */
bool history_merge(const struct history *history, int64_t since, struct profile *into);
