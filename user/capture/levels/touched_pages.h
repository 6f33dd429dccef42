/* The stacks that first touched the sampled pages of one process. */
#pragma once

#include "capture/target.h"

/* A zeroed one is empty. */
struct touched_pages {
    struct id_map chunks;
    struct memory_map heap; /* the GC's, as it was last seen */
    bool is_full;
};

void touched_pages_free(struct touched_pages *pages, struct model *model);
void touched_pages_add(struct touched_pages *pages, struct model *model,
                       const struct sample_record *record, struct trace trace);
/* Finds which are resident, and forgets the others, and those of the GC's heap. */
void touched_pages_check(struct touched_pages *pages, struct target *target, struct notes *notes);
/* Those that were resident at the last check. */
void touched_pages_report(const struct touched_pages *pages, int pid, struct event_context context);
