#include "process/memory_map.h"

#include "base/allowance.h"
#include "process/procfs.h"
#include "process/resident_pages.h"
#include "system/file.h"

enum {
    LARGEST_GUARD = 64 << 10,
    SMALLEST_STACK = 128 << 10,
    /* glibc's malloc. */
    ARENA_ALIGNMENT = 64 << 20,
    CHUNK_FLAGS = 0xfff,
    CHUNK_IS_MAPPED = 2,
    MOST_PAGES = 1 << 20, /* that are looked at */
};

/* `guard` is the last mapping, if that could not be read. */
static enum memory_part part_of(const struct mapping *mapping, struct span path,
                                struct memory_area guard)
{
    if (span_starts_with(path, "/memfd:doublemapper"))
        return mapping->is_executable ? MEMORY_JIT_CODE : MEMORY_LOADER;
    if (span_is(path, "[heap]"))
        return MEMORY_MALLOC;
    if (mapping->inode)
        return MEMORY_FILES;
    if (mapping->is_executable)
        return path.size ? MEMORY_FILES : MEMORY_JIT_CODE;
    bool has_guard = guard.end == mapping->start && guard.end - guard.start <= LARGEST_GUARD;
    return span_is(path, "[stack]") ||
                   (has_guard && mapping->end - mapping->start >= SMALLEST_STACK)
               ? MEMORY_STACKS
               : MEMORY_OTHER;
}

bool memory_map_parse(struct memory_map *map, struct span maps)
{
    struct memory_area guard = {0};
    uint64_t end = 0;
    for (struct cursor lines = cursor_over(maps); cursor_left(&lines);) {
        struct mapping mapping;
        struct span path;
        if (!mapping_read(cursor_until(&lines, '\n'), &mapping, &path) || mapping.start < end ||
            mapping.end <= mapping.start || mapping.end > INT64_MAX)
            continue;
        struct memory_area area = {mapping.start, end = mapping.end, part_of(&mapping, path, guard),
                                   mapping.inode};
        if (!mapping.is_readable)
            guard = area;
        else if (area.part != MEMORY_FILES && !VECTOR_PUSH(&map->areas, area))
            return false;
    }
    return true;
}

/* An arena's heap starts with its arena and its size, and a large block with its own header. */
static bool is_of_malloc(struct process *process, int pagemap, const struct memory_area *area)
{
    bool is_resident;
    uint64_t words[3], size = area->end - area->start;
    if (!resident_pages_read(pagemap, area->start, 1, &is_resident) ||
        !process_read(process, area->start, words, sizeof(words)))
        return false;
    if (area->start % ARENA_ALIGNMENT == 0 && words[0] && words[2] - 1 < size)
        return true;
    return !words[0] && (words[1] & CHUNK_FLAGS) == CHUNK_IS_MAPPED &&
           words[1] - CHUNK_IS_MAPPED - 1 < size;
}

static bool overlaps(const struct memory_map *map, const struct memory_area *area)
{
    size_t rank = VECTOR_RANK(&map->areas, area->end - 1);
    return rank && map->areas.items[rank - 1].end > area->start;
}

bool memory_map_read(struct memory_map *map, struct process *process, const struct memory_map *gc)
{
    SCOPED_BUFFER(maps);
    SCOPED_FD pagemap = resident_pages_open(process);
    if (!procfs_read(process->directory, "maps", &maps) ||
        !memory_map_parse(map, buffer_span(&maps)))
        return false;
    VECTOR_FOR_EACH (area, &map->areas) {
        if (overlaps(gc, area))
            area->part = MEMORY_GC;
        else if (area->part == MEMORY_OTHER && is_of_malloc(process, pagemap, area))
            area->part = MEMORY_MALLOC;
    }
    return true;
}

static uint64_t count_pages(const struct memory_area *area)
{
    return (area->end - area->start) / page_size();
}

/*
 * Where its part has too many pages, it reads one of every so many runs, which counts for all. Of a
 * stack it then reads the end, which is all that most threads use.
 */
static uint64_t measure(int pagemap, struct memory_area area, uint64_t pages_of_part)
{
    bool is_resident[PAGES_AT_ONCE];
    uint64_t stride = 1 + pages_of_part / MOST_PAGES, seen = 0, resident = 0;
    if (area.part == MEMORY_STACKS) {
        area.start = area.end - count_pages(&area) / stride * page_size();
        stride = 1;
    }
    uint64_t pages = count_pages(&area);
    for (uint64_t first = 0; first < pages; first += stride * PAGES_AT_ONCE) {
        size_t count = pages - first < PAGES_AT_ONCE ? pages - first : PAGES_AT_ONCE;
        resident +=
            resident_pages_read(pagemap, area.start + first * page_size(), count, is_resident);
        seen += count;
    }
    return seen ? (uint64_t)((double)resident * (double)pages / (double)seen) : 0;
}

bool memory_map_measure(const struct memory_map *map, const struct process *process,
                        struct memory_use use, int64_t parts[MEMORY_PART_COUNT])
{
    SCOPED_FD pagemap = resident_pages_open(process);
    uint64_t pages[MEMORY_PART_COUNT] = {0};
    int64_t files = use.resident - use.anonymous, other = use.anonymous;
    memset(parts, 0, MEMORY_PART_COUNT * sizeof(*parts));
    if (pagemap < 0)
        return false;
    VECTOR_FOR_EACH (area, &map->areas)
        pages[area->part] += count_pages(area);
    VECTOR_FOR_EACH (area, &map->areas) {
        if (area->part == MEMORY_OTHER)
            continue;
        int64_t size = (int64_t)(measure(pagemap, *area, pages[area->part]) * page_size());
        parts[area->part] += size;
        *(area->is_shared ? &files : &other) -= size;
    }
    parts[MEMORY_FILES] = files > 0 ? files : 0;
    parts[MEMORY_OTHER] = other > 0 ? other : 0;
    return true;
}

static bool add_page(struct memory_map *runs, uint64_t address, enum memory_part part)
{
    size_t count = runs->areas.count;
    if (!count || runs->areas.items[count - 1].end != address)
        return VECTOR_PUSH(&runs->areas,
                           (struct memory_area){address, address + page_size(), part, false});
    runs->areas.items[count - 1].end += page_size();
    return true;
}

void memory_map_add_resident(const struct memory_map *map, const struct process *process,
                             enum memory_part part, uint64_t most, struct memory_map *runs)
{
    SCOPED_FD pagemap = resident_pages_open(process);
    bool is_resident[PAGES_AT_ONCE];
    uint64_t looks = MOST_PAGES;
    VECTOR_FOR_EACH (area, &map->areas) {
        for (uint64_t at = area->start; area->part == part && at < area->end && most;) {
            uint64_t left = (area->end - at) / page_size();
            size_t count = left < PAGES_AT_ONCE ? left : PAGES_AT_ONCE;
            if (!count || !spend(&looks, count))
                return;
            resident_pages_read(pagemap, at, count, is_resident);
            for (size_t i = 0; i < count; i++, at += page_size())
                if (is_resident[i] && spend(&most, page_size()) && !add_page(runs, at, part))
                    return;
        }
    }
}
