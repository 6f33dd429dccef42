/* Which method each function of a ReadyToRun image belongs to, from the image itself. */
#pragma once

#include "formats/assembly/r2r.h"
#include "formats/assembly/spelling.h"

/* Finds another assembly's metadata, or gives NULL. An empty mvid accepts any build. */
struct assembly_finder {
    const struct metadata *(*find)(void *context, struct span name, struct span mvid);
    void *context;
};

struct r2r_entry {
    uint32_t value;       /* a MethodDef's row, or a signature's offset in the instance table */
    uint32_t module : 30; /* of the row */
    uint32_t kind : 2;
};

/* Borrows the image and its metadata. A zeroed one knows no method. */
struct r2r_methods {
    const struct r2r *r2r;
    const struct metadata *own; /* NULL for a composite image */
    struct metadata manifest;
    struct r2r_entry *entries; /* by function */
    VECTOR(const struct metadata *) modules;
    struct token_names type_names;
    bool is_damaged; /* some entries were unreadable, so a function without one may be anything */
};

/* What a function is. */
struct r2r_method {
    uint32_t entry;                  /* the index of the method's first function */
    const struct metadata *metadata; /* that defines it; NULL if the image only refers to it */
    uint32_t token;
    bool is_async_variant;
    bool is_resumption_stub; /* of that method, which it continues after an await */
};

/* False when out of memory. */
bool r2r_methods_read(const struct r2r *r2r, const struct metadata *own,
                      struct r2r_methods *methods);
void r2r_methods_free(struct r2r_methods *methods);

/* The first function of the method that a body, funclet or cold part belongs to. */
bool r2r_methods_find_entry(const struct r2r_methods *methods, uint32_t function, uint32_t *entry);
/* Adds the name of method->entry and fills in the rest. False if a part of it is unknown. */
bool r2r_methods_spell(struct r2r_methods *methods, struct assembly_finder finder,
                       struct r2r_method *method, struct buffer *out);
