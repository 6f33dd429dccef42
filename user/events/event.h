/* What each event does with its records. Each has a file here, and a row in model/event_table.h. */
#pragma once

#include "model/observation.h"

/* Where an event finds its traces, and leaves its observations. */
struct event_context {
    struct model *model;
    struct sink *sink;
};

/* Any function may be NULL. */
struct event_ops {
    enum {
        NO_TYPE,
        ALLOCATED_TYPE,
        THROWN_TYPE,
        LOCKED_TYPE, /* if the record has one */
    } type;          /* for the label `type` */
    /* Adds the labels that only this event has. */
    void (*add_labels)(const struct sample_key *key, struct model *model,
                       struct sample_labels *labels);
    /* Returns the labels of a trace, now that its frames have the names that they will keep. */
    labels_id (*finish_labels)(struct model *model, struct trace trace);
    /* For records of STEP_WHOLE, and their repeats. `cpu_period` is the time between two CPU
     * samples. */
    struct values (*weigh)(const struct weights *weights, int64_t cpu_period);
    /* In place of that, where a record makes several observations. */
    void (*emit)(struct observation seen, const struct weights *weights,
                 struct event_context context);

    /* The rest is for an event that comes in steps. Each process has a state, which starts zeroed.
     */
    size_t state_size;
    /* `seen` lacks only its values. It has no trace at STEP_WAIT_END and STEP_GC_SUSPEND. */
    void (*on_step)(void *state, const struct sample_record *step, struct observation seen,
                    struct event_context context);
    /* Reports what is under way, up to a time. It goes on. */
    void (*flush)(void *state, int64_t until, struct event_context context);
    /* Drops what is under way, and leaves the state zeroed. Returns how many waits those were. */
    size_t (*forget)(void *state, struct model *model);
};

#define X(id, name, ...) extern const struct event_ops name##_event;
EVENT_TABLE(X)
#undef X

extern const struct event_ops *const event_ops[EVENT_COUNT];

static inline void event_emit(struct event_context context, const struct observation *observation)
{
    context.sink->add(context.sink, context.model, observation);
}

/* Tells a time off the CPU that comes in steps from all others. */
static inline uint64_t wait_id(const struct sample_record *step)
{
    return step->key.wait_start ^ (uint64_t)step->thread_id << 42;
}

/* The states of one process's events. A zeroed one has nothing under way. */
struct event_states {
    void *of[EVENT_COUNT];
};

void event_states_add(struct event_states *states, const struct sample_record *step,
                      struct observation seen, struct event_context context);
void event_states_flush(struct event_states *states, enum event_kind event, int64_t until,
                        struct event_context context);
/* For a set of events. Returns how many waits were dropped. */
size_t event_states_forget(struct event_states *states, unsigned events, struct model *model);
