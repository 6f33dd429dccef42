#include "profile/pprof_writer.h"

#include "base/compression.h"
#include "profile/pprof_fields.h"

static void add_varint(struct buffer *out, uint64_t value)
{
    char bytes[10];
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[size++] = (char)(value | 0x80);
    bytes[size++] = (char)value;
    buffer_add(out, (struct span){bytes, size});
}

static void add_number(struct buffer *out, unsigned field, uint64_t value)
{
    if (value) {
        add_varint(out, field << 3 | WIRE_VARINT);
        add_varint(out, value);
    }
}

static void add_bytes(struct buffer *out, unsigned field, struct span bytes)
{
    add_varint(out, field << 3 | WIRE_BYTES);
    add_varint(out, bytes.size);
    buffer_add(out, bytes);
}

/* Empties the message, ready for the next. */
static void add_message(struct buffer *out, unsigned field, struct buffer *message)
{
    add_bytes(out, field, buffer_span(message));
    out->failed |= message->failed;
    buffer_truncate(message, 0);
}

static void add_value_type(struct buffer *out, unsigned field, struct profile_value_type type)
{
    SCOPED_BUFFER(message);
    add_number(&message, VALUE_TYPE_NAME, type.name);
    add_number(&message, VALUE_TYPE_UNIT, type.unit);
    add_message(out, field, &message);
}

/* Labels whose unit is known without being given. */
static const struct {
    const char *key, *unit;
} known_units[] = {{"pause", "nanoseconds"}, {"bytes", "bytes"}};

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

static void add_samples(struct buffer *out, const struct profile *profile)
{
    SCOPED_BUFFER(message);
    SCOPED_BUFFER(inner);
    for (uint32_t id = 1; id <= intern_count(&profile->samples); id++) {
        struct profile_sample sample = profile_sample(profile, id);
        for (size_t i = 0; i < sample.location_count; i++)
            add_varint(&inner, sample.locations[i]);
        add_message(&message, SAMPLE_LOCATION, &inner);
        for (size_t i = 0; i < profile->type_count; i++)
            add_varint(&inner, (uint64_t)profile_values(profile, id)[i]);
        add_message(&message, SAMPLE_VALUE, &inner);
        for (size_t i = 0; i < sample.label_count; i++) {
            add_number(&inner, LABEL_KEY, sample.labels[i].key);
            add_number(&inner, LABEL_TEXT, sample.labels[i].text);
            add_number(&inner, LABEL_NUMBER, (uint64_t)sample.labels[i].number);
            add_number(&inner, LABEL_UNIT, unit_of(profile, sample.labels[i]));
            add_message(&message, SAMPLE_LABEL, &inner);
        }
        add_message(out, PROFILE_SAMPLE, &message);
    }
}

/* Addresses are a file's own, so every mapping starts at 0 and has no end. */
static void add_mappings(struct buffer *out, const struct profile *profile)
{
    SCOPED_BUFFER(message);
    for (uint32_t id = 1; id <= intern_count(&profile->mappings); id++) {
        struct profile_mapping mapping = profile_mapping(profile, id);
        add_number(&message, MAPPING_ID, id);
        add_number(&message, MAPPING_LIMIT, UINT64_MAX);
        add_number(&message, MAPPING_FILE, mapping.file);
        add_number(&message, MAPPING_BUILD_ID, mapping.build_id);
        add_number(&message, MAPPING_HAS_FUNCTIONS, true);
        add_message(out, PROFILE_MAPPING, &message);
    }
}

static void add_locations(struct buffer *out, const struct profile *profile)
{
    SCOPED_BUFFER(message);
    SCOPED_BUFFER(line);
    for (uint32_t id = 1; id <= intern_count(&profile->locations); id++) {
        struct profile_location location = profile_location(profile, id);
        add_number(&message, LOCATION_ID, id);
        add_number(&message, LOCATION_MAPPING, location.mapping);
        add_number(&message, LOCATION_ADDRESS, location.address);
        for (; location.function; location = profile_location(profile, location.inlined_into)) {
            add_number(&line, LINE_FUNCTION, location.function);
            add_number(&line, LINE_NUMBER, location.line);
            add_message(&message, LOCATION_LINE, &line);
        }
        add_message(out, PROFILE_LOCATION, &message);
    }
}

static void add_functions(struct buffer *out, const struct profile *profile)
{
    SCOPED_BUFFER(message);
    for (uint32_t id = 1; id <= intern_count(&profile->functions); id++) {
        struct profile_function function = profile_function(profile, id);
        add_number(&message, FUNCTION_ID, id);
        add_number(&message, FUNCTION_NAME, function.name);
        add_number(&message, FUNCTION_SYSTEM_NAME, function.system_name);
        add_number(&message, FUNCTION_FILE, function.file);
        add_message(out, PROFILE_FUNCTION, &message);
    }
}

void pprof_write(const struct profile *profile, struct buffer *out)
{
    SCOPED_BUFFER(plain);
    for (size_t i = 0; i < profile->type_count; i++)
        add_value_type(&plain, PROFILE_SAMPLE_TYPE, profile->types[i]);
    add_samples(&plain, profile);
    add_mappings(&plain, profile);
    add_locations(&plain, profile);
    add_functions(&plain, profile);
    for (uint32_t id = 0; id <= intern_count(&profile->strings); id++)
        add_bytes(&plain, PROFILE_STRING, intern_get(&profile->strings, id));
    for (size_t i = 0; i < COUNT_OF(known_units); i++)
        add_bytes(&plain, PROFILE_STRING, span_from(known_units[i].unit));
    add_number(&plain, PROFILE_TIME, (uint64_t)profile->start_time);
    add_number(&plain, PROFILE_DURATION, (uint64_t)profile->duration);
    add_value_type(&plain, PROFILE_PERIOD_TYPE, profile->period_type);
    add_number(&plain, PROFILE_PERIOD, (uint64_t)profile->period);
    VECTOR_FOR_EACH (comment, &profile->comments)
        add_number(&plain, PROFILE_COMMENT, *comment);
    add_number(&plain, PROFILE_DEFAULT_TYPE, profile->default_type);
    out->failed |= plain.failed;
    gzip_add(out, buffer_span(&plain));
}
