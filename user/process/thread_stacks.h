/* The part of each thread's stack that is in use, without BPF. */
#pragma once

#include "process/process.h"

struct thread_stack {
    uint32_t id;         /* as the process sees it */
    uint64_t start, end; /* both 0 if it kept running */
    char name[16];
};

struct thread_stacks {
    VECTOR(struct thread_stack) all;
};

/* The kernel tells only where a thread that waits is, so this tries for a few milliseconds. */
void thread_stacks_read(struct thread_stacks *stacks, const struct process *process);
/* From the text of a thread's file `syscall`; 0 if it runs. */
uint64_t thread_stack_pointer(struct span syscall);
