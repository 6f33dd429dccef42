/* Names generated code from the runtime's own memory. */
#pragma once

#include "runtimes/coreclr/live_runtime.h"
#include "runtimes/mono/mono_names.h"
#include "runtimes/native_aot/aot_image.h"
#include "symbols/jit_cache.h"
#include "symbols/namer.h"

/* A zeroed one with runtime.loaded set is ready. */
struct memory_names {
    struct live_runtime runtime;
    struct mono_names mono;
    struct aot_image aot;    /* for its types */
    struct id_map locations; /* by address, in code that stays */
    struct jit_cache methods;
    struct id_map copied_images; /* by base */
    int64_t paid_off_at; /* when the time spent on slow or vain reading has been made up for */
    /* Frames that got no name, by cause. */
    uint64_t after_exit, replaced, too_costly, unreadable;
};

void memory_names_free(struct memory_names *names);
/* Keeps only the counts of misses, and the time spent. */
void memory_names_renew(struct memory_names *names);
/* A location's id, or 0. Sets query->may_change for code that can be freed. */
uint32_t memory_names_locate(struct memory_names *names, const struct code_namer *namer,
                             struct frame_query *query);
/* Adds nothing if the type has no name. */
void memory_names_add_type(struct process_names *names, struct type_query type,
                           struct buffer *csharp);
/* For a frame that no other source could name either. */
void memory_names_count_miss(struct memory_names *names, const struct frame_query *query);
/* Says why frames had no names since its last call. */
void memory_names_note(struct memory_names *names, const char *remedy);
