/*
 * A record is its distance from the one before, with a mark in the lowest bit; its type; its length
 * if it is an array; a pair for each reference; and a 0. Records are found through their groups.
 */
#include "runtimes/coreclr/heap/snapshot.h"

enum {
    GROUP_RECORDS = 8,
    GROUP_BYTES = 256,
    PAGE_SIZE = 2 << 10,
    LARGEST_NUMBER = 10, /* in bytes */
    ALLOCATION_OVERHEAD = 64,
};

void packed_add(struct buffer *out, uint64_t number)
{
    bool has_room = out->data && !out->failed && out->capacity - out->size > LARGEST_NUMBER;
    char *room = has_room ? out->data + out->size : buffer_reserve(out, LARGEST_NUMBER);
    size_t size = 0;
    if (!room)
        return;
    for (number++; number >= 0x80; number >>= 7)
        room[size++] = (char)(number | 0x80);
    room[size++] = (char)number;
    buffer_commit(out, size);
}

uint64_t packed_next(struct cursor *numbers)
{
    struct span rest = span_head(cursor_rest(numbers), LARGEST_NUMBER);
    uint64_t number = 0, byte = 0x80;
    size_t size = 0;
    for (; byte & 0x80 && size < rest.size; size++) {
        byte = (uint8_t)rest.data[size];
        number |= (byte & 0x7f) << 7 * size;
    }
    cursor_skip(numbers, size ? size : 1);
    return number - 1;
}

/* Of numbers below 2^62. The sign is in the lowest bit. */
void packed_add_difference(struct buffer *out, uint64_t number, uint64_t *last)
{
    packed_add(out, number >= *last ? (number - *last) << 1 : (*last - number) << 1 | 1);
    *last = number;
}

uint64_t packed_next_sum(struct cursor *numbers, uint64_t *last)
{
    uint64_t difference = packed_next(numbers);
    return *last += difference & 1 ? -(difference >> 1) : difference >> 1;
}

static void forget_records(struct snapshot *snapshot, struct heap_area *area)
{
    buffer_free(&area->records);
    VECTOR_FREE(&area->groups);
    VECTOR_FREE(&area->pages);
    snapshot->size -= area->size;
    area->size = 0;
}

void snapshot_forget_records(struct snapshot *snapshot)
{
    VECTOR_FOR_EACH (area, &snapshot->areas)
        forget_records(snapshot, area);
}

void snapshot_free(struct snapshot *snapshot)
{
    snapshot_forget_records(snapshot);
    VECTOR_FREE(&snapshot->areas);
    *snapshot = (struct snapshot){0};
}

void snapshot_drop(struct snapshot *snapshot, struct heap_area *area)
{
    forget_records(snapshot, area);
    area->end = area->start;
}

static void *shrink(void *block, size_t size)
{
    void *smaller = size ? realloc(block, size) : NULL;
    return smaller ? smaller : block;
}

/* No more pages than groups, so that a few large objects cost little. */
static uint64_t page_size_of(const struct heap_area *area)
{
    uint64_t by_groups = (area->end - area->start) / (area->groups.count + 1) + 1;
    return by_groups > PAGE_SIZE ? 1ULL << (64 - __builtin_clzll(by_groups)) : PAGE_SIZE;
}

static bool close_area(struct heap_area *area)
{
    area->page_bits = (unsigned)__builtin_ctzll(page_size_of(area));
    size_t count = area->groups.count ? ((area->end - area->start) >> area->page_bits) + 2 : 0;
    if (area->records.failed || area->groups.count > UINT32_MAX ||
        !VECTOR_RESERVE(&area->pages, count))
        return false;
    for (uint32_t rank = 0; area->pages.count < count;) {
        uint64_t start = area->start + ((uint64_t)area->pages.count << area->page_bits);
        while (rank < area->groups.count && area->groups.items[rank].address < start)
            rank++;
        area->pages.items[area->pages.count++] = rank;
    }
    if (area->records.data)
        area->records.data =
            shrink(area->records.data, area->records.capacity = area->records.size + 1);
    area->groups.items =
        shrink(area->groups.items, area->groups.count * sizeof(struct record_group));
    area->groups.capacity = area->groups.count;
    area->size = heap_area_size(area) + area->pages.capacity * sizeof(uint32_t) + sizeof(*area) +
                 ALLOCATION_OVERHEAD;
    return true;
}

