/* Names the managed code of a NativeAOT file, and the types of a process that runs one. */
#pragma once

#include "runtimes/native_aot/aot_methods.h"
#include "symbols/context.h"

/* A zeroed one holds no code. */
struct aot_names {
    struct elf_section code, unboxing_stubs;
    struct aot_image image;
    struct aot_methods methods;
};

/* Notes why, if its methods will have no names. */
void aot_names_open(struct aot_names *names, const struct elf_image *file, struct span path,
                    bool has_symbols, struct notes *notes);
void aot_names_close(struct aot_names *names);
bool aot_names_hold(const struct aot_names *names, uint64_t address);
/*
 * Gives a location in managed code its function and its assembly; or leaves its function 0. The
 * symbol and the source file may be NULL.
 */
void aot_names_fill(const struct aot_names *names, struct frames *frames, const char *symbol,
                    const char *source_file, struct profile_location *location);
