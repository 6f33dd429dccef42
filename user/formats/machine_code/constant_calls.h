/* Finds a function's calls and jumps, with the first two arguments if they are constants. */
#pragma once

#include "formats/elf/eh_frame.h"
#include "formats/elf/relocations.h"

#define NO_CONSTANT UINT64_MAX

struct constant_call {
    uint64_t callee;
    uint64_t arguments[2]; /* a small number, an address, or NO_CONSTANT */
    bool is_jump;          /* out of the function */
};

typedef void constant_call_visitor(const struct constant_call *call, void *context);

/* It knows only the constants that are set just before a call, or kept from one to the next. */
void constant_calls_visit(const struct elf_image *image, const struct elf_pointers *pointers,
                          const struct fde *function, constant_call_visitor *visit, void *context);
