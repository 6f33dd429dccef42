#include "profile/profile.h"

#include "base/cursor.h"
#include "base/text.h"

void profile_free(struct profile *profile)
{
    intern_free(&profile->strings);
    intern_free(&profile->mappings);
    intern_free(&profile->functions);
    intern_free(&profile->locations);
    intern_free(&profile->samples);
    VECTOR_FREE(&profile->values);
    VECTOR_FREE(&profile->comments);
    VECTOR_FREE(&profile->vitals);
    id_map_free(&profile->vitals_by_labels);
    id_map_free(&profile->label_units);
    VECTOR_FREE(&profile->timeline.cells);
    id_map_free(&profile->owners);
    VECTOR_FREE(&profile->app_prefixes);
}

uint32_t profile_add_string(struct profile *profile, struct span text)
{
    uint32_t id = intern_find(&profile->strings, text);
    if (id)
        return id;
    SCOPED_BUFFER(printable);
    text_add_printable(&printable, text);
    return printable.size && !printable.failed
               ? intern_add(&profile->strings, buffer_span(&printable))
               : 0;
}

uint32_t profile_add_text(struct profile *profile, const char *text)
{
    return profile_add_string(profile, span_from(text));
}

uint32_t profile_add_mapping(struct profile *profile, struct profile_mapping mapping)
{
    return mapping.file ? intern_add(&profile->mappings, SPAN_OF(mapping)) : 0;
}

uint32_t profile_add_function(struct profile *profile, struct profile_function function)
{
    return function.name ? intern_add(&profile->functions, SPAN_OF(function)) : 0;
}

uint32_t profile_add_location(struct profile *profile, struct profile_location location)
{
    return location.function ? intern_add(&profile->locations, SPAN_OF(location)) : 0;
}

uint32_t profile_add_frame(struct profile *profile, const char *name)
{
    uint32_t text = profile_add_text(profile, name);
    uint32_t function =
        text ? profile_add_function(profile, (struct profile_function){.name = text}) : 0;
    return function ? profile_add_location(profile, (struct profile_location){.function = function})
                    : 0;
}

bool profile_add_type(struct profile *profile, struct profile_value_type type)
{
    size_t samples = intern_count(&profile->samples), width = profile->type_count;
    if (width == MAX_SAMPLE_TYPES || !VECTOR_RESERVE(&profile->values, samples))
        return false;
    for (size_t i = samples; i-- > 0;) {
        int64_t *row = &profile->values.items[i * (width + 1)];
        memmove(row, &profile->values.items[i * width], width * sizeof(*row));
        row[width] = 0;
    }
    profile->values.count += samples;
    profile->types[profile->type_count++] = type;
    return true;
}

/* A sample's key is its label count, its labels and its locations. */
uint32_t profile_add_sample(struct profile *profile, struct profile_sample sample)
{
    for (size_t i = 0; i < sample.location_count; i++)
        if (!sample.locations[i])
            return 0;
    SCOPED_BUFFER(key);
    buffer_add_uint(&key, sample.label_count, 8);
    buffer_add(&key, (struct span){(const char *)sample.labels,
                                   sample.label_count * sizeof(*sample.labels)});
    buffer_add(&key, (struct span){(const char *)sample.locations,
                                   sample.location_count * sizeof(*sample.locations)});
    if (key.failed || !VECTOR_RESERVE(&profile->values, profile->type_count))
        return 0;
    uint32_t id = intern_add(&profile->samples, buffer_span(&key));
    while (profile->values.count < id * profile->type_count)
        profile->values.items[profile->values.count++] = 0;
    return id;
}

bool profile_add_vitals(struct profile *profile, const struct process_vitals *vitals, bool is_later)
{
    uint64_t key = hash_bytes((struct span){(const char *)vitals->labels,
                                            vitals->label_count * sizeof(vitals->labels[0])});
    uint64_t number = id_map_get(&profile->vitals_by_labels, key);
    if (!number)
        return profile->vitals.count < MAX_VITALS && VECTOR_RESERVE(&profile->vitals, 1) &&
               id_map_put(&profile->vitals_by_labels, key, profile->vitals.count + 1) &&
               VECTOR_PUSH(&profile->vitals, *vitals);
    struct vitals *known = &profile->vitals.items[number - 1].figures;
    struct vitals both = is_later ? *known : vitals->figures;
    vitals_merge(&both, is_later ? &vitals->figures : known);
    *known = both;
    return true;
}

const char *profile_string(const struct profile *profile, uint32_t id)
{
    return intern_get(&profile->strings, id).data;
}

static void copy_out(const struct intern *table, uint32_t id, void *record)
{
    struct span bytes = intern_get(table, id);
    memcpy(record, bytes.data, bytes.size);
}

struct profile_mapping profile_mapping(const struct profile *profile, uint32_t id)
{
    struct profile_mapping mapping = {0};
    copy_out(&profile->mappings, id, &mapping);
    return mapping;
}

struct profile_function profile_function(const struct profile *profile, uint32_t id)
{
    struct profile_function function = {0};
    copy_out(&profile->functions, id, &function);
    return function;
}

struct profile_location profile_location(const struct profile *profile, uint32_t id)
{
    struct profile_location location = {0};
    copy_out(&profile->locations, id, &location);
    return location;
}

struct profile_sample profile_sample(const struct profile *profile, uint32_t id)
{
    struct cursor key = cursor_over(intern_get(&profile->samples, id));
    struct profile_sample sample = {.label_count = cursor_u64(&key)};
    sample.labels =
        (const void *)cursor_take(&key, sample.label_count * sizeof(*sample.labels)).data;
    sample.location_count = cursor_left(&key) / sizeof(*sample.locations);
    sample.locations = (const void *)cursor_rest(&key).data;
    return sample;
}

int64_t *profile_values(const struct profile *profile, uint32_t sample)
{
    return &profile->values.items[(sample - 1) * profile->type_count];
}

bool profile_sample_counts(const struct profile *profile, uint32_t sample)
{
    for (size_t i = 0; i < profile->type_count; i++)
        if (profile_values(profile, sample)[i])
            return true;
    return false;
}

bool profile_totals(const struct profile *profile, int64_t *totals, bool *has_negatives)
{
    memset(totals, 0, profile->type_count * sizeof(*totals));
    *has_negatives = false;
    for (uint32_t id = 1; id <= intern_count(&profile->samples); id++) {
        for (size_t type = 0; type < profile->type_count; type++) {
            *has_negatives |= profile_values(profile, id)[type] < 0;
            if (!add_magnitude(&totals[type], profile_values(profile, id)[type]))
                return false;
        }
    }
    return true;
}

int64_t profile_end_time(const struct profile *profile)
{
    int64_t end = profile->start_time ? profile->start_time + profile->duration : 0;
    return profile->end_time > end ? profile->end_time : end;
}

int profile_find_type(const struct profile *profile, const char *name)
{
    for (size_t i = 0; i < profile->type_count; i++)
        if (strcmp(profile_string(profile, profile->types[i].name), name) == 0)
            return (int)i;
    return -1;
}

struct profile_label profile_find_label(const struct profile *profile, struct profile_sample sample,
                                        const char *key)
{
    for (size_t i = 0; i < sample.label_count; i++)
        if (strcmp(profile_string(profile, sample.labels[i].key), key) == 0)
            return sample.labels[i];
    return (struct profile_label){0};
}

const char *profile_label_text(const struct profile *profile, struct profile_sample sample,
                               const char *key)
{
    return profile_string(profile, profile_find_label(profile, sample, key).text);
}
