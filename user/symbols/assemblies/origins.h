/* Where assemblies came from, by their file names: reports tell the application's code by it. */
#pragma once

#include "formats/assembly/bundle.h"
#include "symbols/context.h"

/* Of two for one name, the later in this list holds. */
enum origin {
    ORIGIN_UNKNOWN,
    ORIGIN_BESIDE_PDB, /* a build copies the PDBs of its projects, but not those of packages */
    ORIGIN_PACKAGE,
    ORIGIN_PROJECT,
};

/* A zeroed one is empty. */
struct origins {
    struct intern files;
    struct id_map by_file;
    struct id_map places; /* when the deps.json files of each were read */
};

void origins_free(struct origins *origins);
void origins_add(struct origins *origins, struct span file, enum origin origin);
enum origin origins_find(const struct origins *origins, struct span file);
/* Has a worker read the deps.json files in a directory of a process, unless one just has. */
void origins_search(struct origins *origins, struct process *process, struct span directory,
                    struct symbol_context *context);
/* Reads that of a single-file application. */
void origins_read_bundle(struct origins *origins, const struct module *host,
                         const struct bundle *bundle);
