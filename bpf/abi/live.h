/* The sampled objects of one process, which BPF follows from GC to GC. User space has their stacks.
 */
#pragma once

#include "bpf/abi/types.h"

enum {
    MAX_FOLLOWED_HEAPS = 32,
    LIST_BLOCKS = 128,
    BLOCK_SLOTS = 64,
    LIST_SLOTS = LIST_BLOCKS * BLOCK_SLOTS,
};

enum object_list_kind {
    LIST_SMALL,
    LIST_LARGE, /* and pinned */
    LIST_COUNT,
};

/* Addresses in the process. Without a region map, only large and pinned objects are followed. */
struct heap_layout {
    __u64 settings;
    __u64 mark_array;               /* the variable that points to it */
    __u64 region_map, region_shift; /* a byte for each address, so shifted */
    __u64 lowest, bricks;           /* the table starts at that address */
};

struct followed_object {
    __u64 address; /* 0 if the slot is free */
    __u32 users;
    __u32 type;   /* the low half of its handle */
    __u16 serial; /* tells the objects of one slot apart */
    __u8 is_pinned, is_old, has_survived;
};

struct object_list {
    __u64 held, cursor;
    __u8 has_young[LIST_BLOCKS];
    struct followed_object objects[LIST_SLOTS];
};

/* User space writes the first two members, and BPF the rest. */
struct followed_heap {
    struct heap_layout layout;
    __u64 pid;
    __u64 pause_time, longest_pause; /* that BPF added, in nanoseconds */
    __u64 this_pause;
    __u64 lost;     /* objects that were not where they should be */
    __u64 unplaced; /* samples for which there was no slot */
    struct object_list lists[LIST_COUNT];
};

/* What a record tells of its object's slot. */
ABI_INLINE __u64 object_ticket(__u64 list, __u64 slot, __u64 serial)
{
    return serial << 32 | (list * LIST_SLOTS + slot);
}
