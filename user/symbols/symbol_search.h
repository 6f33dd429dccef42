/* Looks for a file of symbols beside its image, in the process's root, and on --symbol-path. */
#pragma once

#include "symbols/context.h"

struct symbol_search {
    const struct process *process;
    struct span directory; /* the image's, with its closing slash */
    struct span file_name;
    const char *store_key; /* in a symbol store it is at NAME/KEY/NAME; or NULL */
    const char *checksum;  /* for a server's SymbolChecksum header; or NULL */
    /* Reads a candidate. On false, it adds why the file was refused to problem. */
    bool (*accept)(struct span bytes, struct buffer *problem, void *context);
    void *context;
};

/* Whether a candidate was accepted. Each refusal is noted with the file's name. */
bool symbol_search_run(const struct symbol_search *search, struct symbol_context *context);
