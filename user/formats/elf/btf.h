/* The kernel's description of its types. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"

/*
 * Adds a copy in which each kind of type that Linux 5.15 lacks is replaced by an older one of the
 * same size. Ids stay as they are. False if it is malformed, or has a kind that is newer still.
 */
bool btf_add_with_older_kinds(struct buffer *out, struct span btf);
/*
 * Adds one with only the structures of these names, and the types of their fields. Its pointers are
 * all to void. False as above.
 */
bool btf_add_structures(struct buffer *out, struct span btf, const struct intern *names);
