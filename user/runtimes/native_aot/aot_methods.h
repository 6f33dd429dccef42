/* Which method lies at an address, by the tables that NativeAOT keeps for stack traces. */
#pragma once

#include "runtimes/native_aot/aot_metadata.h"

struct aot_method {
    uint64_t start;
    uint32_t size;               /* with its funclets */
    struct aot_method_name name; /* its owner is 0 if no table has it */
};

/* A zeroed one is empty. */
struct aot_methods {
    VECTOR(struct aot_method) sorted;
};

/* False when out of memory. */
bool aot_methods_read(const struct aot_image *image, struct aot_methods *methods);
/* NULL if it has no name. */
const struct aot_method *aot_methods_find(const struct aot_methods *methods, uint64_t address);
