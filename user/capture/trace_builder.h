/* Names the frames of a sample record, and gives it its labels. */
#pragma once

#include "capture/target.h"
#include "symbols/symbolizer.h"

/*
 * `words` follow the record, and `given` are the user's labels. Sets *may_change if other code may
 * come to have these addresses.
 */
struct trace trace_build(struct symbolizer *symbolizer, struct target *target,
                         const struct labels *given, const struct sample_record *record,
                         struct span words, bool *may_change);
