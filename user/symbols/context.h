/* What every source of names works with. */
#pragma once

#include "process/module.h"
#include "symbols/frame_names.h"
#include "symbols/search/symbol_search.h"

/* Where managed frames get their names, in order of preference: X(ID, as --names has it) */
#define NAME_SOURCES(X)                                                                            \
    X(MEMORY, "memory")                                                                            \
    X(IMAGE, "image") X(R2RMAP, "r2rmap") X(JITDUMP, "jitdump") X(PERF_MAP, "perfmap")

enum name_source {
#define X(id, name) SOURCE_##id,
    NAME_SOURCES(X)
#undef X
    SOURCE_COUNT,
};

#define LOG_SOURCES (1 << SOURCE_JITDUMP | 1 << SOURCE_PERF_MAP)

extern const char *const source_names[SOURCE_COUNT];

struct symbol_options {
    VECTOR(const char *) paths; /* directories and URLs */
    const char *cache;          /* for downloads */
    unsigned sources;           /* a bit for each enum name_source */
    int64_t wait;               /* at the end of a capture, for the workers */
};

struct programs;

struct symbol_context {
    const struct symbol_options *options;
    struct modules *modules;
    struct notes *notes;
    struct model *model;
    struct symbol_places places;
    uint32_t generation;             /* from 1 */
    struct programs *async_programs; /* to teach; NULL if no async code is read */
    bool has_logical_stacks, reads_trace_ids;
    /* Of the workers. */
    size_t local_jobs;      /* which wait for no server and no remote file system */
    size_t parser_jobs;     /* of those, the ones that wait for a parser */
    struct id_map attempts; /* see lookup.h */
    int64_t patient_since;  /* when the last patient one began */
    int64_t retry_at;       /* when the next is due; or 0 */
};

/* Has each address named afresh, and missing symbol files looked for again if that is due. */
static inline void symbol_context_renew(struct symbol_context *context)
{
    context->generation++;
    model_forget_addresses(context->model);
}

/* A frame to be named. */
struct frame_query {
    struct process *process;
    struct mapping *mapping;
    uint64_t address;
    uint64_t time;   /* of the sample, on the kernel's monotonic clock */
    bool may_change; /* an answer: other code may take this address with no report of it */
    /* An answer: the JIT's code that has been read for it, and whether that is likely to stay. */
    uint64_t code_start, code_end;
    bool is_seasoned;
    bool is_logged; /* an answer: a log has named it, which may not say when its code changes */
    /* An answer: an r2rmap that is being looked for may name this RVA of an image. */
    struct image *awaits_map;
    uint32_t rva;
};

static inline bool uses_source(const struct symbol_context *context, enum name_source source)
{
    return context->options->sources >> source & 1;
}
