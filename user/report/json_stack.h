/* A stack as a JSON field, the same in every command. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* `stack`: every frame, leaf first. */
void json_add_stack(struct buffer *out, const struct profile *profile,
                    struct profile_sample sample);
