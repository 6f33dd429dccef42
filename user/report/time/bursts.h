/* The short times in which a process did far more of something than it usually does. */
#pragma once

#include "report/suspects.h"

struct burst {
    int64_t start, end; /* like the profile's start_time */
    int64_t value;
    double usual;           /* for each second */
    struct suspect suspect; /* of most of the excess; else it has only the process */
};

/* A zeroed one is empty. */
struct bursts {
    VECTOR(struct burst) all; /* of each process, the largest few */
    bool failed;              /* out of memory */
};

/* Whether bursts are looked for in a sample type. */
bool type_has_bursts(const char *name);
void bursts_find(struct bursts *bursts, const struct view *view, size_t type);
/* Beyond the usual. */
double burst_excess(const struct burst *burst);
