/* What --list prints: the cost of some methods by source line. */
#pragma once

#include "report/options.h"

/* Whether any function with a sample matches. False too when out of memory. */
bool listing_has_method(const struct profile *profile, const char *pattern);
/* As text, or as JSON. Sets out->failed when out of memory. */
void listing_write(const struct profile *profile, const struct report_options *options,
                   struct buffer *out);
