/* What a profile's frame is, judged by its name and mapping. */
#pragma once

#include "profile/profile.h"

const char *frame_name(const struct profile *profile, uint32_t location);
bool frame_is_named(const struct profile *profile, uint32_t location);
bool frame_is_managed(const struct profile *profile, uint32_t location);
bool frame_is_in_native_file(const struct profile *profile, uint32_t location);
/* "GC", "JIT", "kernel", "managed" or "native". GC and JIT include the calls that they make. */
const char *activity_of(const struct profile *profile, struct profile_sample sample);
/* The nearest frame in the application's own code; else the nearest managed one; else the leaf. */
uint32_t responsible_frame(const struct profile *profile, struct profile_sample sample);
