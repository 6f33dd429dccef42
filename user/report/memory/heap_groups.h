/* A heap's profile by process, by type and by holder. This is for the files of this folder. */
#pragma once

#include "report/ranking.h"
#include "report/view.h"

enum heap_part {
    HEAP_OBJECTS,
    HEAP_SPACE,
    HEAP_GROWTH,
    HEAP_UNHELD_GROWTH, /* the part of that without a known holder */
    HEAP_SAMPLE,        /* one that belongs to the row */
};

/* Of one process. Rows have the type as their key's detail, and the parts above. */
struct heap_groups {
    struct ranking by_space, by_growth; /* types; the latter by the growth that has a holder */
    struct ranking holders;             /* by type and path, largest first */
    int64_t generations[GENERATION_COUNT + 1];
    int64_t objects, space, unheld, growth, unheld_growth;
    const struct vitals *vitals; /* never NULL */
    bool has_growth, has_holders, is_estimate;
};

/* The processes, largest first. Their key has the pid and the name. False when out of memory. */
bool heap_rank_processes(const struct view *view, struct ranking *processes);
/* False when out of memory. Close them either way. */
bool heap_groups_open(struct heap_groups *groups, const struct view *view, struct row_key process);
void heap_groups_close(struct heap_groups *groups);
bool heap_sample_is_unheld(const struct profile *profile, uint32_t sample);
