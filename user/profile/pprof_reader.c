#include "profile/pprof_reader.h"

#include "base/allowance.h"
#include "base/gunzip.h"
#include "formats/elf/demangle.h"
#include "model/event_table.h"
#include "profile/ownership.h"
#include "profile/pprof_fields.h"
#include "profile/timeline.h"
#include "profile/vitals_comment.h"

/* These bound the memory and the work that a small file can ask for. */
enum {
    MAX_TABLE_ENTRIES = 8 << 20,
    MAX_INLINED = 1024,
    MAX_LABELS = 1024,
    MAX_DEPTH = 64 << 10,
    MAX_FRAMES = 1 << 30,
    MAX_CELLS = 32 << 20,
};

static const char no_memory[] = "does not fit in memory";
static const char cut_short[] = "is cut short; copy it again";
static const char not_pprof[] = "is not a pprof profile";
static const char malformed[] = "is corrupt: it has a malformed record";

/* The first fields of a message that repeats none of them, by number. */
struct record {
    uint64_t field[8];
};

/* The maps lead from the file's ids to the profile's, plus one, as those can be 0. */
struct reader {
    struct profile *profile;
    const char *error;
    VECTOR(uint32_t) strings;
    struct id_map mappings, functions, locations;
    struct id_map mapping_biases;     /* by the file's id */
    struct id_map demangled, unnamed; /* by the profile's string, and by its mapping's file */
    VECTOR(uint16_t) inline_depths;   /* by the profile's location id, less one */
    VECTOR(struct record) lines;
    VECTOR(struct profile_label) labels;
    VECTOR(uint32_t) stack;
    int64_t values[MAX_SAMPLE_TYPES], magnitudes[MAX_SAMPLE_TYPES];
    size_t value_count, depth, frame_count, entry_count;
    uint64_t comment_allowance; /* in bytes: a file can list one comment many times */
    int64_t labels_start;       /* from which the label `time` counts; or 0 */
    int64_t sample_time;        /* negative for none */
    bool has_time, has_wrong_times;
};

/* Keeps the first error. */
static bool expect(struct reader *reader, bool condition, const char *error)
{
    if (!condition && !reader->error)
        reader->error = error;
    return condition;
}

static void count_entry(struct reader *reader)
{
    expect(reader, ++reader->entry_count <= MAX_TABLE_ENTRIES,
           "has more than 8 million strings, functions and lines, which is the limit");
}

static struct cursor open_message(struct wire_field field)
{
    return (struct cursor){.bytes = field.bytes, .failed = field.type != WIRE_BYTES};
}

static struct record read_record(struct reader *reader, struct wire_field outer)
{
    struct record record = {0};
    struct cursor message = open_message(outer);
    for (struct wire_field field; wire_next(&message, &field);)
        if (field.number < COUNT_OF(record.field) && field.type == WIRE_VARINT)
            record.field[field.number] = field.value;
    expect(reader, !message.failed, malformed);
    return record;
}

static uint32_t string_at(struct reader *reader, uint64_t index)
{
    return expect(reader, index < reader->strings.count,
                  "is cut or corrupt: it refers to a string that it lacks")
               ? reader->strings.items[index]
               : 0;
}

static uint32_t add_string(struct reader *reader, struct span text)
{
    uint32_t id = profile_add_string(reader->profile, text);
    expect(reader, id || !text.size, no_memory);
    return id;
}

static void define(struct reader *reader, struct id_map *map, uint64_t id, uint32_t ours)
{
    count_entry(reader);
    if (expect(reader, id && !id_map_get(map, id), "is corrupt: an id is missing or used twice"))
        expect(reader, id_map_put(map, id, ours + UINT64_C(1)), no_memory);
}

static uint32_t look_up(struct reader *reader, const struct id_map *map, uint64_t id)
{
    uint64_t found = id_map_get(map, id);
    return expect(reader, found,
                  "is cut or corrupt: it refers to a location or function that it lacks")
               ? (uint32_t)(found - 1)
               : 0;
}

static void read_string(struct reader *reader, struct wire_field field)
{
    if (field.number == PROFILE_TIME) {
        expect(reader, !reader->has_time, "holds several profiles; give each as a file of its own");
        reader->has_time = true;
    }
    if (field.number != PROFILE_STRING)
        return;
    count_entry(reader);
    expect(reader, field.type == WIRE_BYTES && (reader->strings.count || !field.bytes.size),
           not_pprof);
    expect(reader, VECTOR_PUSH(&reader->strings, add_string(reader, field.bytes)), no_memory);
}

static struct profile_value_type read_value_type(struct reader *reader, struct wire_field field)
{
    struct record type = read_record(reader, field);
    return (struct profile_value_type){string_at(reader, type.field[VALUE_TYPE_NAME]),
                                       string_at(reader, type.field[VALUE_TYPE_UNIT])};
}

