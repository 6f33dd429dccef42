/* Which of the runtime's events any process had probes for. */
#pragma once

#include "base/message.h"
#include "kernel/uprobes.h"
#include "model/notes.h"

/* A zeroed one has seen no process. */
struct traced_events {
    bool has_runtime, has_pauses;
    unsigned events; /* a bit for each enum event_kind; that of GCs says nothing of their pauses */
};

/* For probes that have been on. */
void traced_events_add(struct traced_events *traced, enum event_kind event,
                       const struct probes *probes);
/* Notes those of the chosen events that had none, and starts afresh. */
void traced_events_note(struct traced_events *traced, unsigned chosen, struct notes *notes);
