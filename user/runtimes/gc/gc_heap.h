/* Finds the GC's own functions and variables through its heap interface, without symbols. */
#pragma once

#include "formats/machine_code/array_getter.h"
#include "formats/machine_code/code_file.h"

enum {
    GENERATION_VARIABLES = 8,
};

/* Addresses in the file. A function's is its first instruction, as formats/machine_code/functions.h
 * finds it. */
struct gc_heap {
    uint64_t settings;       /* of the current GC; they start with its index */
    uint64_t request;        /* GarbageCollectGeneration: every GC is asked for through it; or 0 */
    uint64_t begin;          /* do_pre_gc: once for each GC, when its settings are final; or 0 */
    uint64_t publish;        /* PublishObject: each large or pinned object; or 0 */
    uint64_t pause_flag;     /* set while the runtime is suspended; or 0 */
    bool request_lacks_heap; /* the compiler has dropped its first argument, which it never uses */
    /*
     * Two counts of bytes allocated, small and then large or pinned; or 0. Where `heaps` is set,
     * each server heap has its own, and these are their offsets.
     */
    uint64_t allocated[2];
    uint64_t heaps, heap_count;
    /* CollectionCount: of background GCs, and of each generation, which a server heap holds. */
    struct array_getter counts;
    uint64_t of_generations[GENERATION_VARIABLES]; /* those that WhichGeneration uses, and then 0 */
};

/* A binary has one for workstation GC and one for server GC. A process uses one. */
struct gc_heaps {
    struct gc_heap items[2];
    size_t count;
};

void gc_heaps_find(const struct code_file *file, struct gc_heaps *found);
/* Much quicker, and without `begin`. */
void gc_heaps_find_variables(const struct code_file *file, struct gc_heaps *found);
/* The address of the runtime's 32-bit count of exceptions; or 0. */
uint64_t exception_counter_find(const struct code_file *runtime);
