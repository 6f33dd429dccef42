#include "runtimes/coreclr/clr_code.h"

enum {
    MAX_SECTIONS = 1 << 16,
    MAP_LEVELS = 5,
    MAP_LOW_BITS = 17,
    FLAG_COLLECTIBLE = 1,
    FLAG_CODE_HEAP = 2,
    FLAG_RANGE_LIST = 4, /* in the five-level map only */
    BYTES_PER_NIBBLE = 32,
    BYTES_PER_WORD = 8 * BYTES_PER_NIBBLE,
    WORDS_PER_READ = 64,
    MAX_METHOD_SIZE = 64 << 20,
    MAX_SURVEYED_GAP = 4 << 20,
    LAST_STUB_BLOCK = 15,
    DEBUG_HAS_PATCHPOINTS = 1,
    DEBUG_HAS_RICH_INFO = 2,
    MAX_BOUNDS_SIZE = 4 << 20,
};

static uint64_t untagged(uint64_t pointer)
{
    return pointer & ~(uint64_t)1;
}

/* Follows a list of ranges to the one that holds the address. */
static uint64_t search_list(const struct clr *clr, uint64_t node, uint32_t begin, uint32_t end,
                            uint32_t next, uint64_t address)
{
    /* A cycle comes back to the mark, which moves on at each power of two. */
    for (uint64_t count = 1, mark = 0; node && node != mark && count <= MAX_SECTIONS; count++) {
        if (address >= clr_pointer(clr, node + begin) && address < clr_pointer(clr, node + end))
            return node;
        mark = count & (count - 1) ? mark : node;
        node = untagged(clr_pointer(clr, node + next));
    }
    return 0;
}

static uint64_t find_section(const struct clr *clr, uint64_t address)
{
    const struct clr_layout *at = &clr->layout;
    if (at->has_section_list)
        return search_list(clr, clr_pointer(clr, clr->code_map), at->section.begin, at->section.end,
                           at->section.next, address);
    uint64_t node = clr->code_map;
    for (int level = MAP_LEVELS - 1; level >= 0 && node; level--)
        node = untagged(clr_pointer(clr, node + (address >> (MAP_LOW_BITS + 8 * level) & 0xff) *
                                                    sizeof(uint64_t)));
    node = search_list(clr, node, at->fragment.begin, at->fragment.end, at->fragment.next, address);
    return node ? clr_pointer(clr, node + at->fragment.section) : 0;
}

struct clr_section clr_find_section(const struct clr *clr, uint64_t address)
{
    const struct clr_layout *at = &clr->layout;
    uint64_t record = find_section(clr, address);
    if (!record)
        return (struct clr_section){0};
    uint64_t flags = clr_uint(clr, record + at->section.flags, 4);
    struct clr_section section = {
        .begin = clr_pointer(clr, record + at->section.begin),
        .end = clr_pointer(clr, record + at->section.end),
        .kind = flags & FLAG_RANGE_LIST && !at->has_section_list ? SECTION_STUBS : SECTION_IMAGE,
        .is_collectible = flags & FLAG_COLLECTIBLE};
    if (flags & FLAG_CODE_HEAP) {
        section.kind = SECTION_JIT_HEAP;
        section.heap = clr_pointer(clr, record + at->section.heap);
        section.map_base = clr_pointer(clr, section.heap + at->heap.map_base);
        section.nibble_map = clr_pointer(clr, section.heap + at->heap.nibble_map);
    } else if (section.kind == SECTION_IMAGE) {
        section.module = clr_pointer(clr, record + at->section.module);
    }
    return address >= section.begin && address < section.end ? section : (struct clr_section){0};
}

/*
 * Each nibble of a word, highest first, stands for 32 bytes; n says that code starts 4(n-1) bytes
 * in. From .NET 10, a word whose lowest nibble is above 8 holds the start of the code that spans
 * it.
 */
static bool find_start_in_word(const struct clr *clr, uint32_t word, uint64_t word_start,
                               uint64_t offset, uint64_t *start)
{
    if (clr->layout.has_nibble_pointers && (word & 0xf) > 8) {
        *start = (word & ~0xfU) + ((word & 0xf) - 9) * 4;
        return true;
    }
    for (int slot = 7; slot >= 0 && word; slot--, word >>= 4) {
        *start = word_start + (uint64_t)slot * BYTES_PER_NIBBLE + ((word & 0xf) - 1) * 4;
        if (word & 0xf && *start <= offset)
            return true;
    }
    return false;
}

static uint64_t find_start(const struct clr *clr, const struct clr_section *heap, uint64_t address)
{
    uint64_t offset = address - heap->map_base, start;
    for (uint64_t end = offset / BYTES_PER_WORD + 1;
         end > 0 && offset / BYTES_PER_WORD + 1 - end < MAX_METHOD_SIZE / BYTES_PER_WORD;) {
        uint32_t words[WORDS_PER_READ];
        uint64_t first = end > WORDS_PER_READ ? end - WORDS_PER_READ : 0;
        if (!remote_read(&clr->memory, heap->nibble_map + first * sizeof(*words), words,
                         (end - first) * sizeof(*words)))
            return 0;
        for (; end > first; end--)
            if (find_start_in_word(clr, words[end - 1 - first], (end - 1) * BYTES_PER_WORD, offset,
                                   &start))
                return heap->map_base + start;
    }
    return 0;
}

