/* Copies parts of one profile into another, with all that they use, and nothing else. */
#pragma once

#include "profile/profile.h"

struct profile_copier {
    struct profile *into;
    const struct profile *from;
    bool failed; /* out of memory */
    struct id_map strings, locations;
    VECTOR(struct profile_label) labels;
    VECTOR(uint32_t) stack;
};

static inline struct profile_copier profile_copier_for(struct profile *into,
                                                       const struct profile *from)
{
    return (struct profile_copier){.into = into, .from = from};
}

void profile_copier_free(struct profile_copier *copier);
void profile_copy_app_prefixes(struct profile_copier *copier);
/* Each takes ids of `from`, and returns an id of `into`. */
uint32_t profile_copy_string(struct profile_copier *copier, uint32_t id);
uint32_t profile_copy_location(struct profile_copier *copier, uint32_t id);
/* Its labels and its stack, without values. 0 when out of memory. */
uint32_t profile_copy_sample(struct profile_copier *copier, struct profile_sample sample);
