/* Looks for a file of symbols next to its image, in the process's root, and on --symbol-path. */
#pragma once

#include "symbols/context.h"

struct symbol_search {
    int root;              /* the process's */
    struct span directory; /* the image's, with its closing slash; empty to skip it */
    struct span file_name;
    const char *store_key; /* in a symbol store it is at NAME/KEY/NAME; or NULL */
    const char *checksum;  /* for a server's SymbolChecksum header; or NULL */
    /* Reads a candidate. On false, it adds why the file was refused to problem. */
    bool (*accept)(struct span bytes, struct buffer *problem, void *context);
    void *context;
    struct span *kept; /* if set, the accepted file stays mapped here */
    int *kept_fd;      /* and open here */
};

/* Whether a candidate was accepted. Each refusal is noted with the file's name. */
bool symbol_search_run(const struct symbol_search *search, struct symbol_context *context);
/* Tries one path in the process's root. */
bool symbol_search_at(const struct symbol_search *search, const char *path,
                      struct symbol_context *context);
/* Tries a relative path under a directory of the process's root, and under those of --symbol-path.
 */
bool symbol_search_under(const struct symbol_search *search, const char *directory,
                         const char *place, struct symbol_context *context);
