/* The files that processes have mapped: each opened once, and shared. */
#pragma once

#include "base/message.h"
#include "model/notes.h"
#include "process/process.h"
#include "runtimes/version.h"

/* All zero for the vDSO. */
struct file_identity {
    int64_t device, inode, size, modified_at;
};

struct module {
    uint32_t id;                   /* never used again */
    struct file_identity identity; /* when it was opened */
    int fd;
    struct span bytes;
    int opener; /* the pid whose share of files it counts in; or 0 */
    bool is_elf;
    bool is_mono_aot;
    bool is_needed;            /* a mark for modules_sweep */
    enum runtime_kind runtime; /* that it holds */
    struct elf_image elf;
};

/* A zeroed one with notes set is empty. */
struct modules {
    struct notes *notes;
    uint32_t last_id;
    struct id_map by_id;
    struct id_map by_identity;   /* by its hash */
    struct id_map opened_by_pid; /* how many modules */
    struct intern paths;         /* of all mappings */
};

void modules_free(struct modules *modules);
/* Closes the modules that are not marked as needed, and unmarks the others. */
void modules_sweep(struct modules *modules);
/* The very file that is mapped, even if it was replaced or deleted; or NULL. */
struct module *modules_open(struct modules *modules, const struct process *process,
                            struct mapping *mapping);
/* Takes a descriptor, or the error from opening a file. NULL on failure. */
struct module *modules_add_file(struct modules *modules, int fd);
/* Notes it if the file has shrunk or been written since it was opened. */
void module_note_change(const struct module *module, struct span path, struct notes *notes);
/* What to subtract from an address in an ELF mapping to get the file's own. */
bool mapping_elf_bias(const struct mapping *mapping, uint64_t *bias);
