#include "symbols/jit_cache.h"

#include "base/clock.h"

/* Freeing code takes a GC and a finalizer, and then other code has to be compiled in its place. */
#define PROMPT_ENOUGH (50 * MILLISECOND)

void jit_cache_free(struct jit_cache *methods)
{
    VECTOR_FOR_EACH (method, &methods->sorted)
        buffer_free(&method->il_map);
    VECTOR_FREE(&methods->sorted);
}

struct jit_method *jit_cache_find(const struct jit_cache *methods, uint64_t address)
{
    size_t rank = VECTOR_RANK(&methods->sorted, address);
    struct jit_method *method = rank ? &methods->sorted.items[rank - 1] : NULL;
    return method && address - method->start < method->size ? method : NULL;
}

void jit_cache_add(struct jit_cache *methods, struct jit_method method)
{
    if (!VECTOR_RESERVE(&methods->sorted, 1)) {
        buffer_free(&method.il_map);
        return;
    }
    struct jit_method *all = methods->sorted.items;
    size_t first = VECTOR_RANK(&methods->sorted, method.start) -
                   (jit_cache_find(methods, method.start) != NULL);
    size_t last = VECTOR_RANK(&methods->sorted, method.start + method.size - 1);
    for (size_t i = first; i < last; i++)
        buffer_free(&all[i].il_map);
    if (last != first + 1)
        memmove(all + first + 1, all + last, (methods->sorted.count - last) * sizeof(*all));
    all[first] = method;
    methods->sorted.count += 1 - (last - first);
}

/*
 * Memory shows the code that is there now, and samples are older. They ran this code if it was
 * seen before them, or very soon after with no other code there lately. From .NET 11 the runtime's
 * IL stubs share a heap with dynamic methods, but they do not come and go as those do.
 */
void jit_method_date(struct jit_method *method, const struct jit_method *before, int64_t now)
{
    method->sure_until = now;
    if (before && before->start == method->start && before->location == method->location)
        method->sure_from = before->sure_from;
    else if (before && before->sure_until > now - 2 * PROMPT_ENOUGH)
        method->sure_from = now;
    else if (!before && method->is_il_stub)
        method->sure_from = 0;
    else
        method->sure_from = now - PROMPT_ENOUGH;
}

bool jit_method_was_there(const struct jit_method *method, uint64_t time)
{
    return !method->can_be_freed ||
           ((int64_t)time >= method->sure_from && (int64_t)time <= method->sure_until);
}
