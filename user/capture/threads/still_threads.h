/* Reads the traces of threads that do not run. Each is valid only if its thread has not moved. */
#pragma once

#include "capture/target_setup.h"
#include "kernel/stack_walker.h"

struct still_thread {
    struct target *target; /* NULL when out of memory */
    struct trace trace;    /* not held */
    bool is_whole;         /* its stack reaches the thread's start */
};

/* Whether the tables for its stack are there. If not, they are asked for. */
bool still_thread_is_ready(struct target_setup *setup, const struct thread_record *thread);
/* Without `reads_memory`, the stack has only the kernel's frames and the one that called it. */
struct still_thread still_thread_read(struct target_setup *setup, struct stack_walker *walker,
                                      const struct thread_record *thread, bool reads_memory);
