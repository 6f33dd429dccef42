#include "process/address_space.h"

#include "base/clock.h"
#include "base/cursor.h"

#include <sys/sysmacros.h>

void address_space_free(struct address_space *space)
{
    VECTOR_FREE(&space->mappings);
}

bool address_space_copy(struct address_space *to, const struct address_space *from)
{
    to->mappings.count = 0;
    VECTOR_FOR_EACH (mapping, &from->mappings)
        if (!VECTOR_PUSH(&to->mappings, *mapping))
            return false;
    return true;
}

bool mapping_is_file(const struct mapping *mapping)
{
    struct span path = span_from(mapping->path);
    return mapping->inode && !span_starts_with(path, "/memfd:doublemapper") &&
           !span_starts_with(path, "/dev/zero");
}

struct span mapping_path(const struct mapping *mapping)
{
    return span_without_suffix(span_from(mapping->path), " (deleted)");
}

static bool holds_other_code(const struct mapping *a, const struct mapping *b)
{
    return (mapping_is_file(a) || mapping_is_file(b)) &&
           (a->inode != b->inode || a->path != b->path ||
            a->start - a->offset != b->start - b->offset);
}

bool address_space_add(struct address_space *space, struct mapping mapping)
{
    if (mapping.start >= mapping.end)
        return true;
    if (!VECTOR_RESERVE(&space->mappings, 2))
        return false;
    struct mapping *all = space->mappings.items;
    size_t first = VECTOR_RANK(&space->mappings, mapping.start),
           last = VECTOR_RANK(&space->mappings, mapping.end - 1);
    if (first > 0 && all[first - 1].end > mapping.start)
        first--;
    for (size_t i = first; i < last; i++)
        space->replacements += holds_other_code(&all[i], &mapping);

    struct mapping pieces[3];
    size_t count = 0;
    if (first < last && all[first].start < mapping.start) {
        pieces[count] = all[first];
        pieces[count++].end = mapping.start;
    }
    pieces[count++] = mapping;
    if (first < last && all[last - 1].end > mapping.end) {
        pieces[count] = all[last - 1];
        pieces[count].offset += mapping.end - pieces[count].start;
        pieces[count++].start = mapping.end;
    }
    memmove(all + first + count, all + last, (space->mappings.count - last) * sizeof(*all));
    memcpy(all + first, pieces, count * sizeof(*all));
    space->mappings.count += count - (last - first);
    return true;
}

bool mapping_read(struct span text, struct mapping *mapping, struct span *path)
{
    struct cursor line = cursor_over(text);
    *mapping = (struct mapping){.start = cursor_hex(&line), .path = ""};
    cursor_accept(&line, "-");
    mapping->end = cursor_hex(&line);
    struct span rights = cursor_word(&line);
    mapping->is_executable = span_contains(rights, "x");
    mapping->is_readable = span_contains(rights, "r");
    mapping->offset = cursor_hex(&line);
    uint64_t major = cursor_hex(&line);
    cursor_accept(&line, ":");
    mapping->device = makedev(major, cursor_hex(&line));
    mapping->inode = cursor_decimal(&line);
    cursor_skip_blanks(&line);
    *path = cursor_rest(&line);
    return !line.failed;
}

bool address_space_read(struct address_space *space, struct span text, bool executable_only,
                        struct intern *paths)
{
    int64_t now = clock_read(CLOCK_REALTIME);
    for (struct cursor lines = cursor_over(text); cursor_left(&lines);) {
        struct mapping mapping;
        struct span path;
        if (!mapping_read(cursor_until(&lines, '\n'), &mapping, &path) ||
            (executable_only && !mapping.is_executable))
            continue;
        mapping.seen_at = now;
        if (!(mapping.path = intern_text(paths, path)) || !address_space_add(space, mapping))
            return false;
    }
    return true;
}

bool address_space_mark_paths(const struct address_space *space, struct id_map *marked)
{
    VECTOR_FOR_EACH (mapping, &space->mappings)
        if (!id_map_put(marked, (uintptr_t)mapping->path, true))
            return false;
    return true;
}

struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
    size_t rank = VECTOR_RANK(&space->mappings, address);
    return rank && address < space->mappings.items[rank - 1].end ? &space->mappings.items[rank - 1]
                                                                 : NULL;
}
