/* The records, tables and limits that the BPF programs and user space both use. */
#pragma once

#ifdef __bpf__
#include "vmlinux/vmlinux.h"
#else
#include <linux/types.h>
#endif

enum {
    MAX_KERNEL_FRAMES = 127,
    MAX_USER_FRAMES = 512,
    MAX_TYPE_WORDS = 256, /* four UTF-16 units each */
    COMM_SIZE = 16,
    KERNEL_NAME_SIZE = 512,
    MAX_SCOPE_NAMES = 8,
    MAX_SCOPE_CGROUPS = 8,
};

enum event_kind {
    EVENT_CPU,
    EVENT_GC,
    EVENT_ALLOC,
    EVENT_LOH,
    EVENT_EXCEPTIONS,
    EVENT_CONTENTION,
    EVENT_OFFCPU,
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
};

static inline __attribute__((always_inline)) int step_has_stack(enum step step)
{
    return step == STEP_WHOLE || step == STEP_GC_REQUEST || step == STEP_GC_AT_ONCE ||
           step == STEP_WAIT_BEGIN;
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
    SAMPLE_TRUNCATED = 1,   /* the stack did not reach its thread's start */
    SAMPLE_TYPE_CUT = 2,    /* the type's name goes on past MAX_TYPE_WORDS */
    SAMPLE_ESTIMATED = 4,   /* it stands for others that were passed over */
    SAMPLE_BACKGROUND = 8,  /* a GC that runs beside the application, or a suspension during one */
    SAMPLE_NOT_FOR_GC = 16, /* a suspension */
    SAMPLE_IS_PREPARATION = 32, /* a suspension for the GC's own upkeep */
};

enum counter {
    COUNTER_RING_FULL,     /* samples lost */
    COUNTER_NO_SCRATCH,    /* samples lost */
    COUNTER_STACKS_FULL,   /* samples sent one by one instead of counted */
    COUNTER_STACK_READ,    /* stacks cut short by unreadable memory */
    COUNTER_EVENT_READ,    /* events without a type or a size */
    COUNTER_KERNEL_STACK,  /* samples without their kernel frames */
    COUNTER_SCOPE_FULL,    /* descendants of the command that are not followed */
    COUNTER_SLEEPERS_FULL, /* off-CPU samples lost */
    COUNTER_COUNT,
};

/* What a sample adds to its stack. */
struct weights {
    __u64 count;
    __u64 bytes;
    __u64 objects;
};

/* With the words that follow it, all that tells one counted stack from another. */
struct sample_key {
    __u32 pid;
    __u8 event;
    __u8 flags;
    __u16 detail; /* a GC's reason or an allocation's heap */
    __u16 type_words;
    __u16 kernel_frames;
    __u16 user_frames;
    __u8 step;
    __u8 generation;
    __u64 type_handle; /* where there are no words for the type */
    __u64 object_size; /* of a large object */
    __u64 start_time;  /* tells reuses of a pid apart */
    __u64 start_stack; /* tells the programs that one process runs apart */
    char thread[COMM_SIZE];
};

/*
 * A stack's first sample in an epoch. It is followed by the type's name, the kernel frames and the
 * user frames, leaf first. A caller's address points into its call instruction.
 */
struct sample_record {
    __u64 stack_id; /* under which repeats are counted; 0 if they are announced too */
    __u64 time;
    __u32 epoch;
    __u32 thread_id; /* the kernel's own */
    struct weights weights;
    struct sample_key key;
};

/*
 * A sample's words are stored as a chain of chunks, each keyed by its content and the id of the
 * chunk before. The kernel compares whole keys, so two samples share an entry only if equal.
 */
enum {
    CHUNK_WORDS = 14,
};

struct chunk_key {
    __u64 parent_id;
    __u32 epoch;
    __u32 words_left;
    __u64 words[CHUNK_WORDS];
};

struct chunk {
    __u64 id;
    __u64 was_sent;
    struct weights repeats;
};

enum scope_flag {
    SCOPE_MEMBER = 1,
    SCOPE_INHERITED = 2, /* its children are members too */
};

struct scope_cgroup {
    __u64 id;
    __u64 hierarchy; /* 0 for cgroup v2 */
};

struct settings {
    __u32 pid_namespace; /* its inode number */
    __u32 own_pid;
    __u32 everything;
    __u32 sends_large_objects; /* each one, for a listener */
    __u32 walks_per_period;    /* of off-CPU stacks on one CPU, before they are thinned out */
    __u32 ring_quota;          /* bytes of one process between two readings */
    __u32 sleeper_quota;       /* threads of one process */
    __u32 name_count;
    __u32 cgroup_count;
    __u64 names[MAX_SCOPE_NAMES][COMM_SIZE / 8];
    struct scope_cgroup cgroups[MAX_SCOPE_CGROUPS];
};

