/* Adds up values by row, and lists the largest. */
#pragma once

#include "base/intern.h"

struct ranked_row {
    int64_t value;
    const char *text;
};

/* A zeroed one is empty. */
struct ranking {
    struct intern texts;
    VECTOR(struct ranked_row) rows;
    int64_t total;
    bool failed; /* out of memory */
};

void ranking_free(struct ranking *ranking);
void ranking_add(struct ranking *ranking, struct span text, int64_t value);
/* Largest first. Nothing may be added afterwards. */
void ranking_sort(struct ranking *ranking);
