/* Finds the addresses that a function's code refers to, on x86-64 and arm64. */
#pragma once

#include "formats/elf/eh_frame.h"

enum reference_kind {
    REFERENCE_DATA,
    REFERENCE_CALL,
};

typedef void reference_visitor(uint64_t target, enum reference_kind kind, void *context);

/*
 * x86 code is not decoded: every byte that could start a reference is taken for one. So only a
 * target that equals an address of interest means anything.
 */
void references_visit(const struct elf_image *image, const struct fde *function,
                      reference_visitor *visit, void *context);
/* A much faster test: false if a visit would give none of so many addresses. */
bool references_may_reach(const struct elf_image *image, const struct fde *function, uint64_t first,
                          uint64_t count);
