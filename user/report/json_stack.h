/* A stack and the notes as JSON fields, the same in every command. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* `stack`: every frame, leaf first. */
void json_add_stack(struct buffer *out, const struct profile *profile,
                    struct profile_sample sample);
/* `notes`: the profile's comments. */
void json_add_notes(struct buffer *out, const struct profile *profile);
