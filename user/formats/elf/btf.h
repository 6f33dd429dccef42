/* The kernel's description of its types. */
#pragma once

#include "base/buffer.h"

/*
 * Adds a copy in which each kind of type that Linux 5.15 lacks is replaced by an older one of the
 * same size. Ids stay as they are. False if it is malformed, or has a kind that is newer still.
 */
bool btf_add_with_older_kinds(struct buffer *out, struct span btf);