uint64_t clr_next_code(const struct clr *clr, const struct clr_section *heap, uint64_t from)
{
    uint64_t offset = from - heap->map_base;
    uint64_t used = clr_pointer(clr, heap->heap + clr->layout.heap.end) - heap->map_base;
    for (uint64_t at = offset - offset % BYTES_PER_WORD;
         offset < used && at < used && at < offset + MAX_SURVEYED_GAP; at += BYTES_PER_WORD) {
        uint64_t word = clr_uint(clr, heap->nibble_map + at / BYTES_PER_WORD * 4, 4);
        if (clr->layout.has_nibble_pointers && (word & 0xf) > 8)
            continue;
        for (uint64_t slot = 0; slot < 8 && word; slot++) {
            uint64_t nibble = word >> (28 - 4 * slot) & 0xf;
            uint64_t start = at + slot * BYTES_PER_NIBBLE + (nibble - 1) * 4;
            if (nibble && start >= offset)
                return heap->map_base + start;
        }
    }
    return 0;
}

/* From the start of its first function to the end of its last funclet. */
static uint64_t read_size(const struct clr *clr, uint64_t header, uint64_t start)
{
    uint64_t functions = header + clr->layout.code_header.functions;
    uint64_t count = clr_uint(clr, header + clr->layout.code_header.function_count, 4);
    uint64_t first = clr_uint(clr, functions, 4);
    if (!clr->is_arm64)
        return count ? clr_uint(clr, functions + count * 12 - 8, 4) - first : 0;
    /* Here a record has no end: the count of instructions is in the unwind data. */
    uint64_t last = clr_pointer(clr, functions + (count - 1) * 8),
             unwind_data = start - first + (last >> 32);
    return count ? (uint32_t)last - first + (clr_uint(clr, unwind_data, 4) & 0x3ffff) * 4 : 0;
}

struct clr_code clr_code_at(const struct clr *clr, uint64_t start)
{
    struct clr_code code = {.start = start};
    uint64_t header;
    if (!remote_read(&clr->memory, code.start - sizeof(header), &header, sizeof(header)))
        return code;
    if (header <= LAST_STUB_BLOCK) {
        code.kind = CODE_STUBS;
        code.stub_block = (unsigned)header;
        return code;
    }
    code.size = read_size(clr, header, code.start);
    code.method = clr_pointer(clr, header + clr->layout.code_header.method);
    code.debug_info = clr_pointer(clr, header + clr->layout.code_header.debug_info);
    if (code.method && code.size <= MAX_METHOD_SIZE)
        code.kind = CODE_METHOD;
    return code;
}

struct clr_code clr_find_code(const struct clr *clr, const struct clr_section *heap,
                              uint64_t address)
{
    uint64_t start = find_start(clr, heap, address);
    struct clr_code code =
        start >= heap->begin && start <= address ? clr_code_at(clr, start) : (struct clr_code){0};
    return code.kind != CODE_METHOD || address - start < code.size ? code : (struct clr_code){0};
}

/* Up to .NET 10, a byte of flags says which other parts come first. 0 if they are not known. */
static uint64_t skip_flagged_parts(const struct clr *clr, uint64_t debug_info)
{
    const struct clr_layout *at = &clr->layout;
    uint64_t flags = clr_uint(clr, debug_info, 1), next = debug_info + 1;
    if (flags & DEBUG_HAS_PATCHPOINTS)
        next += at->patchpoint_size + 4 * clr_uint(clr, next + at->patchpoint_locals, 4);
    if (flags & DEBUG_HAS_RICH_INFO)
        next += 4 + clr_uint(clr, next, 4);
    return flags > (DEBUG_HAS_PATCHPOINTS | DEBUG_HAS_RICH_INFO) ? 0 : next;
}

bool clr_add_il_map(const struct clr *clr, const struct clr_code *code, struct buffer *out)
{
    enum il_map_format format = clr->layout.il_map_format;
    if (!code->debug_info || format == IL_MAP_UNKNOWN)
        return false;
    uint64_t start =
        format == IL_MAP_WIDE ? code->debug_info : skip_flagged_parts(clr, code->debug_info);
    uint64_t header[IL_MAP_HEADER_SIZE / sizeof(uint64_t)]; /* its page may end before this does */
    for (size_t i = 0; i < COUNT_OF(header); i++)
        header[i] = clr_pointer(clr, start + i * sizeof(uint64_t));
    struct il_map_extent extent = il_map_extent(SPAN_OF(header), format);
    return extent.size > 0 && extent.size <= MAX_BOUNDS_SIZE &&
           remote_add_bytes(&clr->memory, start + extent.offset, extent.size, out);
}