static void read_mapping(struct reader *reader, struct record record)
{
    struct profile_mapping mapping = {string_at(reader, record.field[MAPPING_FILE]),
                                      string_at(reader, record.field[MAPPING_BUILD_ID])};
    uint32_t id = profile_add_mapping(reader->profile, mapping);
    uint64_t bias = record.field[MAPPING_START] - record.field[MAPPING_OFFSET];
    expect(reader, id || !mapping.file, no_memory);
    define(reader, &reader->mappings, record.field[MAPPING_ID], id);
    expect(reader, !bias || id_map_put(&reader->mapping_biases, record.field[MAPPING_ID], bias),
           no_memory);
}

static uint32_t demangled(struct reader *reader, uint32_t symbol)
{
    uint32_t id = (uint32_t)id_map_get(&reader->demangled, symbol);
    if (id || !symbol)
        return id;
    SCOPED_BUFFER(name);
    demangle_add(&name, profile_string(reader->profile, symbol));
    id = add_string(reader, buffer_span(&name));
    expect(reader, id && id_map_put(&reader->demangled, symbol, id), no_memory);
    return id;
}

static void read_function(struct reader *reader, struct record record)
{
    struct profile_function function = {string_at(reader, record.field[FUNCTION_NAME]),
                                        string_at(reader, record.field[FUNCTION_SYSTEM_NAME]),
                                        string_at(reader, record.field[FUNCTION_FILE])};
    /* Some tools leave it to the reader to demangle. */
    if (!function.name || function.name == function.system_name)
        function.name = demangled(reader, function.system_name);
    uint32_t id = profile_add_function(reader->profile, function);
    expect(reader, id || !function.name, no_memory);
    define(reader, &reader->functions, record.field[FUNCTION_ID], id);
}

/* Another tool that merges files keeps their comments, and does not move their times. */
static bool read_extension(struct reader *reader, struct span text)
{
    struct profile *profile = reader->profile;
    bool had_timeline = profile_has_timeline(profile);
    if (!timeline_comment_read(text, &profile->timeline, &reader->labels_start))
        return vitals_comment_read(profile, text) || ownership_comment_read(profile, text);
    reader->has_wrong_times |= had_timeline;
    return true;
}

static void read_comments(struct reader *reader, struct cursor indexes)
{
    while (cursor_left(&indexes) && !reader->error) {
        uint32_t comment = string_at(reader, cursor_uleb128(&indexes));
        count_entry(reader);
        struct span text = intern_get(&reader->profile->strings, comment);
        if (span_starts_with(text, "#") && spend(&reader->comment_allowance, text.size) &&
            read_extension(reader, text))
            continue;
        expect(reader, !comment || VECTOR_PUSH(&reader->profile->comments, comment), no_memory);
    }
    expect(reader, !indexes.failed, malformed);
}

static uint64_t number_of(struct reader *reader, struct wire_field field)
{
    return expect(reader, field.type == WIRE_VARINT, malformed) ? field.value : 0;
}

/* One that cannot be true counts as unknown. */
static int64_t time_of(struct reader *reader, struct wire_field field)
{
    return field.value <= LATEST_TIME ? (int64_t)number_of(reader, field) : 0;
}

/* The fields that need only strings. */
static void read_table(struct reader *reader, struct wire_field field)
{
    struct profile *profile = reader->profile;
    switch (field.number) {
    case PROFILE_SAMPLE_TYPE:
        expect(reader, profile_add_type(profile, read_value_type(reader, field)),
               "has more than 64 sample types, which is the limit");
        break;
    case PROFILE_MAPPING:
        read_mapping(reader, read_record(reader, field));
        break;
    case PROFILE_FUNCTION:
        read_function(reader, read_record(reader, field));
        break;
    case PROFILE_TIME:
        profile->start_time = time_of(reader, field);
        break;
    case PROFILE_DURATION:
        profile->duration = time_of(reader, field);
        break;
    case PROFILE_PERIOD_TYPE:
        profile->period_type = read_value_type(reader, field);
        break;
    case PROFILE_PERIOD:
        profile->period = (int64_t)number_of(reader, field);
        break;
    case PROFILE_COMMENT:
        read_comments(reader, wire_integers(field));
        break;
    case PROFILE_DEFAULT_TYPE:
        profile->default_type = string_at(reader, number_of(reader, field));
        break;
    default:
        break;
    }
}

