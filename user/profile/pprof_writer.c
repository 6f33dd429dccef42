#include "profile/pprof_writer.h"

#include "base/compression.h"
#include "profile/pprof_fields.h"
#include "profile/vitals_comment.h"

static void add_value_type(struct buffer *out, unsigned field, struct profile_value_type type)
{
    SCOPED_BUFFER(message);
    wire_add_number(&message, VALUE_TYPE_NAME, type.name);
    wire_add_number(&message, VALUE_TYPE_UNIT, type.unit);
    wire_add_message(out, field, &message);
}

/* Labels whose unit is known without being given. */
static const struct {
    const char *key, *unit;
} known_units[] = {{"pause", "nanoseconds"},
                   {"longest", "nanoseconds"},
                   {"waited", "nanoseconds"},
                   {"bytes", "bytes"}};

/* The known units follow the profile's own strings in the file. */
static uint64_t unit_of(const struct profile *profile, struct profile_label label)
{
    if (label.text)
        return 0;
    uint64_t unit = id_map_get(&profile->label_units, label.key);
    for (size_t i = 0; !unit && i < COUNT_OF(known_units); i++)
        if (strcmp(profile_string(profile, label.key), known_units[i].key) == 0)
            unit = intern_count(&profile->strings) + 1 + i;
    return unit;
}

/*
 * Each location's id in the file, by its own; 0 if no sample has it. The rest are callers that
 * others were inlined into, and writing those too would be quadratic. NULL when out of memory.
 */
static uint32_t *number_locations(const struct profile *profile)
{
    uint32_t *ids = calloc((size_t)intern_count(&profile->locations) + 1, sizeof(*ids)), last = 0;
    for (uint32_t id = 1; ids && id <= intern_count(&profile->samples); id++) {
        struct profile_sample sample = profile_sample(profile, id);
        for (size_t i = 0; i < sample.location_count; i++)
            ids[sample.locations[i]] = true;
    }
    for (uint32_t id = 1; ids && id <= intern_count(&profile->locations); id++)
        ids[id] = ids[id] ? ++last : 0;
    return ids;
}

static void add_samples(struct buffer *out, const struct profile *profile, const uint32_t *ids)
{
    SCOPED_BUFFER(message);
    SCOPED_BUFFER(inner);
    for (uint32_t id = 1; id <= intern_count(&profile->samples); id++) {
        struct profile_sample sample = profile_sample(profile, id);
        for (size_t i = 0; i < sample.location_count; i++)
            wire_add_varint(&inner, ids[sample.locations[i]]);
        wire_add_message(&message, SAMPLE_LOCATION, &inner);
        for (size_t i = 0; i < profile->type_count; i++)
            wire_add_varint(&inner, (uint64_t)profile_values(profile, id)[i]);
        wire_add_message(&message, SAMPLE_VALUE, &inner);
        for (size_t i = 0; i < sample.label_count; i++) {
            wire_add_number(&inner, LABEL_KEY, sample.labels[i].key);
            wire_add_number(&inner, LABEL_TEXT, sample.labels[i].text);
            wire_add_number(&inner, LABEL_NUMBER, (uint64_t)sample.labels[i].number);
            wire_add_number(&inner, LABEL_UNIT, unit_of(profile, sample.labels[i]));
            wire_add_message(&message, SAMPLE_LABEL, &inner);
        }
        wire_add_message(out, PROFILE_SAMPLE, &message);
    }
}

/* Addresses are a file's own, so every mapping starts at 0 and has no end. */
static void add_mappings(struct buffer *out, const struct profile *profile)
{
    SCOPED_BUFFER(message);
    for (uint32_t id = 1; id <= intern_count(&profile->mappings); id++) {
        struct profile_mapping mapping = profile_mapping(profile, id);
        wire_add_number(&message, MAPPING_ID, id);
        wire_add_number(&message, MAPPING_LIMIT, UINT64_MAX);
        wire_add_number(&message, MAPPING_FILE, mapping.file);
        wire_add_number(&message, MAPPING_BUILD_ID, mapping.build_id);
        wire_add_number(&message, MAPPING_HAS_FUNCTIONS, true);
        wire_add_message(out, PROFILE_MAPPING, &message);
    }
}

