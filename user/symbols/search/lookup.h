/*
 * The search for one file of symbols, such as an assembly's PDB, through all the processes that
 * need it. Each new root or directory gets an attempt on a worker: first on local disks, and then
 * with patience. One that fails is made again, ever more rarely.
 */
#pragma once

#include "symbols/context.h"

/* The owner is what wants the file. */
struct lookup_kind {
    size_t result_size;
    /* On a worker. `path` is the owner's in the finder's root. On false, the result is as it was.
     */
    bool (*search)(const void *owner, struct span path, struct finder *finder, void *zeroed);
    void (*drop)(void *result);
    /* After each attempt, with the first result that is found; or else NULL. */
    void (*take)(void *owner, void *result, struct symbol_context *context);
    /* Keeps the owner, and what `search` reads of it. */
    void (*hold)(void *owner, bool is_held);
};

/* A zeroed one has not begun. */
struct lookup {
    unsigned attempts, local_attempts; /* under way */
    bool is_found, was_given_up;
    struct id_map places;
    int64_t rest, retry_at;
};

struct lookup_offer {
    const struct lookup_kind *kind;
    void *owner;
    struct process *process;
    struct span path;
};

/*
 * Call it for each process, once in each generation of the context. Returns whether it begins
 * anew, so that the frames which were made without the file should be forgotten.
 */
bool lookup_offer(struct lookup *lookup, struct lookup_offer offer, struct symbol_context *context);
/* No attempt may be under way. */
void lookup_free(struct lookup *lookup);
/* Notes the attempts that are under way. */
void lookups_note(struct symbol_context *context);

static inline bool lookup_is_pending(const struct lookup *lookup)
{
    return lookup->attempts && !lookup->is_found;
}
