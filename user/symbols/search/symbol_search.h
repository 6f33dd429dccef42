/*
 * Looks for a file of symbols next to its image, in the process's root, and on --symbol-path. It
 * runs on a worker.
 */
#pragma once

#include "symbols/search/symbol_server.h"

/* A copy of the options, which a stuck worker may outlive. A zeroed one has no place. */
struct symbol_places {
    VECTOR(struct symbol_place {
        char *path; /* of a directory; or a URL */
        struct symbol_server server;
    }) all;
    char *cache;
};

/* One round of searches, for one process. */
struct finder {
    struct symbol_places *places;
    int pid, root;
    bool is_patient;    /* it also asks servers and remote file systems */
    bool is_unfinished; /* a place was left out or failed, so a patient one may find more */
    bool was_beside;    /* the last search found its file next to the image */
    struct notes notes;
};

struct symbol_search {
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

/* False when out of memory. `cache` may be NULL if there is no URL. */
bool symbol_places_init(struct symbol_places *places, const char *const *paths, size_t count,
                        const char *cache);
void symbol_places_free(struct symbol_places *places);

/* Whether a candidate was accepted. Each refusal is noted with the file's name. */
bool symbol_search_run(const struct symbol_search *search, struct finder *finder);
/* Tries one path in the process's root. */
bool symbol_search_at(const struct symbol_search *search, const char *path, struct finder *finder);
/* Tries a relative path under a directory of the process's root, and under those of --symbol-path.
 */
bool symbol_search_under(const struct symbol_search *search, const char *directory,
                         const char *place, struct finder *finder);
