/* Walks the stack of a thread that does not run, with the code and the tables that BPF uses. */
#pragma once

#include "kernel/thread_list.h"

struct stack_memory {
    bool (*read)(void *context, uint64_t address, void *to, size_t size);
    void *context;
};

/* As BPF would send it. */
struct walked_sample {
    const struct sample_record *record;
    struct span words;
};

/* It keeps what it has read of the tables, so it is for one burst of walks. NULL without memory. */
struct stack_walker *stack_walker_new(const struct programs *programs);
void stack_walker_free(struct stack_walker *walker);
/* The result is valid until the next walk. Only one thread may walk. */
struct walked_sample stack_walker_walk(struct stack_walker *walker,
                                       const struct thread_record *thread,
                                       struct stack_memory memory);
