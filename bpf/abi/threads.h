/* What the iterator over threads tells of each one in scope. */
#pragma once

#include "bpf/abi/records.h"
#include "bpf/abi/registers.h"

/* Set by user space before it reads the iterator. */
struct thread_query {
    __u64 began_before; /* only threads in a wait that began before this; 0 for all */
    __u32 wants_stacks; /* the kernel's */
};

/* It is followed by its kernel frames. */
struct thread_record {
    struct sample_record sample; /* of its wait so far, if offcpu follows it */
    struct pt_regs registers;    /* in user mode */
    __u64 switches;              /* while this stays the same off the CPU, so does its stack */
    __u64 off_cpu_for;           /* by the scheduler's records; 0 if it keeps none */
    __u32 number, own_number;    /* in dotprof's PID namespace, and in its own */
    __u32 is_on_cpu, is_runnable;
};
