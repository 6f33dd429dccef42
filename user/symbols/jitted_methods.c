#include "symbols/jitted_methods.h"

void jitted_methods_free(struct jitted_methods *methods)
{
    VECTOR_FOR_EACH (method, &methods->sorted)
        buffer_free(&method->il_map);
    VECTOR_FREE(&methods->sorted);
}

const struct jitted_method *jitted_methods_find(const struct jitted_methods *methods,
                                                uint64_t address)
{
    size_t rank = VECTOR_RANK(&methods->sorted, address);
    const struct jitted_method *method = rank ? &methods->sorted.items[rank - 1] : NULL;
    return method && address - method->start < method->size ? method : NULL;
}

void jitted_methods_add(struct jitted_methods *methods, struct jitted_method method)
{
    if (!VECTOR_RESERVE(&methods->sorted, 1)) {
        buffer_free(&method.il_map);
        return;
    }
    struct jitted_method *all = methods->sorted.items;
    size_t first = VECTOR_RANK(&methods->sorted, method.start) -
                   (jitted_methods_find(methods, method.start) != NULL);
    size_t last = VECTOR_RANK(&methods->sorted, method.start + method.size - 1);
    for (size_t i = first; i < last; i++)
        buffer_free(&all[i].il_map);
    if (last != first + 1)
        memmove(all + first + 1, all + last, (methods->sorted.count - last) * sizeof(*all));
    all[first] = method;
    methods->sorted.count += 1 - (last - first);
}
