/* The files that processes have mapped: each opened once, and shared. */
#pragma once

#include "base/message.h"
#include "formats/elf/elf_image.h"
#include "model/notes.h"
#include "process/process.h"
#include "system/workers.h"

#include <sys/stat.h>

/* All zero for the vDSO. */
struct file_identity {
    int64_t device, inode, size, modified_at;
};

/* What is special about the code in a file. The runtimes define the kinds. */
struct module_kind {
    const struct runtime *runtime;                    /* that the file holds; or NULL */
    const struct file_namer *namer;                   /* or NULL */
    bool hijacks, lacks_epilogues, has_frameless_jit; /* see bpf/abi/unwind_tables.h */
    bool breaks_c_conventions;                        /* so no unwind rows can be derived */
};

/* NULL for an ordinary file. */
typedef const struct module_kind *module_classifier(const struct elf_image *file);

struct module {
    uint32_t id;                   /* never used again */
    struct file_identity identity; /* when it was opened */
    int fd;
    int original; /* if `fd` is a copy, the remote file, of the kind O_PATH; or -1 */
    struct span bytes;
    unsigned holds; /* by jobs that read it */
    int opener;     /* the pid whose share of files it counts in; or 0 */
    bool is_elf, is_being_analysed;
    bool is_needed;                 /* a mark for modules_sweep */
    const struct module_kind *kind; /* never NULL */
    struct id_map data;             /* by its struct module_data_kind */
    struct elf_image elf;
};

struct modules {
    struct notes *notes;
    module_classifier *classify;
    struct workers *workers;
    uint32_t last_id;
    struct id_map by_id;
    struct id_map by_identity;   /* by its hash */
    struct id_map opened_by_pid; /* how many modules */
    struct intern paths;         /* of all mappings */
    size_t analyses_running;
    /* Of remote files. */
    struct id_map fetches;
    size_t fetches_running, fetches_ended, copied_size;
    int64_t waits_paid_off_at;
};

/* As struct module has them, with the status of the original. */
struct opened_file {
    int fd, original;
    struct stat status;
};

/* `classify` may be NULL. Without workers, a remote file is copied at once. */
void modules_init(struct modules *modules, struct notes *notes, module_classifier *classify,
                  struct workers *workers);
void modules_free(struct modules *modules);
/* Marks the modules of these mappings as needed. */
void modules_mark(const struct address_space *space);
void modules_mark_one(struct modules *modules, const struct module *module);
/*
 * Closes the modules that are not marked, once there are many: the next short-lived process may
 * want one again, but an open file keeps its room on the disk even if it is deleted. Unmarks all.
 */
void modules_sweep(struct modules *modules);
/* A module that is held is not closed. Its bytes and descriptors do not change. */
const struct module *module_hold(const struct module *module);
void module_release(const struct module *module);

/* Or NULL. */
struct module *modules_find(const struct modules *modules, const struct stat *status);
/* Takes the descriptors. A new one counts in the share of `opener`, a pid or 0. NULL on failure. */
struct module *modules_add(struct modules *modules, struct opened_file file, int opener);
struct module *modules_add_vdso(struct modules *modules);
/* Takes a descriptor, or the error from opening a file. NULL on failure. */
struct module *modules_add_file(struct modules *modules, int fd);
/* For a worker: a descriptor of the file itself, once it has answered for these offsets; or a
 * negative errno. */
int module_file_to_probe(const struct module *module, const uint64_t *offsets, size_t count);
/* Notes it if the file has shrunk or been written since it was opened. */
void module_note_change(const struct module *module, struct span path, struct notes *notes);
/* What to subtract from an address in an ELF mapping to get the file's own. */
bool mapping_elf_bias(const struct mapping *mapping, uint64_t *bias);

/* Something that is worked out once for each file, and freed when the file is closed. */
struct module_data_kind {
    size_t size;
    void (*open)(const struct module *module, void *zeroed); /* or NULL */
    void (*close)(void *data);                               /* or NULL */
};

/* NULL when out of memory. */
void *module_data(const struct module *module, const struct module_data_kind *kind);
bool module_has_data(const struct module *module, const struct module_data_kind *kind);
/* Moves the data of a copy to the module, or frees what the module has already. */
void module_take_data(struct module *module, struct module *copy);

/* An ELF file as a process has it mapped. */
struct mapped_module {
    const struct module *module;
    uint64_t bias;
};

/* The next opened file of the process that `is_wanted` accepts, from *position = 0; or a zeroed
 * one. */
struct mapped_module process_next_module(const struct process *process,
                                         bool (*is_wanted)(const struct module *module),
                                         size_t *position);
