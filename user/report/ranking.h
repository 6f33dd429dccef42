/* Adds up values by row, and lists the largest. */
#pragma once

#include "report/row_key.h"

enum {
    MAX_ROW_PARTS = 5,
};

struct ranked_row {
    struct row_key key;
    int64_t value;
    int64_t parts[MAX_ROW_PARTS]; /* for the caller's use */
    uint32_t arrival;
    bool is_estimated;
};

/* A zeroed one is empty. */
struct ranking {
    struct intern keys;
    VECTOR(struct ranked_row) rows;
    struct ranked_row discarded;
    bool failed; /* out of memory */
};

void ranking_free(struct ranking *ranking);
/* Adds to a row, and returns it: valid until the next call, and never NULL. */
struct ranked_row *ranking_add(struct ranking *ranking, struct row_key key, int64_t value);
/* Zeroed if there is no such row. Not after sorting. */
struct ranked_row ranking_find(const struct ranking *ranking, struct row_key key);
/* Whether any row is. */
bool ranking_is_estimated(const struct ranking *ranking);
/* Largest first, without regard to sign; then by the first part. Nothing may be added after. */
void ranking_sort(struct ranking *ranking);
