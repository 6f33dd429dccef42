/* The forms that are made from stacks. Each takes one side or two. Negative sums are left out. */
#pragma once

#include "report/stack_table.h"

/* A line for each stack: its frames, and a value for each side. */
void folded_write(const struct stack_table *stacks, struct buffer *out);
void speedscope_write(const struct stack_table *stacks, const char *title, struct buffer *out);
/* A page that makes no request. */
void html_write(const struct stack_table *stacks, const char *title, struct span summary,
                struct buffer *out);
