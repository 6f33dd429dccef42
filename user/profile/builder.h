/* Copies traces from the model into a profile, with the names that their frames have by now. */
#pragma once

#include "model/model.h"
#include "profile/profile.h"

/* It remembers ids of the model, so it must be freed before the model's next sweep. */
struct profile_builder {
    struct profile *profile;
    struct id_map strings, locations; /* by the model's ids */
    VECTOR(uint32_t) stack;
};

void profile_builder_init(struct profile_builder *builder, struct profile *profile);
/* Leaves it ready for the same profile. */
void profile_builder_free(struct profile_builder *builder);
/* The sample's id; 0 when out of memory. An estimate gets the label `estimated`. */
uint32_t profile_builder_add(struct profile_builder *builder, const struct model *model,
                             struct trace trace, bool is_estimate);
/* False when out of memory. */
bool profile_builder_add_vitals(struct profile_builder *builder, const struct model *model,
                                labels_id labels, const struct vitals *figures);
