/* Decodes pprof's profile.proto, gzipped or plain, from any tool. */
#pragma once

#include "profile/profile.h"

enum {
    MAX_PPROF_SIZE = 1 << 30, /* once inflated */
};

/*
 * Fills an empty profile, which the caller frees either way. Returns NULL, or what is wrong as the
 * rest of a sentence that starts with the file's name.
 */
const char *pprof_read(struct span bytes, struct profile *profile);
