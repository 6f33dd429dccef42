/* What is known of one process's managed and generated code, and of its types. */
#pragma once

#include "kernel/async_facts.h"
#include "symbols/jit_logs.h"
#include "symbols/namer.h"

struct process_names {
    struct symbol_context *context;
    struct process *process;
    const struct code_namer *namer; /* NULL unless it runs a .NET runtime */
    void *state;                    /* the namer's */
    const char *problem;            /* why the namer cannot read the runtime; or NULL */
    struct loaded_images loaded;
    struct jit_logs logs;
    struct jit_cache methods;
    struct async_facts async_facts;
    uint32_t space;      /* of the frames in code that stays */
    int64_t paid_off_at; /* when the time spent on slow or vain reading has been made up for */
    bool was_refused;    /* the last look-up, because too much of that time was still owed */
    /* Not read again for a moment, unless the count of fetches that have ended changes. */
    struct id_map set_back_addresses;
    int64_t set_back_since;
    size_t fetches_ended;
    /* Frames that got no name, by cause. */
    uint64_t after_exit, set_back, replaced, too_costly, unreadable;
};

void process_names_init(struct process_names *names, struct symbol_context *context,
                        struct images *images, struct process *process);
/* Notes what is left to note. */
void process_names_close(struct process_names *names);
void process_names_set_namer(struct process_names *names, const struct code_namer *namer);
/* The namer's state, zeroed at first; NULL when out of memory. */
void *process_names_state(struct process_names *names);
/* NULL unless its async code is to be read, and can be. */
const struct async_namer *process_names_async(const struct process_names *names);
/* Notes what stayed unnamed since its last call, and why. */
void process_names_note(struct process_names *names);

/* From its perf map or jitdump; 0 if neither names the address. */
frame_id process_names_logged(struct process_names *names, const struct frame_query *query);
/* For code that is in no file: from memory, or else from its logs; or 0. */
frame_id process_names_generated(struct process_names *names, struct frame_query *query);
/* Adds the C# name of the type that the runtime knows by a handle; or notes why it cannot. */
void process_names_add_type(struct process_names *names, struct type_query type,
                            struct buffer *csharp);
