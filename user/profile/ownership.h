/* Which assemblies are the application's own. In a file, that is a comment which holds JSON. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* `file` is a string's id. The application's claim prevails. False when out of memory. */
bool ownership_add(struct profile *profile, uint32_t file, enum code_owner owner);
/* As --app gives it. False when out of memory. */
bool ownership_add_prefix(struct profile *profile, struct span prefix);
/* Of managed code. `file` is a string's id, and `name` that of the frame. */
enum code_owner ownership_find(const struct profile *profile, uint32_t file, struct span name);

/* Adds nothing if nothing is known. */
void ownership_comment_write(const struct profile *profile, struct buffer *out);
/* False if it is another comment, or it does not fit. */
bool ownership_comment_read(struct profile *profile, struct span comment);
