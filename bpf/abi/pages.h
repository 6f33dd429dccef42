/*
 * Which pages are sampled: one in each group, always the same. So every first touch of that page is
 * seen, however often it is given back and taken again.
 */
#pragma once

#include "bpf/abi/types.h"

enum {
    GROUP_PAGES = 64,
    CHUNK_GROUPS = 8, /* a chunk is as large as a huge page */
    CHUNK_PAGES = CHUNK_GROUPS * GROUP_PAGES,
};

/* Pages and groups are numbered from address 0. */
ABI_INLINE __u64 sampled_page_of(__u64 group)
{
    __u64 hash = group * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
    return group * GROUP_PAGES + (hash >> 32) % GROUP_PAGES;
}
