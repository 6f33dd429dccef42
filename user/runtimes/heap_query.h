/* What `dotprof heap` asks of a runtime. docs/internals/memory.md has the method. */
#pragma once

#include "model/model.h"
#include "process/memory_map.h"
#include "process/thread_stacks.h"

#define NO_HEAP_READER "dotprof reads the heap only in .NET 6 and later, with its usual runtime"

enum heap_phase {
    HEAP_COUNTING,
    HEAP_WAITING, /* for a GC's pause to end: the callback should sleep for a moment */
    HEAP_TRACING,
    HEAP_NAMING,
};

/* The objects of one type and generation that one path of holders keeps alive. */
struct heap_row {
    stack_id holders;
    text_id type;
    unsigned generation; /* up to GENERATION_COUNT, for the frozen objects */
    int64_t objects, bytes;
    bool is_estimate, is_unheld;
};

/* Why there are no holders. */
enum holders_gap {
    HOLDERS_FOUND,
    HOLDERS_TOO_LARGE,
    HOLDERS_MOVED,
    HOLDERS_NO_ROOTS,
};

struct heap_query {
    uint64_t most_memory; /* that it may take for the holders */
    uint64_t most_bytes;  /* that it may read of the heap */
    uint64_t most_words;  /* likewise, one at a time: roots, and objects that have moved */
    const struct memory_map *type_memory; /* resident pages among which the runtime has its types */
    /* Is called often. False stops the census. */
    bool (*progress)(void *context, enum heap_phase phase, uint64_t done, uint64_t all);
    void (*find_stacks)(void *context, struct thread_stacks *stacks);
    void (*add)(void *context, const struct heap_row *row);
    void *context;

    struct heap_answer {
        const char *problem; /* why there is no census, with the remedy; or NULL */
        enum holders_gap gap;
        uint64_t free_bytes, unread_bytes;
        uint64_t collections;     /* that ran during the census */
        uint64_t lost_references; /* whose objects moved before they could be followed */
        uint64_t running_threads; /* whose stacks were not read */
        uint64_t unnamed_types;
        bool has_cut_roots; /* a GC moved all before the last were read, or they are too many */
        bool was_compacted, has_young_gap; /* in each try */
        bool lost_many;                    /* references, even in the best try */
    } answer;
};
