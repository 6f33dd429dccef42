/* The table of files that a single-file application carries after its host. */
#pragma once

#include "base/vector.h"
#include "formats/elf/elf_image.h"

struct bundle_file {
    uint64_t offset;
    struct span stored; /* its bytes in the host */
    uint64_t size;      /* once inflated */
    bool is_compressed;
    struct span path;
};

/* Borrows the host's bytes. */
struct bundle {
    VECTOR(struct bundle_file) files;
};

/* Empty for any other ELF file. The caller frees bundle->files. */
void bundle_read(const struct elf_image *host, struct bundle *bundle);
/* These give NULL if there is no such file. */
const struct bundle_file *bundle_file_at(const struct bundle *bundle, uint64_t offset);
const struct bundle_file *bundle_file_named(const struct bundle *bundle, struct span base_name);
