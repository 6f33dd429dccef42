/* The compiler and the runtime number what they generate, and the numbers differ between runs. */
#pragma once

#include "base/buffer.h"

/* Adds a name without such numbers: lambda_method26 becomes lambda_method. */
void generated_name_add_plain(struct buffer *out, struct span name);
