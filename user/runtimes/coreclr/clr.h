/* Reads a running CoreCLR's data structures. It never writes, and trusts nothing that it reads. */
#pragma once

#include "formats/assembly/metadata.h"
#include "runtimes/coreclr/clr_layout.h"
#include "runtimes/remote_memory.h"

struct clr {
    struct remote_memory memory;
    /* A module's metadata, which must have this token if it can; or NULL. */
    const struct metadata *(*find_metadata)(void *context, uint64_t module, uint32_t token);
    void *context;

    /* clr_open sets the rest. */
    struct clr_layout layout;
    uint64_t bias, dac_table, code_map;
    uint64_t thread_store, sync_table, sync_cache; /* the variables that point to them; or 0 */
    bool is_arm64;
};

/* NULL, or why this runtime cannot be read. Its addresses are the file's plus bias. */
const char *clr_open(struct clr *clr, const struct elf_image *runtime, uint64_t bias);

/* The address of the variable in a slot of g_dacTable; or 0. */
uint64_t clr_dac_variable(const struct clr *clr, uint64_t slot);

static inline uint64_t clr_uint(const struct clr *clr, uint64_t address, size_t size)
{
    return remote_uint(&clr->memory, address, size);
}

static inline uint64_t clr_pointer(const struct clr *clr, uint64_t address)
{
    return remote_pointer(&clr->memory, address);
}
