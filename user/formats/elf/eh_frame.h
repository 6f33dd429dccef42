/* Steps through the function entries (FDEs) of .eh_frame. */
#pragma once

#include "formats/elf/elf_image.h"

/* What several functions' entries share. */
struct cie {
    struct span instructions;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_register;
    uint8_t pointer_encoding, lsda_encoding;
    bool has_augmentation_data;
    bool is_signal_frame;
};

struct fde {
    uint64_t start, size;
    uint64_t lsda; /* the address of its language-specific data; or 0 */
    struct span instructions;
    struct cie cie;
};

struct eh_frame_reader {
    struct elf_section section;
    struct cursor records;
    uint64_t cie_offset; /* of the last one read */
    struct cie cie;
};

struct eh_frame_reader eh_frame_read(struct elf_section section);
/* Skips entries that it cannot read. */
bool eh_frame_next(struct eh_frame_reader *reader, struct fde *fde);