/* What the arguments of a probed function are. Names are UTF-16. */
enum probe_kind {
    PROBE_GC_REQUEST,      /* (heap, generation, reason) */
    PROBE_GC_BARE_REQUEST, /* (generation, reason) */
    PROBE_GC_TRIGGERED,    /* (reason) */
    PROBE_GC_INDUCING,     /* (generation): a request; Mono's oldest, 1, counts as 2 */
    PROBE_GC_INDUCED,      /* (generation): an induced GC of which no other probe tells */
    PROBE_GC_HERE,         /* (generation, reason, is background): on the thread that caused it */
    PROBE_GC_SUSPEND,      /* (reason), of which 1 and 6 are for a GC */
    PROBE_GC_BEGIN,        /* (), with the address of the GC's settings in the cookie */
    PROBE_GC_START,        /* (index, generation, reason, type), of which 1 is background */
    PROBE_GC_RESTART,      /* () */
    PROBE_ALLOCATION_TICK, /* (_, heap, _, bytes, _, type name, _, _, object size) */
    PROBE_SIZELESS_TICK,   /* the same, but for the size */
    PROBE_ALLOCATION_SAMPLED, /* (heap, _, _, type name, _, object size, offset of the sample) */
    PROBE_ALLOCATION,         /* (type handle, bytes that it stands for, object size, enum heap) */
    PROBE_PUBLISH,            /* (heap, large or pinned object) */
    PROBE_LARGE_OBJECT,       /* (type handle, size) */
    PROBE_THROW,              /* (type name) */
    PROBE_THROW_HANDLE,       /* (type handle) */
    PROBE_RETHROW, /* (stack walk, is rethrown, is new): any raise, of which `throw;` is neither */
    PROBE_WAIT_BEGIN, /* () */
    PROBE_WAIT_END,   /* () */
};

/* A probe's cookie holds its kind, its budget's index and an address that is a multiple of 8. */
enum {
    COOKIE_KIND_BITS = 5,
    COOKIE_METER_BITS = 13,
    COOKIE_ADDRESS_SHIFT = COOKIE_KIND_BITS + COOKIE_METER_BITS,
    MAX_METERS = 1 << COOKIE_METER_BITS,
};

/* What one event's probes cost one process. BPF writes the first two, and user space the rest. */
struct probe_meter {
    __u64 spent;       /* nanoseconds */
    __u64 gc_settings; /* their address, once a GC was seen */
    __u64 wake_at;     /* from this much spent, user space has to decide something */
    __u64 thin_at;     /* from this much, user space is late, and BPF passes over most hits */
    __u32 hit_cost;    /* of the trap and the runtime's own work, which BPF cannot time */
    __u16 is_off;
    __u16 sends_every_hit; /* every hit is announced */
};

/* What one process has taken of the room that all have in common. Pids that collide share one. */
struct process_quota {
    __u32 reading; /* of the ring buffer, since which `bytes` counts */
    __u32 bytes;
    __u32 sleepers;
    __u32 lost_records;
};

enum {
    QUOTA_COUNT = 4096,
    OFFCPU_PERIOD = 100 * 1000 * 1000, /* nanoseconds */
    OFFCPU_PLACES = 4096,
};

/* Stands for a frame whose return address the GC had replaced. */
#define HIJACKED_ADDRESS 1

/* DWARF's numbers for the x86-64 registers. arm64's x29 and sp go by these too. */
enum {
    REGISTER_BP = 6,
    REGISTER_SP = 7,
    REGISTER_COUNT = 16,
};

/* How to find the canonical frame address (CFA): the caller's stack pointer. */
enum unwind_kind {
    UNWIND_NO_ENTRY,     /* follow the frame pointer */
    UNWIND_OUTERMOST,    /* the thread starts here */
    UNWIND_REGISTER,     /* base + offset */
    UNWIND_SAVED_CFA,    /* *(base + offset) */
    UNWIND_SAVED_SP,     /* *(base + offset) + 8 */
    UNWIND_PLT,          /* depends on the place within a 16-byte entry */
    UNWIND_SIGNAL_FRAME, /* a ucontext_t at the stack pointer holds the registers */
    UNWIND_UNSUPPORTED,
};

enum {
    BP_UNCHANGED = 0,
    BP_AT_BP = 0xffff,
    RETURN_IN_LINK = 0,
    RETURN_IN_REGISTER = 0xffe0, /* x86-64: plus the register's number */
    MAX_UNWIND_SLOT = RETURN_IN_REGISTER - 1,
    MAX_UNWIND_OFFSET = (1 << 23) - 1,
};

/* Holds from its address up to the next row's. */
struct unwind_row {
    __u32 address;
    __u32 kind : 3;
    __u32 base : 4;
    __u32 is_derived : 1; /* from the code, and not from .eh_frame */
    __s32 offset : 24;    /* in words */
    /* How many words below the CFA the caller's frame pointer and the return address are. */
    __u16 bp_slot, return_slot;
};

struct unwind_mapping {
    __u64 start;
    __u64 end;
    __u64 bias; /* run-time address minus the rows' address */
    __u32 first_page;
    __u32 row_count;
    __u32 is_runtime; /* CoreCLR or NativeAOT, which hijack return addresses */
    __u32 is_native_aot;
    __u32 table;   /* from 1 up; pages are used again, but this number never is */
    __u32 padding; /* so that mappings fill a page as rows do */
};

enum {
    ROWS_PER_PAGE = 128,
    MAPPINGS_PER_PAGE = 32,
};

/* Rows and mappings are sorted arrays that span consecutive pages of one BPF array. */
union unwind_page {
    struct unwind_row rows[ROWS_PER_PAGE];
    struct unwind_mapping mappings[MAPPINGS_PER_PAGE];
};

struct unwind_process {
    __u32 first_page;
    __u32 mapping_count;
    __u32 is_mono;
};
