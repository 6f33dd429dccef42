/* What grew and what shrank between two profiles, as text or as JSON. */
#pragma once

#include "report/measures.h"

void difference_write(const struct measures *measures, const struct report_options *options,
                      struct buffer *out);
