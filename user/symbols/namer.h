/* What differs between runtimes in how their generated code and their types are named. */
#pragma once

#include "symbols/context.h"

struct memory_names;
struct process_names;

/* Any function may be NULL. Those that locate return a location's id, or 0. */
struct type_query {
    uint64_t handle;
    bool is_thrown; /* an exception's, which must be named as the runtime's own event names it */
};

struct code_namer {
    uint32_t (*locate_in_memory)(struct memory_names *names, struct frame_query *query);
    /* For a name from a perf map or a jitdump. */
    uint32_t (*locate_logged)(struct frames *frames, struct span name, struct span file);
    void (*add_type)(struct process_names *names, struct type_query type, struct buffer *csharp);
    const char *remedy;   /* for frames that memory did not name */
    const char *no_types; /* why there is no add_type, with the remedy; or NULL */
    bool reads_monos_logs;
};

extern const struct code_namer coreclr_namer, old_coreclr_namer, mono_namer, mono_vm_namer,
    native_aot_namer;
