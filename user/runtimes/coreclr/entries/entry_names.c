#include "runtimes/coreclr/entries/entry_names.h"

enum {
    MAX_ENTRIES = 1 << 14, /* a runtime has about 900 */
    MOST_ALTERNATIVES = 3,
    SHORTEST_STEM = 3, /* of a family of helpers, such as NEW */
};

void entry_names_add(struct entry_names *names, const struct fde *function, struct entry_name name)
{
    if (function && name.name.size && names->all.count < MAX_ENTRIES)
        names->failed |=
            !VECTOR_PUSH(&names->all, (struct named_entry){function->start, function->size, name});
}

bool entry_names_have(const struct entry_names *names, uint64_t start)
{
    VECTOR_FOR_EACH (entry, &names->all)
        if (entry->start == start)
            return true;
    return false;
}

static size_t common_size(struct span a, struct span b)
{
    size_t size = 0;
    while (size < a.size && size < b.size && a.data[size] == b.data[size])
        size++;
    return size;
}

static int compare_texts(struct span a, struct span b)
{
    size_t same = common_size(a, b);
    return same < a.size && same < b.size ? COMPARE(a.data[same], b.data[same])
                                          : COMPARE(a.size, b.size);
}

static int compare_entries(const void *left, const void *right)
{
    const struct named_entry *a = left, *b = right;
    int order = a->start != b->start ? COMPARE(a->start, b->start)
                                     : compare_texts(a->name.owner, b->name.owner);
    return order ? order : compare_texts(a->name.name, b->name.name);
}

static void drop_repeats(struct entry_names *names)
{
    size_t kept = 0;
    VECTOR_FOR_EACH (entry, &names->all)
        if (!kept || compare_entries(entry, &names->all.items[kept - 1]))
            names->all.items[kept++] = *entry;
    names->all.count = kept;
}

/* Which caller came through which name cannot be told, so the name covers all, or there is none. */
static bool spell(const struct named_entry *entries, size_t count, struct buffer *out)
{
    struct span stem = entries[0].name.name;
    for (size_t i = 1; i < count; i++)
        stem.size = common_size(stem, entries[i].name.name);
    buffer_add_text(out, "runtime: ");
    if (count > 1 && span_starts_with(stem, HELPER_PREFIX) &&
        stem.size >= strlen(HELPER_PREFIX) + SHORTEST_STEM) {
        buffer_printf(out, "%.*s*", SPAN_ARGS(stem));
        return true;
    }
    for (size_t i = 0; i < count && count <= MOST_ALTERNATIVES; i++)
        buffer_printf(out, "%s%.*s%s%.*s", i ? " or " : "", SPAN_ARGS(entries[i].name.owner),
                      entries[i].name.owner.size ? "." : "", SPAN_ARGS(entries[i].name.name));
    return count <= MOST_ALTERNATIVES;
}

bool entry_names_finish(struct entry_names *names, struct symbol_table *symbols)
{
    VECTOR_SORT(&names->all, compare_entries);
    drop_repeats(names);
    bool has_memory = !names->failed;
    for (size_t at = 0, end = 0; has_memory && at < names->all.count; at = end) {
        SCOPED_BUFFER(name);
        const struct named_entry *first = &names->all.items[at];
        while (end < names->all.count && names->all.items[end].start == first->start)
            end++;
        if (spell(first, end - at, &name))
            has_memory =
                !name.failed && symbol_table_add(symbols, first->start, (uint32_t)first->size,
                                                 buffer_span(&name), 0);
    }
    VECTOR_FREE(&names->all);
    return has_memory;
}
