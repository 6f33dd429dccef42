/* The header and function table of a ReadyToRun image, single or composite. */
#pragma once

#include "formats/assembly/pe.h"

enum r2r_section {
    R2R_IMPORTS = 101,
    R2R_RUNTIME_FUNCTIONS = 102,
    R2R_METHOD_ENTRIES = 103,
    R2R_DEBUG_INFO = 105,
    R2R_CALL_THUNKS = 106,
    R2R_INSTANCE_ENTRIES = 109,
    R2R_MANIFEST = 112,
    R2R_COMPONENTS = 115,
    R2R_OWNER_COMPOSITE = 116,
    R2R_MANIFEST_MVIDS = 118,
    R2R_HOT_COLD_MAP = 120,
};

enum {
    R2R_SIGNATURE_SIZE = 16,
    R2R_COMPONENT_SIZE = 16,
};

enum r2r_architecture {
    R2R_UNKNOWN,
    R2R_ARM,
    R2R_ARM64,
    R2R_X64,
    R2R_X86,
};

/* Borrows the PE that it was opened on. */
struct r2r {
    const struct pe *pe;
    uint16_t major, minor;
    bool is_composite;
    uint32_t system; /* 0 if unknown; like architecture, numbered as in an r2rmap */
    enum r2r_architecture architecture;
    struct span core_header;
    struct span functions, cold_pairs;
    uint32_t function_count;
};

/* False for an image with no precompiled code. */
bool r2r_open(const struct pe *pe, struct r2r *r2r);
/* Of the image's own core header, or a component's. Empty if absent. */
struct span r2r_section(const struct r2r *r2r, struct span core_header, enum r2r_section type);

/* How many assemblies a composite image was made from. */
size_t r2r_component_count(const struct r2r *r2r);

/* A function is a method's body, one of its funclets, or a cold part. */
uint32_t r2r_function_start(const struct r2r *r2r, uint32_t index);
uint32_t r2r_function_end(const struct r2r *r2r, uint32_t index);
bool r2r_find_function(const struct r2r *r2r, uint32_t rva, uint32_t *index);

bool r2r_function_is_cold(const struct r2r *r2r, uint32_t rva);
/* The stubs through which a call first reaches another method. */
bool r2r_is_call_thunk(const struct r2r *r2r, uint32_t rva);

/* What the image says of its r2rmap. Both are empty if it was built without one. */
struct r2r_map_reference {
    struct span signature;
    struct span file_name;
};
struct r2r_map_reference r2r_map_reference(const struct r2r *r2r);
