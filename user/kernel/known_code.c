#include "kernel/known_code.h"

#include "kernel/skeleton.h"

enum {
    BLOCK_SIZE = 1 << KNOWN_BLOCK_BITS,
    MOST_AT_ONCE = 128 << 10, /* bytes; a process can claim any size for a method */
};

static void set_granules(struct known_block *ways, uint64_t tag, uint64_t granules, bool is_known)
{
    for (struct known_block *block = ways; block < ways + KNOWN_WAYS; block++) {
        if (block->tag == tag) {
            uint64_t wanted = is_known ? block->granules | granules : block->granules & ~granules;
            if (wanted != block->granules) /* each CPU has it in its cache */
                block->granules = wanted;
            return;
        }
    }
    if (!is_known)
        return;
    memmove(ways + 1, ways, (KNOWN_WAYS - 1) * sizeof(*ways));
    ways[0] = (struct known_block){tag, granules};
}

void known_code_set(struct programs *programs, const struct sample_key *key, uint64_t start,
                    uint64_t end, bool is_known)
{
    for (uint64_t at = start, next; at < end && at - start < MOST_AT_ONCE; at = next) {
        uint64_t tag = known_tag(key, at), room = BLOCK_SIZE - at % BLOCK_SIZE;
        next = at + (room < end - at ? room : end - at);
        set_granules(programs->bpf->bss->known_code[tag % KNOWN_BUCKETS], tag,
                     UINT64_MAX << known_granule(at) & UINT64_MAX >> (63 - known_granule(next - 1)),
                     is_known);
    }
}
