#include "runtimes/coreclr/stubs.h"

enum {
    PAGE = 4096,
    WINDOW = 128,
    BARRIER_PROOF_SIZE = 48,
    MOST_LOOSE_STUBS = 4096,
    ENTRIES_PER_STUB = 2,
};

#define ANY4 "????????"
#define ANY8 ANY4 ANY4

static const struct {
    const char *kind;
    size_t size;
    const char *start; /* its first bytes in hexadecimal, with ?? for any */
} shapes[] = {
    {"precode", 19, "ff25" ANY4 "4c8b15" ANY4 "ff25"},
    {"precode", 13, "4c8b15" ANY4 "ff25"},
    {"precode", 16, "49ba" ANY8 "??e9"},
    {"precode", 5, "e8" ANY4 "5e"},
    {"precode", 5, "e9" ANY4 "5f"},
    {"call counting", 24, "488b05" ANY4 "66ff08"},
    {"call counting", 32, "48b8" ANY8 "66ff08"},
    {"interface lookup", 24, "9048b8" ANY8 "5048b8"},
    {"interface dispatch", 40, "48b8" ANY8 "483907"},
    {"interface resolve", 112, "5249ba" ANY8 "488b07"},
    {"interface resolve", 112, "488b075249ba"},
    {"virtual call", 13, "488b07488b40??ff"},
    {"virtual call", 16, "488b07488b80" ANY4 "ff"},
    {"delegate shuffle", 20, "488bc44989fb"},
    {"delegate shuffle", 11, "4d8b53204983c32041ffe2"},
    {"instantiating", 22, "48??" ANY8 "48b8" ANY8 "ffe0"},
    {"instantiating", 25, "4889??48??" ANY8 "48b8" ANY8 "ffe0"},
    {"jump", 12, "48b8" ANY8 "ffe0"},
};

static bool matches(struct span code, const char *pattern)
{
    struct cursor cursor = cursor_over(code);
    for (; *pattern; pattern += 2) {
        int byte = cursor_u8(&cursor);
        if (*pattern != '?' &&
            byte != hex_digit_value(pattern[0]) * 16 + hex_digit_value(pattern[1]))
            return false;
    }
    return !cursor.failed;
}

/* Under W^X the barriers are copied to a page of their own: a ret, then "cmp rdi, [rax]; jb". */
static bool is_barrier_page(struct span page)
{
    return span_starts_with(page, "\xc3") &&
           span_contains(span_head(page, BARRIER_PROOF_SIZE), "\x48\x3b\x38\x72");
}

const char *stub_kind_at(const struct clr *clr, uint64_t address)
{
    char bytes[PAGE];
    size_t offset = address % PAGE;
    if (clr->is_arm64 || !remote_read(&clr->memory, address - offset, bytes, sizeof(bytes)))
        return NULL;
    if (is_barrier_page(SPAN_OF(bytes)))
        return "write barrier";
    /* The nearest start wins, but a lookup stub ends in what looks like a jump stub. */
    const char *kind = NULL;
    for (size_t back = 0; back < WINDOW && back <= offset; back++)
        for (size_t i = 0; i < COUNT_OF(shapes); i++)
            if (back < shapes[i].size && (!kind || strcmp(kind, "jump") == 0) &&
                matches(span_after(SPAN_OF(bytes), offset - back), shapes[i].start))
                kind = shapes[i].kind;
    return kind;
}

const char *stub_kind_of_block(unsigned block)
{
    static const char *const kinds[] = {NULL, "jump", "precode", "dynamic helper"};
    return block < COUNT_OF(kinds) ? kinds[block] : NULL;
}

/* 0 if they cannot be read. */
static uint64_t key_of_bytes(const struct clr *clr, uint64_t address)
{
    struct {
        uint64_t address;
        char bytes[WINDOW];
    } place = {.address = address};
    return remote_read(&clr->memory, address - address % WINDOW, place.bytes, WINDOW)
               ? hash_bytes(SPAN_OF(place))
               : 0;
}

void loose_stubs_add(struct id_map *stubs, const struct clr *clr, uint64_t address,
                     const char *kind)
{
    uint64_t key = key_of_bytes(clr, address);
    if (stubs->count / ENTRIES_PER_STUB > MOST_LOOSE_STUBS)
        id_map_free(stubs);
    if (key && id_map_put_pointer(stubs, key, kind))
        id_map_put_pointer(stubs, address, kind); /* so that other addresses cost no read */
}

const char *loose_stubs_find(const struct id_map *stubs, const struct clr *clr, uint64_t address)
{
    return id_map_get(stubs, address) ? id_map_get_pointer(stubs, key_of_bytes(clr, address))
                                      : NULL;
}
