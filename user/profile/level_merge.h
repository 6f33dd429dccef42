/* Where two profiles both tell a process's level, such as its memory in use, only the later counts.
 */
#pragma once

#include "profile/profile.h"

struct level_merge {
    const struct profile *from;
    bool is_level[MAX_SAMPLE_TYPES]; /* of its types */
    struct intern newer;             /* the processes of which the other profile knows more */
};

/*
 * Clears the levels of `into` that `from` outdates. `columns` has the place there of each type of
 * `from`. False when out of memory. Close it either way.
 */
bool level_merge_open(struct level_merge *merge, struct profile *into, const struct profile *from,
                      const size_t *columns);
void level_merge_close(struct level_merge *merge);
/* Whether the levels of a sample of `from` are to be left out. */
bool level_merge_is_outdated(const struct level_merge *merge, uint32_t sample);
