/* The unwinder's tables, which user space fills. */
#pragma once

#include "bpf/abi/types.h"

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

/*
 * `hijacks`: to stop a thread, this file's code replaces a return address, as .NET's GC does.
 * `lacks_epilogues`: its rows describe prologues only, as NativeAOT's do.
 */
struct unwind_mapping {
    __u64 start;
    __u64 end;
    __u64 bias; /* run-time address minus the rows' address */
    __u32 first_page;
    __u32 row_count;
    __u32 hijacks;
    __u32 lacks_epilogues;
    __u32 table;   /* from 1 up; pages are used again, but this number never is */
    __u32 padding; /* so that mappings fill a page as rows do */
};

enum {
    ROWS_PER_PAGE = 128,
    MAPPINGS_PER_PAGE = 32,
    PAGES_PER_BLOCK = 2048,
    MAX_UNWIND_BLOCKS = 11,
};

/* Rows and mappings are sorted arrays that span consecutive pages. A block is a BPF array. */
union unwind_page {
    struct unwind_row rows[ROWS_PER_PAGE];
    struct unwind_mapping mappings[MAPPINGS_PER_PAGE];
};

struct unwind_process {
    __u32 first_page;
    __u32 mapping_count;
    __u32 has_frameless_jit; /* as Mono's is: frames are sized by their prologues */
};
