/* Collects the names that the runtime's tables give its functions. One function may get several. */
#pragma once

#include "formats/elf/eh_frame.h"

#define HELPER_PREFIX "CORINFO_HELP_"

/* It borrows its texts. */
struct entry_name {
    struct span owner; /* a class; or empty */
    struct span name;
};

/* A zeroed one is empty. */
struct entry_names {
    VECTOR(struct named_entry {
        uint64_t start;
        uint64_t size;
        struct entry_name name;
    }) all;
    bool failed; /* out of memory */
};

/* Does nothing without a function or a name. */
void entry_names_add(struct entry_names *names, const struct fde *function, struct entry_name name);
bool entry_names_have(const struct entry_names *names, uint64_t start);
/* Adds each function as "runtime: NAME", and frees the names. False when out of memory. */
bool entry_names_finish(struct entry_names *names, struct symbol_table *symbols);
