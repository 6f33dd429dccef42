/* Reads from a function's code what the compiler has decided about arguments. */
#pragma once

#include "formats/elf/eh_frame.h"

enum {
    CALL_ARGUMENTS = 4,
};

#define UNKNOWN_ARGUMENT UINT32_MAX

/* variable = callee(arguments) */
struct stored_call {
    uint32_t arguments[CALL_ARGUMENTS]; /* small constants, or UNKNOWN_ARGUMENT */
    uint64_t variable;
};

typedef void stored_call_visitor(const struct stored_call *call, void *context);

/* For a function that does little but call with constants and store the results. */
void stored_calls_visit(const struct elf_image *image, const struct fde *function,
                        stored_call_visitor *visit, void *context);
/*
 * Which of its first two arguments a function starts by multiplying, as it does to index an array
 * of structures; or UNKNOWN_ARGUMENT.
 */
uint32_t first_multiplied_argument(const struct elf_image *image, const struct fde *function);
