/* The option --label of `report` and `diff`. Functions that return false have said why. */
#pragma once

#include "report/labels/label_filter.h"

bool label_selection_read(struct label_filter *filter, const char *text);
/* Once no sample is left: whether each condition was met by some. */
bool label_selection_check(const struct label_filter *filter);
