/* Finds the library types that BPF reads, as a process loads them, and works out their offsets. */
#pragma once

#include "bpf/abi/async.h"
#include "runtimes/coreclr/clr.h"

enum library {
    LIBRARY_CORE,
    LIBRARY_SERVER,
    LIBRARY_ROUTING,
    LIBRARY_DIAGNOSTICS,
    LIBRARY_COUNT,
};

enum {
    MAX_LIBRARY_TYPES = 24,
};

/* A zeroed one knows nothing yet. */
struct process_facts {
    uint64_t modules[LIBRARY_COUNT];
    struct library_type {
        uint64_t handle;
        uint32_t token;
        bool was_sought;
    } types[MAX_LIBRARY_TYPES];
    struct async_process process;
    bool reads_ids;
    const char *problem; /* the first of those types that is not as expected; or NULL */
};

/* Whether a file of this name may hold one of the libraries that are still missing. */
bool process_facts_want_file(const struct process_facts *facts, struct span name);
void process_facts_offer_module(struct process_facts *facts, uint64_t module,
                                const struct metadata *metadata);
/* Looks for what is still missing, and calls `teach` for each new type. Returns whether any was. */
bool process_facts_update(struct process_facts *facts, const struct clr *clr,
                          void (*teach)(void *context, uint64_t type), void *context);
/* Adds "GET" or the like, for the server's own number. */
void process_facts_add_http_method(const struct process_facts *facts, const struct clr *clr,
                                   uint8_t method, struct buffer *out);
