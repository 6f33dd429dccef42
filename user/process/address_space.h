/* A process's mappings, sorted and without overlap. */
#pragma once

#include "base/intern.h"

struct mapping {
    uint64_t start, end, offset;
    uint64_t device, inode;
    const char *path;                /* "" if anonymous; owned by a table of paths */
    bool is_executable, is_readable; /* the latter only from /proc */
    bool is_opened;                  /* whether module is settled, even if as NULL */
    struct module *module;
    uint32_t generation; /* of the symbolizer, when it last looked for the file's symbols */
    int64_t seen_at;     /* wall-clock time */
};

/* A zeroed one is empty. */
struct address_space {
    VECTOR(struct mapping) mappings;
    uint64_t replacements; /* how often a file's code was mapped over, or took other code's place */
};

void address_space_free(struct address_space *space);
/* These return false when out of memory. */
bool address_space_copy(struct address_space *to, const struct address_space *from);
/* Cuts what it overlaps out of the older mappings. */
bool address_space_add(struct address_space *space, struct mapping mapping);
/* Adds the text of /proc/PID/maps. */
bool address_space_read(struct address_space *space, struct span text, bool executable_only,
                        struct intern *paths);
/* Adds the address of each path, for intern_sweep. */
bool address_space_mark_paths(const struct address_space *space, struct id_map *marked);
/* Valid until the next addition; or NULL. */
struct mapping *address_space_find(const struct address_space *space, uint64_t address);

/* From a line of /proc/PID/maps. Its own path is left empty. */
bool mapping_read(struct span line, struct mapping *mapping, struct span *path);
/* False for anonymous memory and for the shared memory that holds JIT code under W^X. */
bool mapping_is_file(const struct mapping *mapping);
/* Without the kernel's " (deleted)". */
struct span mapping_path(const struct mapping *mapping);