/* "[file]", as dotprof's own frames without a name are spelled. */
static uint32_t unnamed_function(struct reader *reader, uint32_t mapping)
{
    struct profile *profile = reader->profile;
    uint32_t path = profile_mapping(profile, mapping).file,
             id = (uint32_t)id_map_get(&reader->unnamed, path);
    if (id)
        return id;
    struct span file = span_from(profile_string(profile, path));
    file = span_basename(file).size ? span_basename(file) : span_from("unknown");
    SCOPED_BUFFER(name);
    buffer_printf(&name, span_starts_with(file, "[") ? "%.*s" : "[%.*s]", SPAN_ARGS(file));
    id = profile_add_function(
        profile, (struct profile_function){.name = add_string(reader, buffer_span(&name))});
    expect(reader, id && id_map_put(&reader->unnamed, path, id), no_memory);
    return id;
}

/* Each line is a location of its own, inlined into the next. Returns the first. */
static uint32_t add_lines(struct reader *reader, struct profile_location location)
{
    size_t count = reader->lines.count;
    for (size_t depth = 1; depth <= (count ? count : 1) && !reader->error; depth++) {
        if (count) {
            const struct record *line = &reader->lines.items[count - depth];
            location.function = look_up(reader, &reader->functions, line->field[LINE_FUNCTION]);
            location.line = (uint32_t)line->field[LINE_NUMBER];
        }
        if (!location.function)
            location.function = unnamed_function(reader, location.mapping);
        uint32_t id = profile_add_location(reader->profile, location);
        bool is_known = id <= reader->inline_depths.count;
        expect(reader, id && (is_known || VECTOR_PUSH(&reader->inline_depths, (uint16_t)depth)),
               no_memory);
        if (depth > 1)
            count_entry(reader);
        location.inlined_into = id;
    }
    return location.inlined_into;
}

static void read_location(struct reader *reader, struct wire_field outer)
{
    if (outer.number != PROFILE_LOCATION)
        return;
    struct record record = read_record(reader, outer);
    struct cursor message = open_message(outer);
    reader->lines.count = 0;
    for (struct wire_field field; !reader->error && wire_next(&message, &field);)
        if (field.number == LOCATION_LINE &&
            expect(reader, reader->lines.count < MAX_INLINED,
                   "has more than 1,024 inlined calls at one address, which is the limit"))
            expect(reader, VECTOR_PUSH(&reader->lines, read_record(reader, field)), no_memory);
    /* pprof itself takes an unknown mapping as none. */
    uint64_t mapping = id_map_get(&reader->mappings, record.field[LOCATION_MAPPING]);
    struct profile_location location = {.address = record.field[LOCATION_ADDRESS],
                                        .mapping = mapping ? (uint32_t)(mapping - 1) : 0};
    if (location.address)
        location.address -= id_map_get(&reader->mapping_biases, record.field[LOCATION_MAPPING]);
    define(reader, &reader->locations, record.field[LOCATION_ID], add_lines(reader, location));
}

static void read_stack(struct reader *reader, struct cursor ids)
{
    while (cursor_left(&ids) && !reader->error) {
        uint32_t location = look_up(reader, &reader->locations, cursor_uleb128(&ids));
        if (!location)
            return;
        reader->depth += reader->inline_depths.items[location - 1];
        expect(reader, reader->depth <= MAX_DEPTH,
               "has a stack of more than 65,536 frames, which is the limit");
        expect(reader, VECTOR_PUSH(&reader->stack, location), no_memory);
    }
    expect(reader, !ids.failed, malformed);
}

static void read_values(struct reader *reader, struct cursor values)
{
    for (; cursor_left(&values); reader->value_count++)
        reader->values[reader->value_count % MAX_SAMPLE_TYPES] = (int64_t)cursor_uleb128(&values);
    expect(reader, !values.failed, malformed);
}

static void read_label(struct reader *reader, struct record record)
{
    struct profile_label label = {string_at(reader, record.field[LABEL_KEY]),
                                  string_at(reader, record.field[LABEL_TEXT]),
                                  (int64_t)record.field[LABEL_NUMBER]};
    uint32_t unit = string_at(reader, record.field[LABEL_UNIT]);
    if (reader->labels_start && !label.text &&
        strcmp(profile_string(reader->profile, label.key), TIME_LABEL) == 0) {
        reader->sample_time = label.number < LATEST_TIME / 2 ? label.number : -1;
        return;
    }
    expect(reader, reader->labels.count < MAX_LABELS,
           "has a sample with more than 1,024 labels, which is the limit");
    expect(reader, !unit || id_map_put(&reader->profile->label_units, label.key, unit), no_memory);
    expect(reader, VECTOR_PUSH(&reader->labels, label), no_memory);
}

