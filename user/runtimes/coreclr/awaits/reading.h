/* One reading of a census. This is for the files of this folder. */
#pragma once

#include "runtimes/coreclr/awaits/census.h"

/* A pending async method that no other awaits directly. */
struct chain_top {
    uint64_t address, type;
    /* The task through which another awaits it, such as WhenAll's; or 0 for a root. */
    uint64_t joint;
    double weight;                         /* in this reading; 0 if it was not found by chance */
    uint32_t next_sibling;                 /* an index plus 1 */
    uint32_t chain;                        /* its id in the last reading, if it had just one */
    uint16_t reads;                        /* what that took */
    uint8_t dull_readings, blank_readings; /* in a row */
    bool is_rare;                          /* few others had its chain */
    bool is_new;                           /* it was found in this reading */
    bool was_drawn;                        /* in this reading, whether it was chosen or not */
    bool is_gone;
};

/* The object with which a socket receives or sends, on which a new chain has ended. */
struct known_socket {
    uint64_t address, type;
    uint64_t resumed; /* as it was last read */
    uint8_t misses;   /* readings in a row in which it led to no new top */
};

struct await_reading {
    struct census *census;
    const struct census_request *request;
    struct clr clr; /* whose memory counts its reads */
    uint64_t reads, late_reads, setbacks;
    /* A chain's objects are made together, so they share a few pages. This holds one chain's. */
    struct page_cache chain_pages;
    struct remote_memory cached;
    bool is_in_chain;
    const struct heap_window *window; /* or NULL */
    struct id_map tops, joints;       /* indices plus 1, by address and by joint */
    struct id_map routes;             /* hashes, by endpoint */
    bool is_out_of_memory;
};

/* The start of an object, as one read has copied it. */
struct object {
    uint64_t address, handle;
    const struct await_type *type; /* never NULL */
    size_t size;
    char bytes[256];
};

/* objects.c */

bool reading_may_go_on(const struct await_reading *reading);
/* Between these, each page is read once. The latter returns how many reads there were. */
void reading_enter_chain(struct await_reading *reading);
uint64_t reading_leave_chain(struct await_reading *reading);
/* False if it is no object of a type that has metadata. Its bytes may have been read even so. */
bool object_read(struct await_reading *reading, uint64_t address, struct object *object);
/* 0 for an offset of 0. */
uint64_t object_field(struct await_reading *reading, const struct object *object, uint32_t offset,
                      size_t size);

static inline uint64_t object_pointer(struct await_reading *reading, const struct object *object,
                                      uint32_t offset)
{
    return object_field(reading, object, offset, sizeof(uint64_t));
}

enum task_state {
    TASK_NONE,  /* it is no task */
    TASK_BLANK, /* its constructor has yet to run, and may have to be compiled first */
    TASK_PROMISED,
    TASK_QUEUED, /* it has a delegate, which waits for a thread */
    TASK_OTHER,
    TASK_COMPLETED,
};

enum task_state object_task_state(struct await_reading *reading, const struct object *object);

/* tops.c */

/* Returns the task that the nearest caller awaits, which may be the method's own; or 0. */
uint64_t tops_find_caller(struct await_reading *reading, const struct object *method,
                          struct object *caller);
/* For a heap_visitor. */
bool tops_visit(void *reading, uint64_t address, const struct heap_window *window);
/* Adds the tops above what a source resumes, to count once each. Returns whether any was new. */
bool tops_add_above(struct await_reading *reading, uint64_t resumed);
/* Reads a top again, and brings its joint up to date. False if it is not pending. */
bool tops_refresh(struct await_reading *reading, struct chain_top *top, struct object *object);

/* sockets.c */

void sockets_remember(struct await_reading *reading, const struct object *socket);
/* Finds the chains that now end in the sockets that are known. */
void sockets_find_tops(struct await_reading *reading);

/* walk.c */

/* Counts the chains below a root. Returns the id of the chain if it has just one; or 0. */
uint32_t walk_down(struct await_reading *reading, const struct object *root, double weight,
                   bool is_new);
