/* A 64-bit little-endian ELF file, read through libelf. Addresses are the file's own. */
#pragma once

#include "base/cursor.h"
#include "base/symbol_table.h"

#include <libelf.h>

struct elf_segment {
    uint64_t address, offset, file_size;
    bool is_executable, is_writable;
};

/* Borrows the bytes that it was opened on. */
struct elf_image {
    struct span bytes;
    Elf *elf;
    uint16_t machine;
    VECTOR(struct elf_segment) segments;
    struct span build_id;
};

struct elf_section {
    struct span bytes; /* empty if the section is absent, or has none in the file */
    uint64_t address, size;
};

bool elf_image_open(struct span bytes, struct elf_image *image);
void elf_image_close(struct elf_image *image);

struct elf_section elf_image_section(const struct elf_image *image, const char *name);
/* The bytes from an address to its segment's end. */
struct span elf_image_from(const struct elf_image *image, uint64_t address);
/* The address at which an executable mapping of this file offset starts. */
bool elf_image_mapping_address(const struct elf_image *image, uint64_t offset, uint64_t size,
                               uint64_t *address);
bool elf_image_offset_of(const struct elf_image *image, uint64_t address, uint64_t *offset);

/* Adds the functions of .symtab and .dynsym. False if their names take too much memory. */
bool elf_image_add_functions(const struct elf_image *image, struct symbol_table *table);
/* The address of an exported symbol, or 0. */
uint64_t elf_image_export(const struct elf_image *image, const char *name);
/* The address of a symbol of .symtab, or 0. */
uint64_t elf_image_symbol(const struct elf_image *image, const char *name);
