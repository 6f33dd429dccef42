/* Steps through a file's relative relocations: those of .rela.dyn, then those of .relr.dyn. */
#pragma once

#include "formats/elf/elf_image.h"

/* A pointer that the loader fills in. */
struct elf_pointer {
    uint64_t place, target;
};

struct relocations {
    const struct elf_image *image;
    struct cursor plain, packed;
    uint64_t base, bits; /* the packed ones that are left: bit N stands for word N from `base` */
    uint64_t next_base, allowance;
};

struct relocations relocations_of(const struct elf_image *image);
bool relocations_next(struct relocations *relocations, struct elf_pointer *pointer);

/* All of a file's pointers, by place. */
struct elf_pointers {
    VECTOR(struct elf_pointer) sorted;
};

/* False when out of memory. Free the vector either way. */
bool elf_pointers_read(const struct elf_image *image, struct elf_pointers *pointers);
/* The target of the pointer at a place; or 0. */
uint64_t elf_pointers_at(const struct elf_pointers *pointers, uint64_t place);
