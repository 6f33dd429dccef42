/*
 * The unwinder's state, and its look-ups in the tables.
 *
 * The unwinder compiles as BPF and as plain C. Whoever includes it defines:
 *   bool unwind_read(__u64 address, void *to, __u32 size)
 *   const union unwind_page *unwind_page(__u32 index)
 *   __u64 *unwind_memo(__u32 hash), a place to remember something under a hash; or NULL
 *   UNWIND_FUNCTION, the linkage of the functions that the verifier should check only once
 */
#pragma once

#include "bpf/abi/records.h"
#include "bpf/abi/unwind_tables.h"

/* BPF allows calls eight deep. The test on Linux 6.1 checks that the unwinder leaves one free. */
#define UNWIND_INLINE static inline __attribute__((always_inline))

enum unwind_result {
    UNWIND_GOES_ON,
    UNWIND_COMPLETE,
    UNWIND_LOST,
    UNWIND_UNREADABLE,
};

enum {
    SEARCH_STEPS = 24,
    CODE_WORDS = 5,
    CODE_WORDS_BEFORE = 3,
    RECENT_BITS = 9,
};

/*
 * The latest look-ups, kept from walk to walk. A sample finds the CPU's caches cold, and most of
 * its time goes to the first touch of each page; these take a few pages instead of two a frame.
 */
struct recent_look_ups {
    __u64 memos[1 << RECENT_BITS];
    struct recent_row {
        __u32 table, address;
        struct unwind_row row;
    } rows[1 << RECENT_BITS];
};

struct unwinder {
    __u64 pc, sp, bp;
    __u64 registers[REGISTER_COUNT]; /* of the leaf frame; arm64 keeps only its link register */
    __u64 start_stack;
    __u32 depth;
    __u32 interrupted; /* pc is any instruction, and not a return address */
    __u32 sp_is_vague; /* arm64: only a lower bound, after a step by frame pointer */
    struct unwind_process process;
    struct unwind_mapping mapping; /* the last one found */
    __u64 gap_start, gap_end;      /* the last range that was found to be in no mapping */
    struct unwind_row row;
    __u64 code_at, code[CODE_WORDS]; /* x86: the bytes around a return address */
    __u64 callee_pc, callee_sp;      /* x86: of the frame that a step without a row has left */
    /* Loop state lives here, where the verifier does not follow each value. */
    volatile __u32 first, count;
    volatile __u64 probe_pc, probe_sp, probe_branch;
    struct recent_look_ups recent; /* last, since a new walk clears all before it */
};

/* An address within the current frame's instruction. */
UNWIND_INLINE __u64 unwind_frame_address(const struct unwinder *u)
{
    return u->interrupted ? u->pc : u->pc - 1;
}

/* Moves to the caller, at a return address. */
UNWIND_INLINE int unwind_arrive(struct unwinder *u, __u64 pc, __u64 sp)
{
    u->pc = pc;
    u->sp = sp;
    u->interrupted = false;
    return pc >= 4096 && pc >> 56 == 0 ? UNWIND_GOES_ON : UNWIND_LOST;
}

/* Moves to where a signal came, given the places of its saved registers. */
UNWIND_INLINE int unwind_resume(struct unwinder *u, __u64 pc_at, __u64 sp_at, __u64 bp_at)
{
    u->interrupted = true;
    return unwind_read(pc_at, &u->pc, sizeof(u->pc)) && unwind_read(sp_at, &u->sp, sizeof(u->sp)) &&
                   unwind_read(bp_at, &u->bp, sizeof(u->bp))
               ? UNWIND_GOES_ON
               : UNWIND_UNREADABLE;
}

UNWIND_FUNCTION int unwind_find_mapping(struct unwinder *u, __u64 address)
{
    if (!u || (address >= u->gap_start && address < u->gap_end))
        return false;
    if (address >= u->mapping.start && address < u->mapping.end)
        return true;
    u->first = 0;
    u->count = u->process.mapping_count;
    u->gap_start = 0;
    u->gap_end = ~0ULL;
    for (int step = 0; step < SEARCH_STEPS && u->count > 0; step++) {
        __u32 half = u->count / 2, middle = u->first + half;
        const union unwind_page *page =
            unwind_page(u->process.first_page + middle / MAPPINGS_PER_PAGE);
        if (!page)
            return false;
        const struct unwind_mapping *mapping = &page->mappings[middle % MAPPINGS_PER_PAGE];
        if (address < mapping->start) {
            u->count = half;
            u->gap_end = mapping->start;
        } else if (address >= mapping->end) {
            u->first = middle + 1;
            u->count -= half + 1;
            u->gap_start = mapping->end;
        } else {
            u->mapping = *mapping;
            u->gap_end = 0;
            return true;
        }
    }
    return false;
}

/* NULL beyond the last. */
UNWIND_INLINE const struct unwind_row *unwind_row_at(const struct unwinder *u, __u32 index)
{
    const union unwind_page *page = unwind_page(u->mapping.first_page + index / ROWS_PER_PAGE);
    return page && index < u->mapping.row_count ? &page->rows[index % ROWS_PER_PAGE] : NULL;
}

/* A search misses the CPU's cache at most steps. What is remembered is only a guess to check. */
UNWIND_INLINE bool unwind_search_rows(struct unwinder *u, __u64 address, __u64 hash)
{
    volatile __u64 *memo = unwind_memo(hash >> 48);
    __u32 guess = memo ? (__u32)*memo : 0;
    const struct unwind_row *row = unwind_row_at(u, guess), *next = unwind_row_at(u, guess + 1);
    if (row && next && row->address <= address && address < next->address) {
        u->row = *row;
        return true;
    }
    u->first = 0;
    u->count = u->mapping.row_count;
    for (int step = 0; step < SEARCH_STEPS && u->count > 0; step++) {
        __u32 half = u->count / 2, middle = u->first + half;
        if (!(row = unwind_row_at(u, middle)))
            return false;
        if (address < row->address) {
            u->count = half;
        } else {
            u->row = *row;
            u->first = middle + 1;
            u->count -= half + 1;
        }
    }
    if (memo)
        *memo = u->first - 1;
    return u->first > 0;
}

UNWIND_FUNCTION int unwind_find_row(struct unwinder *u, __u64 address)
{
    if (!u)
        return false;
    address -= u->mapping.bias;
    __u64 hash = (address + u->mapping.table) * 0x9e3779b97f4a7c15;
    struct recent_row *recent = &u->recent.rows[hash >> (64 - RECENT_BITS)];
    if (recent->table == u->mapping.table && recent->address == address)
        u->row = recent->row;
    else if (unwind_search_rows(u, address, hash) && address >> 32 == 0)
        *recent = (struct recent_row){u->mapping.table, (__u32)address, u->row};
    else
        return false;
    return u->row.kind != UNWIND_NO_ENTRY;
}
