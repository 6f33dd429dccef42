/* What a request's path and parameters ask for. */
#pragma once

#include "base/buffer.h"
#include "profile/excerpt.h"
#include "profile/reshape.h"
#include "report/time/range.h"

#define PROFILES_PATH "/debug/pprof/"

enum page {
    PAGE_UNKNOWN,
    PAGE_HEALTH,
    PAGE_METRICS,
    PAGE_INDEX,
    PAGE_FLAME_GRAPH,
    PAGE_PROFILE,
};

struct query {
    enum page page;
    const struct event_info *event; /* of a profile; NULL for all events */
    int64_t wait;                   /* the coming time to cover; or 0 */
    int64_t last;                   /* the past time to cover; or 0 */
    uint64_t client;                /* stands for a scraper and a path; or 0 */
    struct time_range range;        /* within that */
    struct shape shape;             /* of a pprof answer */
    char type[32];                  /* that the flame graph opens with; or empty */
};

void query_read_path(struct query *query, const char *path);
/* Adds what is wrong on failure. */
bool query_read_parameters(struct query *query, const char *parameters, struct buffer *problem);
