/* Which of the runtime's events any process had probes for. */
#pragma once

#include "base/message.h"
#include "kernel/uprobes.h"
#include "model/notes.h"

/* A zeroed one has seen no process. */
struct watched {
    bool has_runtime, has_pauses;
    unsigned events; /* a bit for each enum event_kind; that of GCs says nothing of their pauses */
};

/* For probes that have been on. */
void watched_add(struct watched *watched, enum event_kind event, const struct probes *probes);
/* Notes those of the chosen events that were not watched, and starts afresh. */
void watched_note(struct watched *watched, unsigned chosen, struct notes *notes);
