/*
 * Shares the time that threads wait for a lock among those that hold it meanwhile. Each holder is
 * charged, when it lets go, with what all the waiters have waited since the one before it did.
 */
#pragma once

#include "events/event.h"

/* One process's locks that have waiters. A zeroed one is empty. */
struct lock_blame {
    struct id_map by_lock;
};

/* `change` is how many more threads wait with this trace; it is negative at the end of a wait. */
void lock_blame_count(struct lock_blame *blame, struct model *model, uint64_t id,
                      const struct observation *waiter, int64_t change);
/*
 * For a holder that has woken a thread, which had slept since a time. A wake that cannot account
 * for the time owed was for another reason, and is ignored.
 */
void lock_blame_charge(struct lock_blame *blame, uint64_t id, int64_t slept_since,
                       struct observation holder, struct event_context context);
void lock_blame_free(struct lock_blame *blame, struct model *model);
/* Charges a holder with one waiter's time. */
void lock_blame_emit(struct observation holder, struct trace waiter, int64_t time,
                     struct event_context context);
