/* A map has buckets, a bucket has a table for each CPU, and a table has a list of segments. */
#include "runtimes/gc/gc_handles.h"

#include "base/allowance.h"
#include "base/cursor.h"

enum {
    WORD = sizeof(uint64_t),
    TABLE_HANDLE_MAP = 29,
    BUCKETS = 10,
    MAX_TABLES = 1024,
    SEARCHED_WORDS = 64, /* of a table */
    MOST_READS = 32 * 1024,
    /* A segment. Its header ends with arrays by kind of handle, and the kinds grow in number. */
    SEGMENT_SIZE = 64 << 10,
    HEADER_SIZE = 4096,
    BLOCKS = (SEGMENT_SIZE - HEADER_SIZE) / HANDLES_PER_BLOCK / WORD,
    BLOCK_KINDS = 1560,
    BLOCK_DATA = BLOCK_KINDS + BLOCKS, /* the block with each handle's second word */
    BY_KIND = BLOCK_DATA + 2 * BLOCKS,
    BYTES_PER_KIND = 6,
    FEWEST_KINDS = 12,
    MOST_KINDS = 16,
    BLOCKS_IN_USE = 2 * WORD + 2, /* after the next segment and the table */
    /* The runtime's kinds. */
    KIND_STRONG = 2,
    KIND_PINNED = 3,
    KIND_DEPENDENT = 6,
    KIND_ASYNC_PINNED = 7,
    KIND_SIZED = 8,
};

struct search {
    const struct remote_memory *memory;
    struct handle_blocks *blocks;
    uint64_t allowance;
    bool is_out_of_memory;
};

static uint64_t block_at(uint64_t segment, uint64_t index)
{
    return segment + HEADER_SIZE + index * HANDLES_PER_BLOCK * WORD;
}

static void add_block(struct search *search, uint64_t segment, struct span header, uint64_t index)
{
    uint64_t kind = span_uint(header, BLOCK_KINDS + index, 1);
    uint64_t data = span_uint(header, BLOCK_DATA + index, 1);
    struct handle_block block = {.values = block_at(segment, index)};
    if (kind == KIND_DEPENDENT && data < BLOCKS)
        block = (struct handle_block){HANDLE_DEPENDENT, block_at(segment, data), block.values};
    else if (kind == KIND_PINNED || kind == KIND_ASYNC_PINNED)
        block.kind = HANDLE_PINNED;
    else if (kind != KIND_STRONG && kind != KIND_SIZED)
        return;
    search->is_out_of_memory |= !VECTOR_PUSH(&search->blocks->all, block);
}

/* False unless it is one of this table's. Sets *segment to the next. */
static bool add_segment(struct search *search, uint64_t table, uint64_t *segment)
{
    char bytes[HEADER_SIZE];
    struct span header = SPAN_OF(bytes);
    if (!*segment || *segment % SEGMENT_SIZE || !spend(&search->allowance, 1) ||
        !remote_read(search->memory, *segment, bytes, sizeof(bytes)))
        return false;
    for (uint64_t kinds = FEWEST_KINDS; kinds <= MOST_KINDS; kinds++) {
        uint64_t tail = BY_KIND + kinds * BYTES_PER_KIND;
        if (span_uint(header, tail + WORD, WORD) != table)
            continue;
        for (uint64_t i = 0; i < span_uint(header, tail + BLOCKS_IN_USE, 1) && i < BLOCKS; i++)
            add_block(search, *segment, header, i);
        *segment = span_uint(header, tail, WORD);
        return true;
    }
    return false;
}

/* Its first segment is known by pointing back. */
static bool add_table(struct search *search, uint64_t table)
{
    uint64_t words[SEARCHED_WORDS];
    if (!table || !spend(&search->allowance, 1) ||
        !remote_read(search->memory, table, words, sizeof(words)))
        return false;
    for (size_t i = 0; i < SEARCHED_WORDS; i++) {
        if (!add_segment(search, table, &words[i]))
            continue;
        while (add_segment(search, table, &words[i]))
            ;
        return true;
    }
    return false;
}

bool gc_handles_find(const struct live_gc *gc, const struct remote_memory *memory,
                     struct handle_blocks *blocks)
{
    struct search search = {memory, blocks, MOST_READS, false};
    uint64_t buckets = remote_pointer(memory, gc->table[TABLE_HANDLE_MAP]);
    uint64_t most = live_gc_is_server(gc) ? MAX_TABLES : 1;
    for (uint64_t i = 0; i < BUCKETS; i++) {
        uint64_t tables = remote_pointer(memory, remote_pointer(memory, buckets + i * WORD));
        for (uint64_t each = 0;
             each < most && add_table(&search, remote_pointer(memory, tables + each * WORD));)
            each++;
    }
    return blocks->all.count && !search.is_out_of_memory;
}
