/* A running CoreCLR, with the metadata of the modules that it has loaded. */
#pragma once

#include "runtimes/coreclr/clr_code.h"
#include "runtimes/coreclr/threading/lock_waits.h"
#include "runtimes/coreclr/threading/thread_pool.h"
#include "runtimes/gc/gc_regions.h"
#include "symbols/process_names.h"

/* The state of CoreCLR's namer. */
struct live_runtime {
    struct loaded_images *loaded;
    struct clr clr;
    bool is_open, has_gc;
    struct live_gc gc; /* only its table and its free type */
    struct clr_pool pool;
    struct locked_types locked_types;
    VECTOR(struct clr_section) sections; /* those that stay, sorted */
    struct id_map loose_stubs;           /* see stubs.h */
    struct id_map named_types;           /* ids in type_names, of those that stay */
    struct intern type_names;
    struct compiled_method {
        uint64_t handle;
        int64_t read_at;
        struct buffer name;
    } compiled;                 /* the last one that the JIT was seen to work on */
    struct async_reader *async; /* or NULL */
};

void live_runtime_free(void *state);
/* NULL if it cannot be read. Tries again on each call: one that is starting has empty tables. */
struct live_runtime *live_runtime_open(struct process_names *names);
struct clr_section live_runtime_section(struct live_runtime *runtime, uint64_t address);
/* NULL until the GC has started, or if it is not recognised. */
const struct live_gc *live_runtime_gc(struct live_runtime *runtime);
/* Sets what only the GC's code tells: its pause flags, settings and counters. */
bool coreclr_find_gc_variables(const struct process *process, struct live_gc *live);
