#include "profile/copier.h"

#include "profile/ownership.h"

void profile_copier_free(struct profile_copier *copier)
{
    id_map_free(&copier->strings);
    id_map_free(&copier->locations);
    VECTOR_FREE(&copier->labels);
    VECTOR_FREE(&copier->stack);
}

static uint32_t remember(struct profile_copier *copier, struct id_map *map, uint32_t id,
                         uint32_t copy)
{
    copier->failed |= !copy || !id_map_put(map, id, copy);
    return copy;
}

uint32_t profile_copy_string(struct profile_copier *copier, uint32_t id)
{
    uint32_t copy = (uint32_t)id_map_get(&copier->strings, id);
    if (copy || !id)
        return copy;
    return remember(copier, &copier->strings, id,
                    profile_add_string(copier->into, intern_get(&copier->from->strings, id)));
}

static uint32_t copy_mapping(struct profile_copier *copier, uint32_t id)
{
    struct profile_mapping mapping = profile_mapping(copier->from, id);
    enum code_owner owner = id_map_get(&copier->from->owners, mapping.file);
    mapping.file = profile_copy_string(copier, mapping.file);
    copier->failed |= owner && !ownership_add(copier->into, mapping.file, owner);
    mapping.build_id = profile_copy_string(copier, mapping.build_id);
    uint32_t copy = profile_add_mapping(copier->into, mapping);
    copier->failed |= id && !copy;
    return copy;
}

static uint32_t copy_function(struct profile_copier *copier, uint32_t id)
{
    struct profile_function function = profile_function(copier->from, id);
    function.name = profile_copy_string(copier, function.name);
    function.system_name = profile_copy_string(copier, function.system_name);
    function.file = profile_copy_string(copier, function.file);
    return profile_add_function(copier->into, function);
}

uint32_t profile_copy_location(struct profile_copier *copier, uint32_t id)
{
    uint32_t copy = (uint32_t)id_map_get(&copier->locations, id);
    if (copy || !id)
        return copy;
    struct profile_location location = profile_location(copier->from, id);
    location.mapping = copy_mapping(copier, location.mapping);
    location.function = copy_function(copier, location.function);
    location.inlined_into = profile_copy_location(copier, location.inlined_into);
    return remember(copier, &copier->locations, id, profile_add_location(copier->into, location));
}

void profile_copy_app_prefixes(struct profile_copier *copier)
{
    VECTOR_FOR_EACH (id, &copier->from->app_prefixes)
        copier->failed |=
            !ownership_add_prefix(copier->into, intern_get(&copier->from->strings, *id));
}

uint32_t profile_copy_sample(struct profile_copier *copier, struct profile_sample sample)
{
    if (!VECTOR_RESERVE(&copier->labels, sample.label_count) ||
        !VECTOR_RESERVE(&copier->stack, sample.location_count))
        return 0;
    for (size_t i = 0; i < sample.label_count; i++) {
        struct profile_label label = sample.labels[i];
        uint32_t unit = (uint32_t)id_map_get(&copier->from->label_units, label.key);
        label.key = profile_copy_string(copier, label.key);
        label.text = profile_copy_string(copier, label.text);
        if (unit && (unit = profile_copy_string(copier, unit)))
            remember(copier, &copier->into->label_units, label.key, unit);
        copier->labels.items[i] = label;
    }
    for (size_t i = 0; i < sample.location_count; i++)
        copier->stack.items[i] = profile_copy_location(copier, sample.locations[i]);
    sample.labels = copier->labels.items;
    sample.locations = copier->stack.items;
    return copier->failed ? 0 : profile_add_sample(copier->into, sample);
}
