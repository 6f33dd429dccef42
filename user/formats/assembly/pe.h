/* The PE container of an assembly or a ReadyToRun image. */
#pragma once

#include "base/cursor.h"

enum {
    PE_MAX_SECTIONS = 32,
};

enum pe_directory {
    PE_EXPORTS = 0,
    PE_DEBUG = 6,
    PE_CLI_HEADER = 14,
};

enum pe_debug_type {
    PE_DEBUG_CODEVIEW = 2,
    PE_DEBUG_EMBEDDED_PDB = 17,
    PE_DEBUG_PDB_CHECKSUM = 19,
    PE_DEBUG_R2RMAP = 21,
};

struct pe_section {
    uint32_t rva, file_offset, file_size;
};

/* Borrows the bytes that it was opened on. */
struct pe {
    struct span bytes;
    bool is_loaded; /* the bytes are laid out by RVA, as in memory */
    uint16_t machine;

    struct span directories;
    struct pe_section sections[PE_MAX_SECTIONS];
    size_t section_count;
};

struct pe_debug_entry {
    uint32_t stamp;
    uint16_t minor_version;
    struct span data;
};

bool pe_open(struct span bytes, bool is_loaded, struct pe *pe);
bool pe_rva_of_offset(const struct pe *pe, uint64_t file_offset, uint32_t *rva);

/* These are empty for what is absent or out of bounds. */
struct span pe_from(const struct pe *pe, uint32_t rva); /* up to its section's end */
/* What the next {RVA, size} pair points to. */
struct span pe_read_range(const struct pe *pe, struct cursor *pair);
struct span pe_directory(const struct pe *pe, enum pe_directory directory);
struct span pe_export(const struct pe *pe, const char *name);
struct span pe_metadata(const struct pe *pe);
/* The index-th entry of a type. */
struct pe_debug_entry pe_debug_entry(const struct pe *pe, enum pe_debug_type type, size_t index);
