/* Gets one .NET process's GC events: probes, then a session once the runtime has started. */
#pragma once

#include "capture/probes.h"
#include "capture/session.h"

/* A zeroed one is idle. */
struct runtime_events {
    struct probes probes;
    struct session session;
    bool awaits_start_up;
    int64_t attached_at, opened_at;
};

void runtime_events_attach(struct runtime_events *events, struct prober *prober,
                           const struct process *process, const struct module *runtime);
void runtime_events_advance(struct runtime_events *events, const struct process *process);
/* Whether the events are wanted, and neither on nor given up yet. */
bool runtime_events_pending(const struct runtime_events *events);
/* Notes what was missed of a capture that began at `since`. */
void runtime_events_close(struct runtime_events *events, const struct process *process,
                          int64_t since, struct notes *notes);
