/* What the BPF programs send to user space, and what they count for it. */
#pragma once

#include "bpf/abi/types.h"

enum {
    MAX_KERNEL_FRAMES = 127,
    MAX_USER_FRAMES = 512,
    MAX_TYPE_WORDS = 256, /* four UTF-16 units each */
    KERNEL_NAME_SIZE = 512,
};

/* user/model/event_table.h has a row for each. */
enum event_kind {
    EVENT_CPU,
    EVENT_GC,
    EVENT_ALLOC,
    EVENT_LOH,
    EVENT_EXCEPTIONS,
    EVENT_CONTENTION,
    EVENT_OFFCPU,
    EVENT_JIT,
    EVENT_AWAITS,
    EVENT_LIVE,
    EVENT_NATIVE,
    EVENT_COUNT,
};

/* A GC or a wait comes in several records, which user space puts together. */
enum step {
    STEP_WHOLE,
    STEP_GC_REQUEST, /* with the stack; of several threads that ask at once, one gets its GC */
    STEP_GC_SUSPEND,
    STEP_GC_START,
    STEP_GC_RESTART,
    STEP_GC_AT_ONCE, /* a start with the stack; this thread's request, if any, counts instead */
    STEP_WAIT_BEGIN, /* with the stack */
    STEP_WAIT_END,
    STEP_WAIT_HOLDER, /* with the stack of the thread that held the lock, and the waiter's id */
    STEP_WAIT_SO_FAR, /* with the stack, and the times of a wait that goes on */
    STEP_WAIT_REST,   /* the same at its end; the times are those of the whole wait */
    STEP_FOLLOWED,    /* with the stack, and the ticket of an object that BPF follows from now on */
    STEP_PAGE,        /* with the stack, and the number of a sampled page that it touches first */
    STEP_CHUNK,       /* the same for any page, in a chunk that has no sampled page yet */
};

ABI_INLINE int step_has_stack(enum step step)
{
    return step == STEP_WHOLE || step == STEP_GC_REQUEST || step == STEP_GC_AT_ONCE ||
           step == STEP_WAIT_BEGIN || step >= STEP_WAIT_HOLDER;
}

/* Whether a GC's pause has begun or is about to. */
ABI_INLINE int step_is_in_pause(enum step step)
{
    return step == STEP_GC_REQUEST || step == STEP_GC_SUSPEND || step == STEP_GC_START;
}

/* The runtime's numbers. */
enum heap {
    HEAP_SMALL,
    HEAP_LARGE,
    HEAP_PINNED,
    HEAP_UNKNOWN,
};

enum {
    GC_REASON_INDUCED = 1,
    GENERATION_UNKNOWN = 0xff,
    LARGE_OBJECT_SIZE = 85000, /* no setting lowers it */
};

enum sample_flag {
    SAMPLE_TRUNCATED = 1, /* the stack did not reach its thread's start */
    SAMPLE_TYPE_CUT = 2,  /* the type's name goes on past MAX_TYPE_WORDS */
    SAMPLE_ESTIMATED = 4, /* it stands for others that were passed over */
    SAMPLE_BACKGROUND =
        8, /* a GC that runs while the application does, or a suspension during one */
    SAMPLE_NOT_FOR_GC = 16,     /* a suspension */
    SAMPLE_IS_PREPARATION = 32, /* a suspension for the GC's own upkeep */
};

enum counter {
    COUNTER_RING_FULL,         /* samples lost */
    COUNTER_NO_SCRATCH,        /* samples lost */
    COUNTER_STACKS_FULL,       /* samples sent one by one instead of counted */
    COUNTER_STACK_READ,        /* stacks cut short by unreadable memory */
    COUNTER_EVENT_READ,        /* events without a type or a size */
    COUNTER_KERNEL_STACK,      /* samples without their kernel frames */
    COUNTER_SCOPE_FULL,        /* descendants of the command that are not followed */
    COUNTER_SLEEPERS_FULL,     /* off-CPU samples lost */
    COUNTER_WAITS_UNSEEN,      /* off-CPU samples lost */
    COUNTER_LONG_WAITS_PASSED, /* over, for the cost limit */
    COUNTER_FAULT_STACKS,      /* not walked, for the cost limit */
    COUNTER_COUNT,
};

/* Of a time off the CPU. */
enum wait_part {
    PART_BLOCKED,
    PART_RUNNABLE,
    PART_THROTTLED,
    WAIT_PARTS,
};

#define EXACT_WAIT 10000000ULL /* nanoseconds; only shorter waits are sampled */

/* What a sample adds to its stack. */
struct weights {
    __u64 count;
    union {
        struct {
            __u64 bytes, objects;
            union {           /* these are no weights */
                __u64 locked; /* the address of what a thread begins to wait for */
                __u64 place;  /* see the step */
            };
        };
        __u64 times[WAIT_PARTS];
    };
};

/* With the words that follow it, all that tells one counted stack from another. */
struct sample_key {
    __u32 pid;
    __u8 event;
    __u8 flags;
    /* A GC's reason, an allocation's heap, whether it is a `throw;`, or a wait began in a pause. */
    __u16 detail;
    __u16 type_words;
    __u16 kernel_frames;
    __u16 user_frames;
    __u8 step;
    __u8 generation;
    __u64 type_handle; /* where there are no words for the type; or the method being compiled */
    union {
        __u64 object_size; /* of a large or a followed object */
        __u64 lock;        /* tells apart those that threads wait for; or 0 */
        __u64 wait_start;  /* of a wait that comes in steps */
    };
    __u64 start_time;  /* tells reuses of a pid apart */
    __u64 start_stack; /* tells the programs that one process runs apart */
    char thread[COMM_SIZE];
};

/*
 * A stack's first sample in an epoch. It is followed by the type's name, the kernel frames and the
 * user frames, leaf first. A caller's address points into its call instruction.
 */
struct sample_record {
    __u64 stack_id; /* under which repeats are counted; 0 if each is sent too */
    __u64 time;
    __u64 duration; /* of a wait that ends at that time; or 0 */
    __u32 epoch;
    __u32 thread_id; /* the kernel's own */
    struct weights weights;
    struct sample_key key;
};

/*
 * A sample's words are stored as a chain of chunks, each keyed by its content and the id of the
 * chunk before. The kernel compares whole keys, so two samples share an entry only if equal:
 * the last chunk starts with the sample_key, which has its length.
 */
enum {
    CHUNK_WORDS = 14,
};

struct chunk_key {
    __u64 parent_id;
    __u32 epoch;
    __u32 generation; /* of its process, in a last chunk; or 0 */
    __u64 words[CHUNK_WORDS];
};

struct chunk {
    __u64 id;
    __u64 was_sent;
};

/* A stack's repeats are added up, as struct weights, for each step of time. */
struct repeat_key {
    __u64 stack_id;
    __u64 step;         /* from the start of the recording */
    __u32 steps_before; /* that each of these waits reaches into */
    __u32 epoch;
};

/* Which records wake the reader. */
enum sleep {
    SLEEP_NONE,
    SLEEP_LIGHT, /* it will wake soon, so only an urgent one does */
    SLEEP_DEEP,
};

/* What DOTPROF_DEBUG has the programs count, for benchmarks. */
enum program_group {
    PROGRAMS_OF_TIMER,
    PROGRAMS_OF_PROBES,
    PROGRAMS_OF_OTHERS,
    PROGRAM_GROUPS,
};

struct program_time {
    __u64 time, runs;
};

/* Stands for a frame whose return address the GC had replaced. */
#define HIJACKED_ADDRESS 1
