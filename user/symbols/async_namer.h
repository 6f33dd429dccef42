/* What a capture asks of a runtime that can tell what awaits its code. */
#pragma once

#include "base/time_limit.h"
#include "bpf/abi/async.h"
#include "bpf/abi/records.h"
#include "model/model.h"
#include "model/wait_kind.h"

#define NO_ASYNC_NAMER "async code is read only in CoreCLR, from .NET 6"

struct process_names;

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

/* Suspended methods that await one another; or several such chains that are alike. */
struct pending_chain {
    struct async_sample methods; /* only its awaiters, `is_cut`, the endpoint and its handler */
    enum wait_kind wait;
    bool is_request;
    bool is_running; /* a thread runs what the innermost awaits, so `wait` means nothing */
    /* How many there are. A request that awaits several chains at once is shared among them. */
    double count;
};

struct pending_query {
    /* Beyond these, it reads a random part and scales the counts. */
    uint64_t heap_bytes, survivor_bytes, chain_reads;
    struct time_limit limit;
    bool counts_branches; /* in full, where a request awaits several chains at once */
    frame_id (*locate)(void *context, uint64_t address); /* as in struct async_sample */
    bool (*is_application)(const struct model *model, frame_id frame);
    /* Called only by a reading that succeeds. */
    void (*add)(void *context, const struct pending_chain *chain);
    void *context;

    /* The answer. */
    bool is_sampled;  /* the counts are estimates */
    bool is_thin;     /* and may be too low: too small a part was read */
    bool has_unnamed; /* some chains were cut at a method that has no name */
    uint64_t backlog; /* bytes of old objects that were never read; unchanged if it came to none */
    const char *problem; /* for PENDING_UNREADABLE, with the remedy */
};

enum pending_result {
    PENDING_READ,
    PENDING_IN_PAUSE,    /* nothing was tried */
    PENDING_INTERRUPTED, /* by a GC or the deadline; the next reading has less to do */
    PENDING_UNREADABLE,  /* which passes, if the runtime is just starting */
};

struct async_namer {
    /* Teaches BPF what is new in the process. Only before the recording may that take long. */
    void (*prepare)(struct process_names *names, bool can_take_long);
    void (*read_sample)(struct process_names *names, struct async_sample *sample);
    /* Of what was missed since the last call. */
    void (*add_notes)(struct process_names *names);
    /* All requests, and the other chains that have code of the application. It needs no BPF. */
    enum pending_result (*read_pending)(struct process_names *names, struct pending_query *query);
};