static void add_cell(struct reader *reader, uint32_t sample, uint32_t type)
{
    struct profile *profile = reader->profile;
    struct timeline *timeline = &profile->timeline;
    if (!reader->labels_start || !reader->values[type] || reader->has_wrong_times)
        return;
    if (reader->sample_time < 0) {
        reader->has_wrong_times =
            !sample_type_is_level(profile_string(profile, profile->types[type].name));
        return;
    }
    struct timeline_cell cell = {
        timeline_floor(timeline, reader->labels_start + reader->sample_time), reader->values[type],
        sample, type};
    expect(reader, timeline->cells.count < MAX_CELLS,
           "has more than 32 million values with a time, which is the limit");
    expect(reader, VECTOR_PUSH(&timeline->cells, cell), no_memory);
}

static void add_sample(struct reader *reader)
{
    struct profile_sample sample = {reader->labels.items, reader->labels.count, reader->stack.items,
                                    reader->stack.count};
    uint32_t id = profile_add_sample(reader->profile, sample);
    expect(reader, id, no_memory);
    for (size_t i = 0; i < reader->value_count && !reader->error; i++)
        if (expect(reader, add_magnitude(&reader->magnitudes[i], reader->values[i]),
                   "is corrupt: its values add up to more than 63 bits"))
            profile_values(reader->profile, id)[i] += reader->values[i];
    for (uint32_t i = 0; i < reader->value_count && !reader->error; i++)
        add_cell(reader, id, i);
}

static void read_sample(struct reader *reader, struct wire_field outer)
{
    if (outer.number != PROFILE_SAMPLE)
        return;
    reader->stack.count = reader->labels.count = reader->value_count = reader->depth = 0;
    reader->sample_time = -1;
    struct cursor message = open_message(outer);
    for (struct wire_field field; !reader->error && wire_next(&message, &field);) {
        if (field.number == SAMPLE_LOCATION)
            read_stack(reader, wire_integers(field));
        else if (field.number == SAMPLE_VALUE)
            read_values(reader, wire_integers(field));
        else if (field.number == SAMPLE_LABEL)
            read_label(reader, read_record(reader, field));
    }
    reader->frame_count += reader->depth;
    expect(reader, !message.failed, malformed);
    expect(reader, reader->value_count && reader->value_count == reader->profile->type_count,
           "is corrupt: a sample does not have one value for each sample type");
    expect(reader, reader->frame_count <= MAX_FRAMES,
           "has more than a billion frames, which is the limit");
    if (!reader->error)
        add_sample(reader);
}

static void read_pass(struct reader *reader, struct span plain,
                      void (*read)(struct reader *, struct wire_field))
{
    struct cursor message = cursor_over(plain);
    bool is_begun = false;
    for (struct wire_field field; !reader->error && wire_next(&message, &field);) {
        is_begun |= field.number <= PROFILE_STRING && field.type == WIRE_BYTES;
        read(reader, field);
    }
    expect(reader, is_begun, not_pprof);
    expect(reader, !message.failed, "is cut or corrupt, or is not a pprof profile");
}

static const char *read_plain(struct span plain, struct profile *profile)
{
    /* Fields come in any order, and refer to each other. */
    struct reader reader = {.profile = profile, .comment_allowance = plain.size};
    read_pass(&reader, plain, read_string);
    expect(&reader, reader.strings.count, "is cut short, or is not a pprof profile");
    read_pass(&reader, plain, read_table);
    read_pass(&reader, plain, read_location);
    read_pass(&reader, plain, read_sample);
    if (reader.has_wrong_times || reader.labels_start != profile->start_time)
        timeline_free(&profile->timeline);
    VECTOR_FREE(&reader.strings);
    id_map_free(&reader.mappings);
    id_map_free(&reader.functions);
    id_map_free(&reader.locations);
    id_map_free(&reader.mapping_biases);
    id_map_free(&reader.demangled);
    id_map_free(&reader.unnamed);
    VECTOR_FREE(&reader.inline_depths);
    VECTOR_FREE(&reader.lines);
    VECTOR_FREE(&reader.labels);
    VECTOR_FREE(&reader.stack);
    return reader.error;
}

const char *pprof_read(struct span bytes, struct profile *profile)
{
    static const char *const errors[] = {
        [GUNZIP_CUT] = cut_short,
        [GUNZIP_CORRUPT] = "is corrupt: its gzip data is damaged; copy it again",
        [GUNZIP_TOO_LARGE] = "inflates to more than 1 GiB, which is the limit",
        [GUNZIP_NO_MEMORY] = no_memory,
    };
    if (!bytes.size)
        return "is empty";
    if (!is_gzip(bytes))
        return read_plain(bytes, profile);
    SCOPED_BUFFER(plain);
    enum gunzip_result result = gunzip(bytes, MAX_PPROF_SIZE, &plain);
    return result == GUNZIP_DONE ? read_plain(buffer_span(&plain), profile) : errors[result];
}
