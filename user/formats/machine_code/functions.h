/* The functions of a file's .text, without symbols. */
#pragma once

#include "base/id_map.h"
#include "formats/machine_code/references.h"

/* Sorted. Only each one's start and size are sure to be set. */
struct functions {
    VECTOR(struct fde) sorted;
};

/*
 * They are those of .eh_frame. A runtime that is linked into a program may have none there, so its
 * functions are found from pointers and calls, and each reaches up to the next. False when out of
 * memory.
 */
bool functions_find(const struct elf_image *image, struct functions *functions);
/* The one that starts at an address; or NULL. */
const struct fde *functions_at(const struct functions *functions, uint64_t start);
/*
 * Adds to `direct` those that refer to an address among the keys of `data`, and to `callers` those
 * that call them. False when out of memory.
 */
bool functions_find_users(const struct elf_image *image, const struct functions *functions,
                          const struct id_map *data, struct functions *direct,
                          struct functions *callers);
/* The start of the only function that refers to an address in this way; or 0. */
uint64_t functions_find_only_user(const struct elf_image *image, const struct functions *functions,
                                  uint64_t address, enum reference_kind kind);
