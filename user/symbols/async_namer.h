/* What a capture asks of a runtime that can tell what awaits its code. */
#pragma once

#include "bpf/abi/async.h"
#include "bpf/abi/records.h"
#include "model/model.h"

struct process_names;

/* Ends the name of an endpoint's method, in a stack that does not show it. */
#define HANDLER_MARK " [handler]"

struct async_sample {
    enum event_kind event;
    const frame_id *frames; /* the physical user stack, leaf first */
    size_t frame_count;
    struct span addresses, trailer; /* as BPF has sent them */
    /* Names an address of code; 0 if it cannot. */
    frame_id (*locate)(void *context, uint64_t address);
    void *context;

    /* The answer, which starts as the physical stack. */
    size_t kept;                     /* of its frames */
    frame_id awaiters[MAX_AWAITERS]; /* which follow those, innermost first */
    size_t awaiter_count;
    bool is_cut, is_in_pause; /* why more awaiters are missing */
    bool may_change;          /* as in struct frame_query */
    struct span endpoint;     /* valid until the next sample */
    frame_id handler;         /* of the endpoint; or 0 */
    char trace_id[4 * TRACE_ID_WORDS + 1], span_id[4 * SPAN_ID_WORDS + 1];
};

struct async_namer {
    /* Teaches BPF what is new in the process. Only before the recording may that take long. */
    void (*prepare)(struct process_names *names, bool can_take_long);
    void (*read_sample)(struct process_names *names, struct async_sample *sample);
    /* Of what was missed since the last call. */
    void (*add_notes)(struct process_names *names);
};
