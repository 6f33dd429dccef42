/* Encodes a profile as pprof's gzipped profile.proto. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* Sets out->failed when out of memory. */
void pprof_write(const struct profile *profile, struct buffer *out);
/* The same, not gzipped. */
void pprof_write_plain(const struct profile *profile, struct buffer *out);
