#include "profile/builder.h"

void profile_builder_init(struct profile_builder *builder, struct profile *profile)
{
    *builder = (struct profile_builder){.profile = profile};
}

void profile_builder_free(struct profile_builder *builder)
{
    id_map_free(&builder->strings);
    id_map_free(&builder->locations);
    VECTOR_FREE(&builder->stack);
}

static uint32_t add_string(struct profile_builder *builder, const struct model *model, text_id id)
{
    uint32_t string = id ? (uint32_t)id_map_get(&builder->strings, id) : 0;
    if (!string && id && (string = profile_add_string(builder->profile, model_text(model, id))))
        id_map_put(&builder->strings, id, string);
    return string;
}

static uint32_t add_location(struct profile_builder *builder, const struct model *model,
                             frame_id id)
{
    uint32_t known = id ? (uint32_t)id_map_get(&builder->locations, id) : 0;
    if (known || !id)
        return known;
    struct frame frame = model_frame(model, id);
    struct profile_mapping mapping = {.file = add_string(builder, model, frame.file)};
    mapping.build_id = add_string(builder, model, frame.build_id);
    struct profile_function function = {.name = add_string(builder, model, frame.name)};
    function.system_name = add_string(builder, model, frame.system_name);
    function.file = add_string(builder, model, frame.source);
    struct profile_location location = {.address = frame.address, .line = frame.line};
    location.mapping = profile_add_mapping(builder->profile, mapping);
    location.function = profile_add_function(builder->profile, function);
    location.inlined_into = add_location(builder, model, frame.inlined_into);
    uint32_t added = frame.inlined_into && !location.inlined_into
                         ? 0
                         : profile_add_location(builder->profile, location);
    if (added)
        id_map_put(&builder->locations, id, added);
    return added;
}

/* False when out of memory. */
static bool add_labels(struct profile_builder *builder, const struct model *model, labels_id id,
                       struct profile_label *labels, size_t *count)
{
    struct sample_labels given;
    model_labels(model, id, &given);
    bool has_keys = true;
    for (const struct sample_label *label = given.items; label < given.items + given.count;
         label++) {
        uint32_t key = add_string(builder, model, label->key);
        labels[(*count)++] =
            (struct profile_label){key, add_string(builder, model, label->text), label->number};
        has_keys &= key != 0;
    }
    return has_keys;
}

bool profile_builder_add_vitals(struct profile_builder *builder, const struct model *model,
                                labels_id labels, const struct vitals *figures)
{
    _Static_assert((int)MAX_LABELS <= (int)MAX_VITALS_LABELS, "all labels fit");
    struct process_vitals vitals = {.figures = *figures};
    return add_labels(builder, model, labels, vitals.labels, &vitals.label_count) &&
           profile_add_vitals(builder->profile, &vitals, true);
}

uint32_t profile_builder_add(struct profile_builder *builder, const struct model *model,
                             struct trace trace, bool is_estimate)
{
    struct profile_label labels[MAX_LABELS + 1];
    struct profile_sample sample = {.labels = labels};
    const frame_id *frames = model_stack(model, trace.stack, &sample.location_count);
    if (!trace_is_whole(trace) || !VECTOR_RESERVE(&builder->stack, sample.location_count))
        return 0;
    for (size_t i = 0; i < sample.location_count; i++)
        builder->stack.items[i] = add_location(builder, model, frames[i]);
    sample.locations = builder->stack.items;

    bool has_keys = add_labels(builder, model, trace.labels, labels, &sample.label_count);
    if (is_estimate) {
        uint32_t key = profile_add_text(builder->profile, "estimated");
        uint32_t text = profile_add_text(builder->profile, "true");
        labels[sample.label_count++] = (struct profile_label){.key = key, .text = text};
        has_keys &= key && text;
    }
    return has_keys ? profile_add_sample(builder->profile, sample) : 0;
}
