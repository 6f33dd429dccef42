/* Finds generated code in a running Mono 6, by the tables that each of its domains keeps. */
#pragma once

#include "formats/elf/elf_image.h"
#include "runtimes/remote_memory.h"

struct mono_runtime {
    struct remote_memory memory;
    uint64_t root_domain;
    uint64_t domains_variable; /* which points to the list of all domains; or 0 */
    uint64_t count_variable;   /* that list's length; or 0 */
    uint64_t table_offset;     /* within a domain */
};

struct mono_code {
    uint64_t start, size; /* 0 if there is none */
    uint64_t method;      /* 0 for a trampoline */
    uint64_t entry;       /* in its domain's table */
    uint64_t trampoline_name;
    uint64_t sequence_points;
    bool can_be_unloaded;
};

/* NULL, or why this runtime cannot be read. Its addresses are the file's plus bias. */
const char *mono_open(struct mono_runtime *mono, struct remote_memory reader,
                      const struct elf_image *file, uint64_t bias);
/* Such as "6.12.0.199"; or empty. */
struct span mono_version(const struct elf_image *file);

struct mono_code mono_find_code(const struct mono_runtime *mono, uint64_t address);
/* Of all that a table's entry says about its code and its method, in a few reads. */
uint64_t mono_fingerprint(const struct mono_runtime *mono, uint64_t entry);
/* Adds the code's sequence points, for mono_il_offset. */
bool mono_add_il_map(const struct mono_runtime *mono, const struct mono_code *code,
                     struct buffer *map);
bool mono_il_offset(struct span map, uint32_t native_offset, uint32_t *il_offset);
