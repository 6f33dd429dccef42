/* In a file, a process's vitals are a comment that holds JSON. pprof hides one that starts with #.
 */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

void vitals_write_json(const struct profile *profile, const struct process_vitals *vitals,
                       struct buffer *out);
void vitals_comment_write(const struct profile *profile, const struct process_vitals *vitals,
                          struct buffer *out);
/* Adds them to the profile. False if it is another comment, or they do not fit. */
bool vitals_comment_read(struct profile *profile, struct span comment);
