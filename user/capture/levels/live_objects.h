/* The stacks of the objects that BPF follows in one process. */
#pragma once

#include "bpf/abi/live.h"
#include "capture/target.h"

/* A zeroed one follows none. */
struct live_objects {
    volatile struct followed_heap *heap; /* BPF's; or NULL */
    unsigned number;                     /* of that, from 1 */
    struct sampled_object *samples;      /* one for each of its slots */
    uint64_t noted_lost, noted_unplaced, taken_pause_time;
    int64_t waiting_since; /* for the GC to be recognised; or 0 */
    int64_t restarted_at;  /* or 0 */
    bool lacks_room;
};

/* `taken` has a bit for each of BPF's tables that is in use. */
void live_objects_free(struct live_objects *objects, struct model *model, uint64_t *taken);
/* Gives its probes a table, once they are on and its GC has started. Call it often. */
void live_objects_connect(struct live_objects *objects, struct target *target,
                          struct programs *programs, uint64_t *taken);
void live_objects_add(struct live_objects *objects, struct target *target,
                      const struct sample_record *record, struct trace trace);
void live_objects_report(const struct live_objects *objects, int pid, struct event_context context);
/* Notes what they lack. */
void live_objects_note(struct live_objects *objects, const struct target *target);
void live_objects_take_vitals(struct live_objects *objects, struct vitals *figures);
