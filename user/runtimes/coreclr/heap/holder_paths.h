/* The paths from roots to objects, by types and fields, and how much each of them holds. */
#pragma once

#include "base/intern.h"
#include "runtimes/coreclr/heap/heap_types.h"

/* A step from a parent through a field of a type; or a root, which has no parent. */
struct holder_path {
    uint32_t parent;
    uint32_t type;  /* 0 for a root, and for the steps that were left out */
    uint32_t field; /* a word's number; of a root, the id of its name or its static field's token */
    uint32_t depth;
    uint64_t owner; /* the type of a static field; or 0 */
};

struct holder_row {
    uint64_t order; /* its bytes, inverted */
    uint32_t path, type;
    unsigned generation;
    struct heap_amount amount;
};

/* Ids count from 1. A zeroed one is empty. */
struct holder_paths {
    VECTOR(struct holder_path) all;
    VECTOR(struct holder_row) rows;
    struct id_map by_step, by_object;
    struct intern root_names;
};

/* Where a reference was found: in a field of an object on a path, or in a root, with no type. */
struct holder_link {
    uint32_t path, type, field;
};

void holder_paths_free(struct holder_paths *paths);
uint64_t holder_paths_size(const struct holder_paths *paths);
/* These give a path of 0 when out of memory. */
struct holder_link holder_paths_add_root(struct holder_paths *paths, struct span name);
struct holder_link holder_paths_add_static(struct holder_paths *paths, uint64_t owner,
                                           uint32_t token);
/* The path of an object of a type that a link refers to. Steps that repeat are folded. */
uint32_t holder_paths_follow(struct holder_paths *paths, struct holder_link link, uint32_t type);
void holder_paths_count(struct holder_paths *paths, uint32_t path, struct heap_type *type,
                        unsigned generation, uint64_t size);
