/* One process's threads that are waiting, and since when: the state of each event that is a wait.
 */
#pragma once

#include "events/event.h"

struct waits {
    struct id_map by_thread;
};

/* Begins or ends a thread's wait, whose time goes to `value`. */
void waits_add_step(struct waits *waits, const struct sample_record *step, struct observation seen,
                    enum value_id value, struct event_context context);
/* As in struct event_ops. */
void waits_flush(void *waits, int64_t until, struct event_context context);
size_t waits_forget(void *waits, struct model *model);
