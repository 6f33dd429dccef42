/* Turns addresses into the profile's locations, asking each source of names in turn. */
#pragma once

#include "runtimes/mono/mono_images.h"
#include "symbols/jit_logs.h"
#include "symbols/kernel_names.h"
#include "symbols/memory_names.h"
#include "symbols/native/native_names.h"

/* A zeroed one with its context set is ready. */
struct symbolizer {
    struct symbol_context context;
    struct kernel_names kernel;
    struct native_names native;
    struct images images;
    struct mono_images mono_images;
};

/* What is known of one process's managed and generated code. It must not move. */
struct process_names {
    const struct code_namer *namer; /* NULL unless it runs a .NET runtime */
    struct loaded_images loaded;
    struct memory_names memory;
    struct jit_logs logs;
};

/* Names the native frames that were located since its last call. */
void symbolizer_resolve(struct symbolizer *symbolizer);
/* Forgets every id of the profile. Each process's names must be renewed first. */
void symbolizer_renew(struct symbolizer *symbolizer);
void symbolizer_free(struct symbolizer *symbolizer);

void process_names_init(struct process_names *names, struct symbolizer *symbolizer,
                        struct process *process);
/* Notes what stayed unnamed since its last call, and why. */
void process_names_note(struct process_names *names);
/* Forgets every id of the profile and every image. */
void process_names_renew(struct process_names *names);
/* Notes what is left to note. */
void process_names_close(struct process_names *names);

/* A location's id; 0 when out of memory. query->mapping may be NULL. */
uint32_t symbolizer_locate(struct symbolizer *symbolizer, struct process_names *names,
                           struct frame_query *query);
/* Adds the C# name of the type that the runtime knows by a handle; or nothing. */
void process_names_add_type(struct process_names *names, struct type_query type,
                            struct buffer *csharp);
/* Why that added nothing. */
const char *process_names_type_problem(const struct process_names *names);