bool snapshot_add(struct snapshot *snapshot, struct heap_area *area)
{
    bool is_closed = close_area(area);
    snapshot->size += area->size;
    if (!is_closed)
        forget_records(snapshot, area);
    if (VECTOR_PUSH(&snapshot->areas, *area))
        return is_closed;
    forget_records(snapshot, area);
    return false;
}

void snapshot_sort(struct snapshot *snapshot)
{
    size_t count = 0;
    VECTOR_FOR_EACH (area, &snapshot->areas) {
        if (area->start < area->end)
            snapshot->areas.items[count++] = *area;
        else
            forget_records(snapshot, area);
    }
    snapshot->sorted = snapshot->areas.count = count;
    snapshot->last_found = 0;
    VECTOR_SORT(&snapshot->areas, compare_first_u64);
}

struct heap_area *snapshot_after(const struct snapshot *snapshot, uint64_t address)
{
    struct heap_area *areas = snapshot->areas.items;
    if (!areas)
        return NULL;
    size_t rank = vector_rank(areas, snapshot->sorted, sizeof(*areas), address);
    rank -= rank && address < areas[rank - 1].end;
    return rank < snapshot->sorted ? &areas[rank] : NULL;
}

struct heap_area *snapshot_find(struct snapshot *snapshot, uint64_t address)
{
    struct heap_area *area = snapshot->sorted ? &snapshot->areas.items[snapshot->last_found] : NULL;
    if (area && address >= area->start && address < area->end)
        return area;
    area = snapshot_after(snapshot, address);
    if (!area || address < area->start)
        return NULL;
    snapshot->last_found = (size_t)(area - snapshot->areas.items);
    return area;
}

void record_begin(struct record_writer *writer, uint64_t address, const struct heap_type *type,
                  uint32_t length)
{
    struct heap_area *area = writer->area;
    size_t count = area->groups.count, offset = area->records.size;
    if (!count || ++writer->in_group == GROUP_RECORDS ||
        offset - area->groups.items[count - 1].offset > GROUP_BYTES) {
        area->records.failed |= !VECTOR_PUSH(&area->groups, (struct record_group){address, offset});
        writer->in_group = 0;
        writer->address = address;
    }
    /* packed_add adds 1, which makes this even. */
    packed_add(&area->records, (address - writer->address) / HEAP_WORD << 1 | 1);
    packed_add(&area->records, type->id);
    if (type->item_size)
        packed_add(&area->records, length);
    writer->address = address;
    writer->target = address / HEAP_WORD;
    writer->word = 0;
}

void record_add_reference(struct record_writer *writer, uint64_t word, uint64_t target)
{
    packed_add(&writer->area->records, word - writer->word);
    packed_add_difference(&writer->area->records, target / HEAP_WORD, &writer->target);
    writer->word = word;
}

void record_end(struct record_writer *writer)
{
    buffer_add_byte(&writer->area->records, 0);
}

bool record_find(const struct heap_area *area, const struct heap_types *types, uint64_t address,
                 struct record *record)
{
    if (!area->pages.count)
        return false;
    const uint32_t *page = &area->pages.items[(address - area->start) >> area->page_bits];
    const struct record_group *groups = area->groups.items;
    size_t rank =
        page[0] + vector_rank(groups + page[0], page[1] - page[0], sizeof(*groups), address);
    if (!rank)
        return false;
    size_t end = rank < area->groups.count ? groups[rank].offset : area->records.size;
    struct cursor cursor =
        cursor_at((struct span){area->records.data, end}, groups[rank - 1].offset);
    for (uint64_t at = groups[rank - 1].address; cursor_left(&cursor);) {
        char *mark = area->records.data + cursor.at;
        at += (((packed_next(&cursor) + 1) >> 1) - 1) * HEAP_WORD;
        if (at > address)
            break;
        if (at == address) {
            struct heap_type *type = heap_types_at(types, (uint32_t)packed_next(&cursor));
            uint32_t length = type->item_size ? (uint32_t)packed_next(&cursor) : 0;
            *record = (struct record){type, address, length, mark, cursor, 0, address};
            return true;
        }
        /* Only a group's last record can be long. */
        struct span rest = span_head(cursor_rest(&cursor), GROUP_BYTES + 1);
        const char *last = memchr(rest.data, 0, rest.size);
        if (!last)
            return false;
        cursor_skip(&cursor, (size_t)(last - rest.data) + 1);
    }
    return false;
}

bool record_next_reference(struct record *record)
{
    if (!record_has_references(record))
        return false;
    uint64_t target = record->target / HEAP_WORD;
    record->word += packed_next(&record->references);
    record->target = packed_next_sum(&record->references, &target) * HEAP_WORD;
    return true;
}
