/*
 * The managed code that user space has named already. A sample with no other code can wait in the
 * ring buffer: its names do not depend on reading its process soon.
 */
#pragma once

#include "bpf/abi/records.h"

enum {
    KNOWN_GRANULE_BITS = 5,
    KNOWN_BLOCK_BITS = KNOWN_GRANULE_BITS + 6,
    KNOWN_RUN_BITS = 20, /* the blocks of a run are neighbours in the table too */
    KNOWN_BUCKETS = 4096,
    KNOWN_WAYS = 2,
};

struct known_block {
    __u64 tag;
    __u64 granules; /* a bit for each */
};

ABI_INLINE __u64 known_tag(const struct sample_key *key, __u64 address)
{
    __u64 run = (key->start_time ^ key->start_stack) + (address >> KNOWN_RUN_BITS);
    return (run * 0x9e3779b97f4a7c15 >> 16) + (address >> KNOWN_BLOCK_BITS);
}

ABI_INLINE __u64 known_granule(__u64 address)
{
    return address >> KNOWN_GRANULE_BITS & 63;
}
