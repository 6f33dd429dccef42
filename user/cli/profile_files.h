/* Reads the files that `report` and `diff` are given. */
#pragma once

#include "report/time/range.h"

/* Merges them into an empty profile, and keeps a range. "-" is standard input. Says why not. */
bool profile_files_load(char *const *paths, size_t count, const struct time_range *range,
                        struct profile *profile);
