/*
 * Nothing lists all types in every version. But each static field has a FieldDesc among them, which
 * is easy to tell: its first word is a type, whose metadata has that field.
 */
#include "runtimes/coreclr/heap/heap_reading.h"

#include "base/allowance.h"
#include "formats/assembly/members.h"
#include "formats/assembly/spelling.h"
#include "runtimes/coreclr/clr_fields.h"

enum {
    PIECE_SIZE = 64 << 10,
    FIELD_IS_STATIC = 0x10, /* in metadata */
    STATICS_OWNER = 16,     /* from .NET 9, a type's record of its statics points back to it */
    /* Up to .NET 8, from a module's pointer to its statics: the types that keep theirs apart. */
    APART_COUNT = 56,
    APART_TYPES = 72,
    /* In those statics. */
    APART_ENTRIES = 8,
    APART_ENTRY_SIZE = 16,
    WORDS_PER_CHECK = 256, /* what a check of a FieldDesc may cost */
};

struct search {
    struct clr clr;
    struct static_fields *statics;
    struct id_map modules, bases; /* of the statics that are apart, by type */
    uint64_t allowance;
};

static void add_module(struct search *search, uint64_t module)
{
    const struct clr *clr = &search->clr;
    uint64_t at = module + clr->layout.module.statics;
    uint64_t types = clr_pointer(clr, at + APART_TYPES), count = clr_pointer(clr, at + APART_COUNT);
    uint64_t entries = clr_pointer(clr, clr_pointer(clr, at) + APART_ENTRIES);
    uint64_t entry_count = clr_pointer(clr, clr_pointer(clr, at) + APART_ENTRIES + HEAP_WORD);
    if (!id_map_put(&search->modules, module, true))
        return;
    for (uint64_t i = 0; i < count && i < entry_count && spend(&search->allowance, WORDS_PER_CHECK);
         i++) {
        uint64_t entry = clr_pointer(clr, entries + i * APART_ENTRY_SIZE);
        uint64_t base = entry ? clr_pointer(clr, entry) : 0;
        if (base)
            id_map_put(&search->bases, clr_pointer(clr, types + i * HEAP_WORD), base);
    }
}

static uint64_t find_slot(struct search *search, struct clr_field field)
{
    const struct clr *clr = &search->clr;
    const struct clr_layout *at = &clr->layout;
    uint64_t slot = clr_static_place(clr, field);
    if (!at->module.statics) {
        uint64_t record = clr_pointer(clr, field.owner + at->type.auxiliary) - at->statics.size;
        return clr_pointer(clr, record + STATICS_OWNER) == field.owner ? slot : 0;
    }
    uint64_t module = clr_pointer(clr, field.owner + at->type.module);
    if (!slot && !id_map_get(&search->modules, module))
        add_module(search, module);
    uint64_t base = slot ? 0 : id_map_get(&search->bases, field.owner);
    return base ? base + field.offset : slot;
}

/* A collectible type's statics are no roots: they live only as long as its assembly. */
static void check(struct search *search, struct clr_field field)
{
    uint32_t type;
    const struct metadata *metadata = spend(&search->allowance, WORDS_PER_CHECK)
                                          ? clr_type_metadata(&search->clr, field.owner, &type)
                                          : NULL;
    if (!metadata || clr_type_is_collectible(&search->clr, field.owner))
        return;
    struct member_range fields = members_fields(metadata, type);
    if (field.token < fields.first || field.token >= fields.end ||
        !(metadata_cell(metadata, field.token, FIELD_FLAGS) & FIELD_IS_STATIC))
        return;
    uint64_t slot = find_slot(search, field);
    if (slot &&
        !VECTOR_PUSH(&search->statics->all, (struct static_field){slot, field.owner, field.token}))
        search->allowance = 0;
}

static void search_piece(struct search *search, struct span bytes)
{
    struct cursor words = cursor_over(bytes);
    for (uint64_t owner = cursor_u64(&words), word; cursor_left(&words); owner = word) {
        word = cursor_u64(&words);
        struct clr_field field = clr_field_from(&search->clr, owner, word);
        if (field.is_static && !field.is_thread_static && field.owner && owner % HEAP_WORD == 0 &&
            (field.element == ELEMENT_CLASS || field.element == ELEMENT_VALUE_TYPE) &&
            field.offset % HEAP_WORD == 0)
            check(search, field);
    }
}

void statics_find(struct heap_reading *reading, struct static_fields *statics)
{
    struct page_cache cache;
    struct search search = {reading->clr, statics, .allowance = reading->query->most_words};
    char *copy = malloc(PIECE_SIZE + HEAP_WORD);
    search.clr.memory = page_cache_open(&cache, reading->clr.memory);
    VECTOR_FOR_EACH (run, &reading->query->type_memory->areas) {
        for (uint64_t at = run->start;
             at < run->end && copy && search.allowance && heap_may_go_on(reading, HEAP_COUNTING);
             at += PIECE_SIZE) {
            size_t size = run->end - at <= PIECE_SIZE ? run->end - at : PIECE_SIZE + HEAP_WORD;
            if (remote_read(&reading->clr.memory, at, copy, size))
                search_piece(&search, (struct span){copy, size});
        }
    }
    VECTOR_SORT(&statics->all, compare_first_u64);
    page_cache_free(&cache);
    id_map_free(&search.modules);
    id_map_free(&search.bases);
    free(copy);
}
