/*
 * Counts the chains of suspended async methods in a running process. It keeps the tops of the
 * chains from one reading to the next. docs/internals/awaits.md has the method.
 */
#pragma once

#include "base/intern.h"
#include "runtimes/coreclr/awaits/await_types.h"
#include "runtimes/coreclr/clr_heap.h"
#include "symbols/async_namer.h"

enum chain_flag {
    CHAIN_IS_REQUEST = 1,
    CHAIN_IS_UPGRADED = 2, /* to a WebSocket or the like */
    CHAIN_IS_RUNNING = 4,
    CHAIN_IS_CUT = 8,
    CHAIN_AWAITS_WORK = 16, /* if it is no request */
};

/* A chain without names. Equal ones have equal bytes, up to the end of their words. */
struct raw_chain {
    struct async_summary request; /* only the endpoint, its hash and the method */
    uint64_t connection_type;
    uint16_t wait, flags;
    uint32_t word_count;
    uint64_t words[MAX_AWAITERS]; /* of enum awaiter_tag, outermost first */
};

struct chain_count {
    double count, unsure; /* the latter was read since the last look at the GC */
    double pooled;        /* by the tries of this reading that a GC has cut short */
    uint32_t walks;       /* that met it */
    bool is_dull;         /* the caller sets it: chains like this one are read less often */
};

/* A zeroed one knows nothing, and needs its `gc`. */
struct census {
    struct live_gc gc;
    struct heap_scan scan;
    struct await_types types;
    uint64_t trimmed_at; /* by the scan's count of collections */
    VECTOR(struct chain_top) tops;
    VECTOR(struct known_socket) sockets;
    struct id_map dull_types; /* how many roots of each in a row had a dull chain */
    struct context_places contexts;
    int64_t contexts_found_at;
    struct id_map sites; /* where runtime-async methods are suspended */

    /* Of the last reading. */
    uint64_t clock;                    /* the GC's */
    struct intern chains;              /* struct raw_chain */
    VECTOR(struct chain_count) counts; /* in their order */
    bool lacks_field;
    struct walk_pool {
        int64_t since;
        double share; /* of its roots that each try has walked, added up */
        size_t tries, walks;
    } pool;
};

struct census_request {
    struct clr clr;
    struct pending_query *query; /* for its limits, and its answer */
    uint64_t most_reads;         /* at which it stops, as at the deadline */
    const uint64_t *setbacks;    /* the process's */
    /* Tells whether runtime-async code is the server's loop over requests. False if it has no name.
     */
    bool (*identify)(void *context, uint64_t code, bool *is_request_loop);
    void *context;
};

void census_free(struct census *census);
enum pending_result census_read(struct census *census, const struct census_request *request);
