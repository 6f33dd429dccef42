/* Follows references from the roots, breadth first. This is for the files of this folder. */
#pragma once

#include "runtimes/coreclr/heap/heap_reading.h"

struct found_object {
    uint64_t address;
    struct holder_link link;
    bool is_stray; /* it is old, and not in the snapshot */
};

/* A view of the running process, as it was between two GCs. */
struct live_view {
    struct heap_listing listing;
    struct page_cache pages;
    struct remote_memory memory;
    struct id_map passed; /* young objects */
    VECTOR(struct found_object) young, found;
    uint64_t allowance;      /* of words to read */
    uint64_t checked_misses; /* of the pages, when it last looked for a GC */
    bool is_open, is_over;
};

/* Its reading and its view's allowance are given, and the rest starts zeroed. */
struct tracer {
    struct heap_reading *reading;
    struct object_queue {
        struct buffer entries;
        uint64_t address, path; /* of the last */
    } next;                     /* the objects at the next distance from the roots */
    struct id_map strays;       /* old objects that are not in the snapshot */
    struct live_view live;
    uint64_t steps, current_size;
};

/* tracer.c */

void tracer_free(struct tracer *tracer);
/* Whether a reference that was read between two counts means the object that an area has there. */
bool area_is_valid_for(const struct heap_area *area, const struct gc_moves *first,
                       const struct gc_moves *last);
/* For an address that means what it does in the snapshot, or is that of an old object. */
void tracer_reach(struct tracer *tracer, struct found_object found);
/* Reaches what the present reference of a record in an area leads to. */
void tracer_follow(struct tracer *tracer, const struct heap_area *area, const struct record *record,
                   struct holder_link link);
/* Reaches all that follows from what has been reached. */
void tracer_run(struct tracer *tracer);

/* live_view.c */

enum slot_kind {
    SLOT_EXACT,
    SLOT_DOUBTFUL, /* it may hold any number, so it leads to no old object outside the snapshot */
};

void live_view_free(struct live_view *live);
/* False once there is none to be had. What it gives stays valid for old objects. */
bool live_view_open(struct tracer *tracer);
/* The type of the object at an address, with its length; or NULL. */
struct heap_type *live_view_type(struct tracer *tracer, uint64_t address, uint32_t *length);
/*
 * Reads a slot now, and reaches what it leads to, through objects that are too young for the
 * snapshot. `owner` has the slot; or it is NULL, for one that does not move.
 */
void live_view_follow(struct tracer *tracer, uint64_t slot, enum slot_kind kind,
                      const struct heap_area *owner, struct holder_link link);
/* Whether the object that a slot has now was reached. */
bool live_view_is_reached(struct tracer *tracer, uint64_t slot);
