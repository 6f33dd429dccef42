#include "profile/merge.h"

/* The maps lead from ids in `from` to ids in `into`. */
struct merger {
    struct profile *into;
    const struct profile *from;
    struct id_map strings, locations;
    size_t types[MAX_SAMPLE_TYPES];
    VECTOR(struct profile_label) labels;
    VECTOR(uint32_t) stack;
    bool failed;
};

static uint32_t remember(struct merger *merger, struct id_map *map, uint32_t id, uint32_t copy)
{
    merger->failed |= !copy || !id_map_put(map, id, copy);
    return copy;
}

static uint32_t copy_string(struct merger *merger, uint32_t id)
{
    uint32_t copy = (uint32_t)id_map_get(&merger->strings, id);
    if (copy || !id)
        return copy;
    return remember(merger, &merger->strings, id,
                    profile_add_string(merger->into, intern_get(&merger->from->strings, id)));
}

static uint32_t copy_mapping(struct merger *merger, uint32_t id)
{
    struct profile_mapping mapping = profile_mapping(merger->from, id);
    mapping.file = copy_string(merger, mapping.file);
    mapping.build_id = copy_string(merger, mapping.build_id);
    uint32_t copy = profile_add_mapping(merger->into, mapping);
    merger->failed |= id && !copy;
    return copy;
}

static uint32_t copy_function(struct merger *merger, uint32_t id)
{
    struct profile_function function = profile_function(merger->from, id);
    function.name = copy_string(merger, function.name);
    function.system_name = copy_string(merger, function.system_name);
    function.file = copy_string(merger, function.file);
    return profile_add_function(merger->into, function);
}

static uint32_t copy_location(struct merger *merger, uint32_t id)
{
    uint32_t copy = (uint32_t)id_map_get(&merger->locations, id);
    if (copy || !id)
        return copy;
    struct profile_location location = profile_location(merger->from, id);
    location.mapping = copy_mapping(merger, location.mapping);
    location.function = copy_function(merger, location.function);
    location.inlined_into = copy_location(merger, location.inlined_into);
    return remember(merger, &merger->locations, id, profile_add_location(merger->into, location));
}

static uint32_t copy_sample(struct merger *merger, struct profile_sample sample)
{
    if (!VECTOR_RESERVE(&merger->labels, sample.label_count) ||
        !VECTOR_RESERVE(&merger->stack, sample.location_count))
        return 0;
    for (size_t i = 0; i < sample.label_count; i++) {
        struct profile_label label = sample.labels[i];
        uint32_t unit = (uint32_t)id_map_get(&merger->from->label_units, label.key);
        label.key = copy_string(merger, label.key);
        label.text = copy_string(merger, label.text);
        if (unit && (unit = copy_string(merger, unit)))
            remember(merger, &merger->into->label_units, label.key, unit);
        merger->labels.items[i] = label;
    }
    for (size_t i = 0; i < sample.location_count; i++)
        merger->stack.items[i] = copy_location(merger, sample.locations[i]);
    sample.labels = merger->labels.items;
    sample.locations = merger->stack.items;
    return merger->failed ? 0 : profile_add_sample(merger->into, sample);
}

static void merge_samples(struct merger *merger)
{
    const struct profile *from = merger->from;
    for (uint32_t id = 1; id <= intern_count(&from->samples) && !merger->failed; id++) {
        if (!profile_sample_counts(from, id))
            continue;
        uint32_t copy = copy_sample(merger, profile_sample(from, id));
        merger->failed |= !copy;
        for (size_t i = 0; copy && i < from->type_count; i++)
            profile_values(merger->into, copy)[merger->types[i]] += profile_values(from, id)[i];
    }
}

static struct profile_value_type copy_type(struct merger *merger, struct profile_value_type type)
{
    type.name = copy_string(merger, type.name);
    type.unit = copy_string(merger, type.unit);
    return type;
}

static void merge_types(struct merger *merger)
{
    struct profile *into = merger->into;
    const struct profile *from = merger->from;
    bool is_taken[MAX_SAMPLE_TYPES] = {0}; /* a profile may list one type twice */
    for (size_t i = 0; i < from->type_count && !merger->failed; i++) {
        struct profile_value_type type = copy_type(merger, from->types[i]);
        size_t at = 0;
        while (at < into->type_count &&
               (is_taken[at] || !span_equals(SPAN_OF(type), SPAN_OF(into->types[at]))))
            at++;
        merger->types[i] = at;
        if (at < into->type_count || profile_add_type(into, type))
            is_taken[at] = true;
        else
            merger->failed = true;
    }
    if (!into->period_type.name && !into->period) {
        into->period_type = copy_type(merger, from->period_type);
        into->period = from->period;
    }
    if (!into->default_type)
        into->default_type = copy_string(merger, from->default_type);
}

static void merge_comments(struct merger *merger)
{
    struct id_map present = {0};
    VECTOR_FOR_EACH (comment, &merger->into->comments)
        remember(merger, &present, *comment, true);
    VECTOR_FOR_EACH (comment, &merger->from->comments) {
        uint32_t copy = copy_string(merger, *comment);
        if (!id_map_get(&present, copy))
            remember(merger, &present, copy, VECTOR_PUSH(&merger->into->comments, copy));
    }
    id_map_free(&present);
}

static void merge_times(struct profile *into, const struct profile *from)
{
    int64_t into_end = profile_end_time(into), from_end = profile_end_time(from);
    into->duration += from->duration;
    if (!from->start_time)
        return;
    if (!into->start_time || from->start_time < into->start_time)
        into->start_time = from->start_time;
    into->end_time = into_end > from_end ? into_end : from_end;
    if (into_end && into->duration > into->end_time - into->start_time)
        into->duration = into->end_time - into->start_time;
}

bool profile_merge(struct profile *into, const struct profile *from)
{
    struct merger merger = {.into = into, .from = from};
    merge_types(&merger);
    merge_samples(&merger);
    merge_comments(&merger);
    merge_times(into, from);
    id_map_free(&merger.strings);
    id_map_free(&merger.locations);
    VECTOR_FREE(&merger.labels);
    VECTOR_FREE(&merger.stack);
    return !merger.failed;
}
