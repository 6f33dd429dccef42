/* Keeps the unwinder's tables in BPF: rows for each file, shared, and mappings for each process. */
#pragma once

#include "kernel/programs.h"
#include "process/module.h"

struct unwind_loader {
    struct dotprof_bpf *bpf; /* NULL once no table is wanted any more */
    struct modules *modules;
    struct id_map tables; /* by module */
    struct unwind_pages *pages;
    uint32_t tables_built;
    size_t building; /* by workers */
};

/* What one process holds. A zeroed one holds nothing. */
struct unwind_lease {
    struct page_run pages;
    VECTOR(struct loaded_table *) tables;
    uint32_t table_pages;
};

void unwind_loader_init(struct unwind_loader *loader, struct programs *programs,
                        struct modules *modules);
/* No table may be being built. */
void unwind_loader_free(struct unwind_loader *loader);
/* Drops the tables of files that have been closed. */
void unwind_loader_sweep(struct unwind_loader *loader);
/* Starts to build a file's table, for a process that is about to map it. */
void unwind_loader_expect(struct unwind_loader *loader, const struct module *module,
                          const char *path);
/* Gives the unwinder the process's present mappings. False if it lacks tables that are being built.
 */
bool unwind_loader_update(struct unwind_loader *loader, struct unwind_lease *lease,
                          struct process *process);
void unwind_loader_release(struct unwind_loader *loader, struct unwind_lease *lease, int pid);
