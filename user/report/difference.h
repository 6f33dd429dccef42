/* What grew and what shrank between two profiles, as text. */
#pragma once

#include "report/measures.h"

/* The two must have a measure in common. */
void difference_write(const struct measures *measures, const struct report_options *options,
                      struct buffer *out);
