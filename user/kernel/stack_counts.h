/* The repeats of stacks, which BPF counts and does not send. */
#pragma once

#include "kernel/programs.h"

typedef void stack_count_visitor(void *context, const struct repeat_key *key,
                                 const struct weights *repeats);

/* Takes out the stacks and counts of earlier epochs. Returns 0, or a negative errno. */
int stack_counts_collect(struct programs *programs, stack_count_visitor *visit, void *context);
/* Whether each sample of a stack is sent, in place of being counted. */
void stack_counts_send_each(struct programs *programs, uint64_t id, bool is_on);
