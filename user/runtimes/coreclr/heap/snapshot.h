/*
 * A small copy of the heap's graph: the type, the length and the references of each object, and
 * nothing of its contents. Numbers take as few bytes as they need, and none of those is 0.
 */
#pragma once

#include "runtimes/coreclr/heap/heap_types.h"

/* A run of objects of one generation. Its range is covered even if it has no records. */
struct heap_area {
    uint64_t start, end;
    unsigned generation;
    uint64_t known_since; /* the count of all GCs from which its addresses mean its objects */
    struct gc_moves first, last; /* when it was read */
    uint64_t unread;             /* bytes of it */
    struct buffer records;
    VECTOR(struct record_group {
        uint64_t address;
        size_t offset;
    }) groups;
    VECTOR(uint32_t) pages; /* for each part of the range, how many groups start before it */
    unsigned page_bits;
    uint64_t size; /* in memory, once it is closed */
};

static inline uint64_t heap_area_size(const struct heap_area *area)
{
    return area->records.size + area->groups.count * sizeof(struct record_group);
}

/* A zeroed one is empty. */
struct snapshot {
    VECTOR(struct heap_area) areas;
    size_t sorted;     /* so many, which can be found */
    size_t last_found; /* an index */
    uint64_t size;     /* in memory, of the closed areas */
};

void snapshot_free(struct snapshot *snapshot);
/* Keeps only the ranges. */
void snapshot_forget_records(struct snapshot *snapshot);
/* Empties an area, which the next sorting removes. */
void snapshot_drop(struct snapshot *snapshot, struct heap_area *area);
/* Takes over the area's memory. False when out of memory. */
bool snapshot_add(struct snapshot *snapshot, struct heap_area *area);
void snapshot_sort(struct snapshot *snapshot);
/* The first area that ends after an address; or NULL. */
struct heap_area *snapshot_after(const struct snapshot *snapshot, uint64_t address);
/* Or NULL. */
struct heap_area *snapshot_find(struct snapshot *snapshot, uint64_t address);

/* Adds the objects of an area, in order. A failure shows in area->records. */
struct record_writer {
    struct heap_area *area;
    uint64_t address, word, target; /* the last of each */
    size_t in_group;
};

void record_begin(struct record_writer *writer, uint64_t address, const struct heap_type *type,
                  uint32_t length);
void record_add_reference(struct record_writer *writer, uint64_t word, uint64_t target);
void record_end(struct record_writer *writer);

struct record {
    struct heap_type *type;
    uint64_t address;
    uint32_t length;
    char *mark;
    struct cursor references;
    uint64_t word, target; /* of the last reference */
};

/* False if no object starts there. */
bool record_find(const struct heap_area *area, const struct heap_types *types, uint64_t address,
                 struct record *record);
bool record_next_reference(struct record *record);

static inline bool record_has_references(const struct record *record)
{
    return cursor_peek(&record->references) > 0;
}

static inline bool record_is_reached(const struct record *record)
{
    return *record->mark & 1;
}

static inline void record_set_reached(struct record *record)
{
    *record->mark |= 1;
}

/* For any list of numbers in this form. */
void packed_add(struct buffer *out, uint64_t number);
void packed_add_difference(struct buffer *out, uint64_t number, uint64_t *last);
uint64_t packed_next(struct cursor *numbers);
uint64_t packed_next_sum(struct cursor *numbers, uint64_t *last);
