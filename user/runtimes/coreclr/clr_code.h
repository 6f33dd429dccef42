/* Finds what the runtime has put at an address. */
#pragma once

#include "runtimes/coreclr/clr.h"

enum clr_section_kind {
    SECTION_NONE,
    SECTION_JIT_HEAP,
    SECTION_STUBS,
    SECTION_IMAGE, /* starts at the image's base */
};

struct clr_section {
    uint64_t begin, end;
    enum clr_section_kind kind;
    bool is_collectible;                 /* its code can be freed, and the address used again */
    uint64_t heap, map_base, nibble_map; /* of a JIT heap */
    uint64_t module;                     /* of an image */
};

enum clr_code_kind {
    CODE_UNKNOWN,
    CODE_METHOD,
    CODE_STUBS,
};

struct clr_code {
    enum clr_code_kind kind;
    uint64_t start, size;
    uint64_t method, debug_info;
    unsigned stub_block; /* the runtime's number for the kind of stubs */
};

struct clr_section clr_find_section(const struct clr *clr, uint64_t address);
/* Within a JIT heap. */
struct clr_code clr_find_code(const struct clr *clr, const struct clr_section *heap,
                              uint64_t address);
/* Likewise, by its start. */
struct clr_code clr_code_at(const struct clr *clr, uint64_t start);
/* Where the first code starts in a JIT heap, from an address on; or 0. */
uint64_t clr_next_code(const struct clr *clr, const struct clr_section *heap, uint64_t from);
/* Adds the bounds that il_map_find takes. */
bool clr_add_il_map(const struct clr *clr, const struct clr_code *code, struct buffer *out);
