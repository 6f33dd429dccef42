/* Charges weights to the application's methods, and finds the line and the request behind each. */
#pragma once

#include "report/ranking.h"
#include "report/view.h"

struct suspect {
    /* The line is its heaviest. The endpoint and the detail, a type, have most of it, or are 0. */
    struct row_key key;
    uint32_t callee, wait; /* what it calls, and the kind of wait, for most of it; or 0 */
    int64_t value;
    int64_t in_few_leaves; /* the part that is in its five heaviest leaf functions */
    bool is_estimated;
};

/* A zeroed one is empty. */
struct suspects {
    VECTOR(struct suspect) all; /* the heaviest first, and only those above zero */
    bool failed;                /* out of memory */
};

struct suspect_query {
    /* A sample's weight, by its id; 0 leaves it out. */
    int64_t (*weigh)(const struct view *view, uint32_t sample, const void *context);
    const void *context;
    bool is_by_line; /* or else by method */
    /* Or NULL for responsible_frame. */
    uint32_t (*charge)(const struct view *view, struct profile_sample sample);
};

void suspects_find(struct suspects *suspects, const struct view *view, struct suspect_query query);
/* The heaviest in a process; zeroed but for the process, if it has none. */
struct suspect suspects_first_in(const struct suspects *suspects, struct row_key process);
/* Whether its time goes to a few functions, as a loop's does, and not to a whole library. */
bool suspect_is_concentrated(const struct suspect *suspect);
