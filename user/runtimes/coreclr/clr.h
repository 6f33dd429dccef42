/* Reads a running CoreCLR's data structures. It never writes, and trusts nothing that it reads. */
#pragma once

#include "formats/assembly/metadata.h"
#include "runtimes/coreclr/clr_layout.h"

struct clr {
    /* The caller sets these three. */
    bool (*read)(void *context, uint64_t address, void *to, size_t size);
    /* A module's metadata, which must have this token if it can; or NULL. */
    const struct metadata *(*find_metadata)(void *context, uint64_t module, uint32_t token);
    void *context;

    struct clr_layout layout;
    uint64_t code_map;
    bool is_arm64;
};

/* NULL, or why this runtime cannot be read. Its addresses are the file's plus bias. */
const char *clr_open(struct clr *clr, const struct elf_image *runtime, uint64_t bias);

/* What cannot be read is 0. */
uint64_t clr_uint(const struct clr *clr, uint64_t address, size_t size);
uint64_t clr_pointer(const struct clr *clr, uint64_t address);
bool clr_add_bytes(const struct clr *clr, uint64_t address, size_t size, struct buffer *out);
/* Adds a NUL-terminated string, without the NUL. */
bool clr_add_string(const struct clr *clr, uint64_t address, struct buffer *out);