static void add_locations(struct buffer *out, const struct profile *profile, const uint32_t *ids)
{
    SCOPED_BUFFER(message);
    SCOPED_BUFFER(line);
    for (uint32_t id = 1; id <= intern_count(&profile->locations); id++) {
        if (!ids[id])
            continue;
        struct profile_location location = profile_location(profile, id);
        wire_add_number(&message, LOCATION_ID, ids[id]);
        wire_add_number(&message, LOCATION_MAPPING, location.mapping);
        wire_add_number(&message, LOCATION_ADDRESS, location.address);
        for (; location.function; location = profile_location(profile, location.inlined_into)) {
            wire_add_number(&line, LINE_FUNCTION, location.function);
            wire_add_number(&line, LINE_NUMBER, location.line);
            wire_add_message(&message, LOCATION_LINE, &line);
        }
        wire_add_message(out, PROFILE_LOCATION, &message);
    }
}

static void add_functions(struct buffer *out, const struct profile *profile)
{
    SCOPED_BUFFER(message);
    for (uint32_t id = 1; id <= intern_count(&profile->functions); id++) {
        struct profile_function function = profile_function(profile, id);
        wire_add_number(&message, FUNCTION_ID, id);
        wire_add_number(&message, FUNCTION_NAME, function.name);
        wire_add_number(&message, FUNCTION_SYSTEM_NAME, function.system_name);
        wire_add_number(&message, FUNCTION_FILE, function.file);
        wire_add_message(out, PROFILE_FUNCTION, &message);
    }
}

/* Their strings come last. */
static void add_vitals(struct buffer *out, const struct profile *profile)
{
    uint64_t index = intern_count(&profile->strings) + 1 + COUNT_OF(known_units);
    VECTOR_FOR_EACH (vitals, &profile->vitals) {
        if (!vitals->figures.known)
            continue;
        SCOPED_BUFFER(comment);
        vitals_comment_write(profile, vitals, &comment);
        wire_add_message(out, PROFILE_STRING, &comment);
        wire_add_number(out, PROFILE_COMMENT, index++);
    }
}

void pprof_write_plain(const struct profile *profile, struct buffer *out)
{
    uint32_t *location_ids = number_locations(profile);
    if (!location_ids) {
        out->failed = true;
        return;
    }
    for (size_t i = 0; i < profile->type_count; i++)
        add_value_type(out, PROFILE_SAMPLE_TYPE, profile->types[i]);
    add_samples(out, profile, location_ids);
    add_mappings(out, profile);
    add_locations(out, profile, location_ids);
    free(location_ids);
    add_functions(out, profile);
    for (uint32_t id = 0; id <= intern_count(&profile->strings); id++)
        wire_add_bytes(out, PROFILE_STRING, intern_get(&profile->strings, id));
    for (size_t i = 0; i < COUNT_OF(known_units); i++)
        wire_add_bytes(out, PROFILE_STRING, span_from(known_units[i].unit));
    add_vitals(out, profile);
    wire_add_number(out, PROFILE_TIME, (uint64_t)profile->start_time);
    wire_add_number(out, PROFILE_DURATION, (uint64_t)profile->duration);
    add_value_type(out, PROFILE_PERIOD_TYPE, profile->period_type);
    wire_add_number(out, PROFILE_PERIOD, (uint64_t)profile->period);
    VECTOR_FOR_EACH (comment, &profile->comments)
        wire_add_number(out, PROFILE_COMMENT, *comment);
    wire_add_number(out, PROFILE_DEFAULT_TYPE, profile->default_type);
}

void pprof_write(const struct profile *profile, struct buffer *out)
{
    SCOPED_BUFFER(plain);
    pprof_write_plain(profile, &plain);
    out->failed |= plain.failed;
    gzip_add(out, buffer_span(&plain));
}
