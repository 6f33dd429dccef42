#include "symbols/jit_cache.h"

#include "base/clock.h"

/* Freeing code takes a GC and a finalizer, and then other code has to be compiled in its place. */
#define PROMPT_ENOUGH (50 * MILLISECOND)
#define SEASONED_AGE (2 * SECOND)
#define LONGEST_DELAY SECOND /* of a sample in seasoned code */
#define KEPT_FOR (600 * SECOND)

enum {
    FEWEST_TO_PRUNE = 16 * 1024,
    MOST_GRAPHED_CODE = 256 << 10, /* a graph is about four times as large */
};

void jit_cache_init(struct jit_cache *cache, struct model *model)
{
    *cache = (struct jit_cache){.model = model};
}

static void free_graph(struct jit_method *method)
{
    if (method->graph)
        lead_in_graph_free(method->graph);
    free(method->graph);
    method->graph = NULL;
}

struct lead_in_graph *jit_cache_graph_of(struct jit_cache *cache, struct jit_method *method)
{
    if (method->graph)
        return method->graph;
    if (cache->graphed_code > MOST_GRAPHED_CODE) {
        VECTOR_FOR_EACH (other, &cache->sorted)
            free_graph(other);
        cache->graphed_code = 0;
    }
    cache->graphed_code += method->size;
    return method->graph = calloc(1, sizeof(*method->graph));
}

static void forget(struct jit_cache *cache, struct jit_method *method)
{
    free_graph(method);
    model_release_frame(cache->model, method->frame);
    buffer_free(&method->il_map);
}

void jit_cache_free(struct jit_cache *cache)
{
    VECTOR_FOR_EACH (method, &cache->sorted)
        forget(cache, method);
    VECTOR_FREE(&cache->sorted);
}

/* A process can compile code at ever new addresses. */
static void prune(struct jit_cache *cache, int64_t now)
{
    size_t kept = 0;
    VECTOR_FOR_EACH (method, &cache->sorted) {
        if (now - method->sure_until < KEPT_FOR)
            cache->sorted.items[kept++] = *method;
        else
            forget(cache, method);
    }
    cache->sorted.count = cache->count_after_pruning = kept;
}

struct jit_method *jit_cache_find(const struct jit_cache *cache, uint64_t address)
{
    size_t rank = VECTOR_RANK(&cache->sorted, address);
    struct jit_method *method = rank ? &cache->sorted.items[rank - 1] : NULL;
    return method && address - method->start < method->size ? method : NULL;
}

void jit_cache_add(struct jit_cache *cache, struct jit_method method)
{
    if (cache->sorted.count > FEWEST_TO_PRUNE + 2 * cache->count_after_pruning)
        prune(cache, method.sure_until);
    if (!VECTOR_RESERVE(&cache->sorted, 1)) {
        free_graph(&method);
        buffer_free(&method.il_map);
        return;
    }
    struct jit_method *all = cache->sorted.items;
    size_t first =
        VECTOR_RANK(&cache->sorted, method.start) - (jit_cache_find(cache, method.start) != NULL);
    size_t last = VECTOR_RANK(&cache->sorted, method.start + method.size - 1);
    for (size_t i = first; i < last; i++)
        forget(cache, &all[i]);
    model_hold_frame(cache->model, method.frame);
    if (last != first + 1)
        memmove(all + first + 1, all + last, (cache->sorted.count - last) * sizeof(*all));
    all[first] = method;
    cache->sorted.count += 1 - (last - first);
}

/*
 * Memory shows the code that is there now, and samples are older. They ran this code if it was
 * seen before them, or very soon after with no other code there lately. From .NET 11 the runtime's
 * IL stubs share a heap with dynamic methods, but they do not come and go as those do.
 */
void jit_method_date(struct jit_method *method, const struct jit_method *before, int64_t now)
{
    int64_t lately = before && jit_method_is_seasoned(before) ? LONGEST_DELAY : 2 * PROMPT_ENOUGH;
    method->sure_until = now;
    if (before && before->start == method->start && before->frame == method->frame)
        method->sure_from = before->sure_from;
    else if (before && before->sure_until > now - lately)
        method->sure_from = now;
    else if (!before && method->is_il_stub)
        method->sure_from = 0;
    else
        method->sure_from = now - PROMPT_ENOUGH;
}

bool jit_method_is_seasoned(const struct jit_method *method)
{
    return method->sure_until - method->sure_from > SEASONED_AGE;
}

bool jit_method_was_there(const struct jit_method *method, uint64_t time)
{
    return !method->can_be_freed ||
           ((int64_t)time >= method->sure_from && (int64_t)time <= method->sure_until);
}
