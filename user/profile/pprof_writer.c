#include "profile/pprof_writer.h"

#include "base/compression.h"
#include "profile/ownership.h"
#include "profile/pprof_fields.h"
#include "profile/timeline.h"
#include "profile/vitals_comment.h"

static void add_value_type(struct buffer *out, unsigned field, struct profile_value_type type)
{
    SCOPED_BUFFER(message);
    wire_add_number(&message, VALUE_TYPE_NAME, type.name);
    wire_add_number(&message, VALUE_TYPE_UNIT, type.unit);
    wire_add_message(out, field, &message);
}

/* Labels whose unit is known without being given. The first has that of `time`. */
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

/* The units are followed by the key of the label `time`, and then by the comments. */
static uint64_t time_key_of(const struct profile *profile)
{
    return intern_count(&profile->strings) + 1 + COUNT_OF(known_units);
}

/* The parts of a sample that all of its times share. */
struct encoded_sample {
    struct buffer stack, labels, message, inner;
};

static void encode_sample(struct encoded_sample *encoded, const struct profile *profile,
                          struct profile_sample sample, const uint32_t *ids)
{
    struct buffer *inner = &encoded->inner;
    buffer_truncate(&encoded->stack, 0);
    buffer_truncate(&encoded->labels, 0);
    for (size_t i = 0; i < sample.location_count; i++)
        wire_add_varint(inner, ids[sample.locations[i]]);
    wire_add_message(&encoded->stack, SAMPLE_LOCATION, inner);
    for (size_t i = 0; i < sample.label_count; i++) {
        wire_add_number(inner, LABEL_KEY, sample.labels[i].key);
        wire_add_number(inner, LABEL_TEXT, sample.labels[i].text);
        wire_add_number(inner, LABEL_NUMBER, (uint64_t)sample.labels[i].number);
        wire_add_number(inner, LABEL_UNIT, unit_of(profile, sample.labels[i]));
        wire_add_message(&encoded->labels, SAMPLE_LABEL, inner);
    }
}

/* `time` is negative for none. What differs between times comes last, which compresses best. */
static void add_sample(struct buffer *out, const struct profile *profile,
                       struct encoded_sample *encoded, const int64_t *values, int64_t time)
{
    struct buffer *message = &encoded->message, *inner = &encoded->inner;
    buffer_add(message, buffer_span(&encoded->stack));
    buffer_add(message, buffer_span(&encoded->labels));
    if (time >= 0) {
        wire_add_number(inner, LABEL_KEY, time_key_of(profile));
        wire_add_number(inner, LABEL_UNIT, intern_count(&profile->strings) + 1);
        wire_add_number(inner, LABEL_NUMBER, (uint64_t)time);
        wire_add_message(message, SAMPLE_LABEL, inner);
    }
    for (size_t i = 0; i < profile->type_count; i++)
        wire_add_varint(inner, (uint64_t)values[i]);
    wire_add_message(message, SAMPLE_VALUE, inner);
    wire_add_message(out, PROFILE_SAMPLE, message);
}

/* Once for each of its times, and once for the rest. Returns the next sample's first cell. */
static size_t add_times(struct buffer *out, const struct profile *profile,
                        struct encoded_sample *encoded, uint32_t id, const struct timeline *sorted,
                        size_t next)
{
    int64_t rest[MAX_SAMPLE_TYPES], part[MAX_SAMPLE_TYPES];
    const struct timeline_cell *cells = sorted->cells.items;
    size_t size = profile->type_count * sizeof(*rest);
    bool has_rest = next == sorted->cells.count || cells[next].sample != id;
    memcpy(rest, profile_values(profile, id), size);
    while (next < sorted->cells.count && cells[next].sample == id) {
        int64_t time = cells[next].time;
        memset(part, 0, size);
        for (; next < sorted->cells.count && cells[next].sample == id && cells[next].time == time;
             next++) {
            part[cells[next].type] = cells[next].value;
            rest[cells[next].type] =
                (int64_t)((uint64_t)rest[cells[next].type] - (uint64_t)cells[next].value);
        }
        add_sample(out, profile, encoded, part,
                   time > profile->start_time ? time - profile->start_time : 0);
    }
    for (size_t i = 0; i < profile->type_count; i++)
        has_rest |= rest[i] != 0;
    if (has_rest)
        add_sample(out, profile, encoded, rest, -1);
    return next;
}

static void add_samples(struct buffer *out, const struct profile *profile, const uint32_t *ids)
{
    struct encoded_sample encoded = {0};
    struct timeline sorted = {0};
    bool is_taken = intern_find(&profile->strings, span_from(TIME_LABEL));
    CELLS_FOR_EACH (cell, profile)
        if (!is_taken ||
            !profile_find_label(profile, profile_sample(profile, cell->sample), TIME_LABEL).key)
            out->failed |= !VECTOR_PUSH(&sorted.cells, *cell);
    timeline_sort(&sorted);
    size_t next = 0;
    for (uint32_t id = 1; id <= intern_count(&profile->samples); id++) {
        encode_sample(&encoded, profile, profile_sample(profile, id), ids);
        next = add_times(out, profile, &encoded, id, &sorted, next);
    }
    out->failed |= encoded.stack.failed || encoded.labels.failed;
    timeline_free(&sorted);
    buffer_free(&encoded.stack);
    buffer_free(&encoded.labels);
    buffer_free(&encoded.message);
    buffer_free(&encoded.inner);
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

/* Empties the text, and adds nothing if it is empty. */
static void add_comment(struct buffer *out, struct buffer *text, uint64_t *index)
{
    if (!text->size && !text->failed)
        return;
    wire_add_message(out, PROFILE_STRING, text);
    wire_add_number(out, PROFILE_COMMENT, ++*index);
}

/* What pprof has no field for. */
static void add_extensions(struct buffer *out, const struct profile *profile)
{
    SCOPED_BUFFER(comment);
    uint64_t index = time_key_of(profile);
    wire_add_bytes(out, PROFILE_STRING, span_from(TIME_LABEL));
    if (profile_has_timeline(profile))
        timeline_comment_write(profile, &comment);
    add_comment(out, &comment, &index);
    ownership_comment_write(profile, &comment);
    add_comment(out, &comment, &index);
    VECTOR_FOR_EACH (vitals, &profile->vitals) {
        if (vitals->figures.known)
            vitals_comment_write(profile, vitals, &comment);
        add_comment(out, &comment, &index);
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
    add_extensions(out, profile);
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
