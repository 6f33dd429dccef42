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
    MAX_SCOPE_NAMES = 8,
    MAX_SCOPE_CGROUPS = 8,
};

enum event {
    EVENT_CPU,
    EVENT_GC,
    EVENT_ALLOC,
    EVENT_COUNT,
};

enum sample_flag {
    SAMPLE_TRUNCATED = 1, /* the stack did not reach its thread's start */
    SAMPLE_TYPE_CUT = 2,  /* the type's name goes on past MAX_TYPE_WORDS */
};

enum counter {
    COUNTER_RING_FULL,    /* samples lost */
    COUNTER_NO_SCRATCH,   /* samples lost */
    COUNTER_STACKS_FULL,  /* samples sent one by one instead of counted */
    COUNTER_STACK_READ,   /* stacks cut short by unreadable memory */
    COUNTER_EVENT_READ,   /* allocations without a type or an object count */
    COUNTER_KERNEL_STACK, /* samples without their kernel frames */
    COUNTER_SCOPE_FULL,   /* descendants of the command that are not followed */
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
    __u16 reserved;
    __u64 start_time;  /* tells reuses of a pid apart */
    __u64 start_stack; /* tells the programs that one process runs apart */
    char thread[COMM_SIZE];
};

/*
 * A stack's first sample in an epoch. It is followed by the type's name, the kernel frames and the
 * user frames, leaf first. A caller's address points into its call instruction.
 */
struct announcement {
    __u64 stack_id; /* under which repeats are counted; 0 if they are announced too */
    __u64 time;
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
    __u64 announced;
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
    __u32 everything;
    __u32 name_count;
    __u32 cgroup_count;
    __u64 names[MAX_SCOPE_NAMES][COMM_SIZE / 8];
    struct scope_cgroup cgroups[MAX_SCOPE_CGROUPS];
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
    MAX_UNWIND_SLOT = 0xfffe,
    MAX_UNWIND_OFFSET = (1 << 23) - 1,
};

/* Holds from its address up to the next row's. */
struct unwind_row {
    __u32 address;
    __u32 kind : 3;
    __u32 base : 5;
    __s32 offset : 24; /* in words */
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
    __u32 padding[2]; /* so that mappings fill a page as rows do */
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
