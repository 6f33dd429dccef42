/*
 * When to read a heap again. The GCs that break off references also make their owners older, so a
 * new try usually does better.
 */
#include "runtimes/coreclr/heap/heap_reading.h"

enum {
    TRIES = 3,
    OBJECTS_PER_LOST_REFERENCE = 100,
};

/* What the rows are made of. */
struct outcome {
    struct heap_types types;
    struct holder_paths paths;
    struct heap_answer answer;
};

static void exchange(struct heap_reading *reading, struct outcome *other)
{
    struct outcome own = {reading->types, reading->paths, reading->query->answer};
    reading->types = other->types;
    reading->paths = other->paths;
    reading->query->answer = other->answer;
    *other = own;
}

static bool lost_many_references(const struct heap_reading *reading)
{
    const struct heap_answer *answer = &reading->query->answer;
    uint64_t objects = 0;
    VECTOR_FOR_EACH (type, &reading->types.all)
        for (size_t i = 0; i < COUNT_OF((*type)->counted); i++)
            objects += (uint64_t)(*type)->counted[i].objects;
    return answer->gap == HOLDERS_FOUND &&
           answer->lost_references > objects / OBJECTS_PER_LOST_REFERENCE;
}

bool heap_try_once(struct heap_reading *reading, const struct static_fields *statics,
                   bool may_give_up)
{
    if (!heap_census_take(reading, may_give_up))
        return false;
    if (reading->query->answer.gap == HOLDERS_FOUND)
        heap_find_holders(reading, statics);
    return true;
}

bool heap_keep_best_try(struct heap_reading *reading, const struct static_fields *statics,
                        heap_try *try_once)
{
    struct heap_answer *answer = &reading->query->answer;
    struct outcome spare = {0}; /* the best of the tries that lost many references */
    bool is_final = false;
    for (int i = 1; i <= TRIES && !is_final && !reading->is_stopped; i++) {
        heap_reading_free(reading);
        *answer = (struct heap_answer){0};
        reading->spare_size = spare.types.size + holder_paths_size(&spare.paths);
        if (!try_once(reading, statics, i < TRIES || spare.answer.lost_many))
            continue;
        answer->lost_many = lost_many_references(reading);
        is_final = !answer->lost_many;
        if (!is_final &&
            (!spare.answer.lost_many || answer->lost_references < spare.answer.lost_references))
            exchange(reading, &spare);
    }
    bool uses_spare = spare.answer.lost_many && !(is_final && answer->gap == HOLDERS_FOUND);
    if (uses_spare)
        exchange(reading, &spare);
    heap_types_free(&spare.types);
    holder_paths_free(&spare.paths);
    return is_final || uses_spare;
}
