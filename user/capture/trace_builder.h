/* Names an announced stack, and gives it its labels. */
#pragma once

#include "capture/targets.h"

/* `words` follow the announcement. Returns whether other code may come to have these addresses. */
bool stack_build(struct stack *stack, struct targets *targets, struct target *target,
                 const struct sample_record *record, struct span words);
