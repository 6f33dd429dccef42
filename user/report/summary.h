/* A screenful of findings from a profile. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

void summary_write(const struct profile *profile, struct buffer *out);
