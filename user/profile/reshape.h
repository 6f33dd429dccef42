/* Fits a profile to a store that drops labels, makes a series of each, or refuses large profiles.
 */
#pragma once

#include "profile/profile.h"

enum {
    MAX_SHAPE_KEYS = 16,
    SHAPE_KEY_SIZE = 64,
};

struct label_keys {
    char names[MAX_SHAPE_KEYS][SHAPE_KEY_SIZE];
    size_t count;
};

/* A zeroed one changes nothing. */
struct shape {
    bool drops_labels;        /* all but `labels` */
    struct label_keys labels; /* that stay labels */
    struct label_keys frames; /* that become frames, root first; but `type` becomes the leaf */
    size_t max_samples;       /* or 0 */
    size_t max_size;          /* of its pprof bytes before compression; or 0 */
};

/*
 * Totals stay as they are: beyond a bound, the lightest stacks become one, and a comment says so.
 * The timeline goes. False when out of memory.
 */
bool profile_reshape(struct profile *profile, const struct shape *shape);
