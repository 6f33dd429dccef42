/* Spells a path of holders for people, from its root down. */
#pragma once

#include "report/view.h"

/* Unless `is_whole`, it leaves out the middle of a long one, and the namespaces of libraries. */
void holder_path_add(struct buffer *out, const struct view *view, struct profile_sample sample,
                     bool is_whole);
