#include "runtimes/coreclr/heap/holder_paths.h"

enum {
    PATH_BITS = 20,
    FIELD_BITS = 64 - PATH_BITS - TYPE_ID_BITS,
    MAX_ROOTS = 1 << (PATH_BITS - 2),
    MAX_STEPS = 1 << (PATH_BITS - 1), /* with the roots; the rest is for the ends of cut paths */
    MAX_ROWS = 1 << 20,
    MAX_DEPTH = 64,
    MOST_REPEATS = 2,
};

void holder_paths_free(struct holder_paths *paths)
{
    VECTOR_FREE(&paths->all);
    VECTOR_FREE(&paths->rows);
    id_map_free(&paths->by_step);
    id_map_free(&paths->by_object);
    intern_free(&paths->root_names);
}

uint64_t holder_paths_size(const struct holder_paths *paths)
{
    return paths->all.capacity * sizeof(struct holder_path) +
           paths->rows.capacity * sizeof(struct holder_row) +
           (paths->by_step.capacity + paths->by_object.capacity) * sizeof(struct id_entry);
}

static uint32_t add(struct holder_paths *paths, struct holder_path path)
{
    return paths->all.count + 1 < 1 << PATH_BITS && VECTOR_PUSH(&paths->all, path)
               ? (uint32_t)paths->all.count
               : 0;
}

struct holder_link holder_paths_add_root(struct holder_paths *paths, struct span name)
{
    uint32_t id = intern_add(&paths->root_names, name);
    /* No step has a parent of 0, so this key is free. */
    uint32_t path = (uint32_t)id_map_get(&paths->by_step, id);
    if (!path && id && (path = add(paths, (struct holder_path){.field = id})))
        id_map_put(&paths->by_step, id, path);
    return (struct holder_link){.path = path};
}

struct holder_link holder_paths_add_static(struct holder_paths *paths, uint64_t owner,
                                           uint32_t token)
{
    struct holder_path root = {.field = token, .owner = owner};
    return (struct holder_link){.path = paths->all.count < MAX_ROOTS ? add(paths, root) : 0};
}

/* Where a path has taken a step twice already, the latest of those; or 0. */
static uint32_t find_repeat(const struct holder_paths *paths, struct holder_link link)
{
    uint32_t latest = 0, repeats = 0;
    for (uint32_t id = link.path; id; id = paths->all.items[id - 1].parent) {
        const struct holder_path *step = &paths->all.items[id - 1];
        if (step->type == link.type && step->field == link.field && !repeats++)
            latest = id;
    }
    return repeats >= MOST_REPEATS ? latest : 0;
}

static uint64_t key_of(struct holder_link link)
{
    return ((uint64_t)link.path << TYPE_ID_BITS | link.type) << FIELD_BITS | link.field;
}

/* The steps after the last one for which there is room are one step, which has no type. */
static uint32_t cut(struct holder_paths *paths, uint32_t parent)
{
    uint64_t key = key_of((struct holder_link){.path = parent});
    uint32_t path = (uint32_t)id_map_get(&paths->by_step, key);
    if (!path && (path = add(paths, (struct holder_path){.parent = parent})))
        id_map_put(&paths->by_step, key, path);
    return path;
}

uint32_t holder_paths_follow(struct holder_paths *paths, struct holder_link link, uint32_t type)
{
    if (!link.path || !link.type || link.type == type)
        return link.path;
    uint32_t path = (uint32_t)id_map_get(&paths->by_step, key_of(link));
    if (path)
        return path;
    struct holder_path parent = paths->all.items[link.path - 1];
    if (parent.parent && !parent.type)
        return link.path;
    path = find_repeat(paths, link);
    if (paths->by_step.count >= MAX_STEPS || (!path && parent.depth + 1 >= MAX_DEPTH))
        return path ? path : cut(paths, link.path);
    if (!path)
        path =
            add(paths, (struct holder_path){link.path, link.type, link.field, parent.depth + 1, 0});
    if (path)
        id_map_put(&paths->by_step, key_of(link), path);
    return path;
}

/* What finds no row is still held. */
void holder_paths_count(struct holder_paths *paths, uint32_t path, struct heap_type *type,
                        unsigned generation, uint64_t size)
{
    uint64_t key = key_of((struct holder_link){path, type->id, generation});
    uint64_t row = id_map_get(&paths->by_object, key);
    if (!row && path && paths->rows.count < MAX_ROWS &&
        VECTOR_PUSH(&paths->rows, (struct holder_row){0, path, type->id, generation, {0}}))
        id_map_put(&paths->by_object, key, row = paths->rows.count);
    if (row)
        heap_amount_add(&paths->rows.items[row - 1].amount, size);
    heap_amount_add(&type->held[generation], size);
}
