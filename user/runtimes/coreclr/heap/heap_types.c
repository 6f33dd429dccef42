/* The GC's description of a type's references lies just before the type, and grows downwards. */
#include "runtimes/coreclr/heap/heap_types.h"

enum {
    MAX_RUNS = 16 * 1024,
    LARGEST_BASE_SIZE = 128 << 20,
    LARGEST_TABLE = 256 << 20,
    OVERHEAD = 96, /* of a type in the maps */
};

void heap_types_free(struct heap_types *types)
{
    VECTOR_FOR_EACH (type, &types->all)
        free(*type);
    VECTOR_FREE(&types->all);
    id_map_free(&types->by_handle);
    *types = (struct heap_types){0};
}

struct heap_type *heap_types_search(struct heap_types *types, uint64_t handle)
{
    struct heap_type *type = id_map_get_pointer(&types->by_handle, handle);
    if (type)
        *heap_types_slot(types, handle) = type;
    return type;
}

static int compare_runs(const void *a, const void *b)
{
    return COMPARE(((const struct reference_run *)a)->first,
                   ((const struct reference_run *)b)->first);
}

/* Each run has its size less the object's, and then its offset. */
static void read_plain_runs(const struct clr *clr, struct heap_type *type)
{
    for (uint32_t i = 0; i < type->run_count; i++) {
        uint64_t at = type->handle - HEAP_WORD - (i + 1ULL) * 2 * HEAP_WORD;
        type->runs[i] = (struct reference_run){
            (uint32_t)(clr_pointer(clr, at + HEAP_WORD) / HEAP_WORD),
            (uint32_t)((clr_pointer(clr, at) + type->base_size) / HEAP_WORD)};
    }
    qsort(type->runs, type->run_count, sizeof(type->runs[0]), compare_runs);
}

/* After the offset of the first reference, each run has its count and the bytes up to the next. */
static void read_item_runs(const struct clr *clr, struct heap_type *type)
{
    uint64_t offset =
        clr_pointer(clr, type->handle - 2ULL * HEAP_WORD) - (type->base_size - HEAP_WORD);
    for (uint32_t i = 0; i < type->run_count; i++) {
        uint64_t word = clr_pointer(clr, type->handle - (i + 3ULL) * HEAP_WORD);
        type->runs[i] = (struct reference_run){(uint32_t)(offset / HEAP_WORD), (uint32_t)word};
        offset += (uint32_t)word * (uint64_t)HEAP_WORD + (word >> 32);
    }
}

static bool are_runs_sound(const struct heap_type *type)
{
    uint64_t end = type->item_size ? 0 : 1;
    for (uint32_t i = 0; i < type->run_count; i++) {
        if (type->runs[i].first < end || !type->runs[i].count)
            return false;
        end = (uint64_t)type->runs[i].first + type->runs[i].count;
    }
    if (!type->item_size)
        return end * HEAP_WORD < type->base_size;
    return end * HEAP_WORD <= type->item_size && type->item_size % HEAP_WORD == 0 &&
           type->base_size % HEAP_WORD == 0;
}

static struct heap_type *read_type(const struct clr *clr, uint64_t handle)
{
    uint32_t flags = (uint32_t)clr_uint(clr, handle + clr->layout.type.flags, 4);
    uint32_t base_size = (uint32_t)clr_uint(clr, handle + clr->layout.type.base_size, 4);
    int64_t runs = flags & HAS_REFERENCES ? (int64_t)clr_pointer(clr, handle - HEAP_WORD) : 0;
    if (runs > MAX_RUNS || runs < -MAX_RUNS || base_size <= 2 * HEAP_WORD ||
        base_size > LARGEST_BASE_SIZE)
        return NULL;
    struct heap_type *type = calloc(1, sizeof(*type) + (size_t)llabs(runs) * sizeof(type->runs[0]));
    if (!type)
        return NULL;
    type->handle = handle;
    type->base_size = base_size;
    type->item_size = flags & HAS_COMPONENT_SIZE ? (uint16_t)flags : 0;
    type->run_count = (uint32_t)llabs(runs);
    if (runs < 0)
        read_item_runs(clr, type);
    else if (runs == 1 && type->item_size) /* its items are references, and nothing else */
        type->runs[0] = (struct reference_run){0, type->item_size / HEAP_WORD};
    else
        read_plain_runs(clr, type);
    if (type->run_count && !are_runs_sound(type))
        type->run_count = 0;
    return type;
}

struct heap_type *heap_types_add(struct heap_types *types, const struct clr *clr, uint64_t handle,
                                 uint64_t free_type)
{
    if (!handle || handle % HEAP_WORD || types->all.count + 1 >= 1 << TYPE_ID_BITS ||
        types->size > LARGEST_TABLE ||
        (handle != free_type && !clr_find_definition(clr, handle, &(struct clr_definition){0})))
        return NULL;
    struct heap_type *type = read_type(clr, handle);
    if (!type || !VECTOR_RESERVE(&types->all, 1) ||
        !id_map_put_pointer(&types->by_handle, handle, type)) {
        free(type);
        return NULL;
    }
    types->all.items[types->all.count++] = type;
    type->id = (uint32_t)types->all.count;
    types->size += sizeof(*type) + type->run_count * sizeof(type->runs[0]) + OVERHEAD;
    return type;
}
