#include "export/pyroscope.h"

#include "base/clock.h"
#include "base/compression.h"
#include "process/workload.h"
#include "profile/excerpt.h"
#include "profile/pprof_writer.h"
#include "profile/wire.h"

enum {
    MAX_SAMPLES = 16000,
    MAX_PROFILE_SIZE = 1 << 20, /* half of the burst that the server allows */
    MAX_SERVICES = 100,         /* in one interval; the rest are "other" */
    /* Fields of push.v1. */
    REQUEST_SERIES = 1,
    SERIES_LABEL = 1,
    SERIES_SAMPLE = 2,
    PAIR_NAME = 1,
    PAIR_VALUE = 2,
    SAMPLE_PROFILE = 1,
};

struct member {
    uint64_t service; /* its name's id */
    uint32_t sample;
};

struct encoder {
    struct profile *profile;
    pyroscope_sink *sink;
    void *context;
    const struct event_info *event;
    int64_t part; /* of this service's profile */
    VECTOR(struct profile_label) labels;
    VECTOR(uint32_t) stack;
    struct id_map folded_endpoints; /* of this service, by their names' ids */
};

/* Kernel threads are named like kworker/3:1, and each would be a series of its own. */
static struct span family_of(const char *process)
{
    struct span name = span_from(process);
    return span_find(name, "/") ? span_head(name, span_find(name, "/")) : name;
}

static uint32_t service_of(struct profile *profile, struct profile_sample sample,
                           enum service_naming naming)
{
    SCOPED_BUFFER(name);
    const char *given = profile_label_text(profile, sample, "service_name"),
               *space = profile_label_text(profile, sample, "namespace"),
               *container = profile_label_text(profile, sample, "container");
    bool replaces_workload =
        naming == BY_CONTAINER && container[0] &&
        span_is(workload_of(span_from(profile_label_text(profile, sample, "pod"))), given);
    if (given[0] && !replaces_workload)
        buffer_add_text(&name, given);
    else if (container[0])
        buffer_printf(&name, "%s%s%s", space, space[0] ? "/" : "", container);
    else
        buffer_add(&name, family_of(profile_label_text(profile, sample, "process")));
    return profile_add_text(profile, name.size ? buffer_text(&name) : "other");
}

/* These would make a series of each thread, type, request or method, or say nothing there. */
static bool is_left_out(struct span key)
{
    static const char *const keys[] = {"thread",  "type",      "service_name", "trace_id",
                                       "span_id", "compiling", "at_call",      "waiter"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (span_is(key, keys[i]))
            return true;
    return false;
}

/* The server makes a series of each set of text labels, and drops the numeric ones. */
static bool reshape(struct encoder *encoder, struct profile_sample *sample)
{
    struct profile *profile = encoder->profile;
    SCOPED_BUFFER(type);
    buffer_add_text(&type, profile_label_text(profile, *sample, "type"));
    encoder->labels.count = encoder->stack.count = 0;
    bool is_whole =
        !type.size || VECTOR_PUSH(&encoder->stack, profile_add_frame(profile, buffer_text(&type)));
    for (size_t i = 0; i < sample->location_count; i++)
        is_whole = is_whole && VECTOR_PUSH(&encoder->stack, sample->locations[i]);
    for (size_t i = 0; i < sample->label_count; i++) {
        struct profile_label label = sample->labels[i];
        struct span key = span_from(profile_string(profile, label.key));
        if (span_is(key, "process"))
            label.text =
                profile_add_string(profile, family_of(profile_string(profile, label.text)));
        else if (span_is(key, "endpoint") && id_map_get(&encoder->folded_endpoints, label.text))
            label.text = profile_add_text(profile, "other");
        if (label.text && !is_left_out(key))
            is_whole = is_whole && VECTOR_PUSH(&encoder->labels, label);
    }
    *sample = (struct profile_sample){encoder->labels.items, encoder->labels.count,
                                      encoder->stack.items, encoder->stack.count};
    return is_whole;
}

static void add_label(struct buffer *series, const char *name, const char *value)
{
    SCOPED_BUFFER(pair);
    wire_add_bytes(&pair, PAIR_NAME, span_from(name));
    wire_add_bytes(&pair, PAIR_VALUE, span_from(value));
    wire_add_message(series, SERIES_LABEL, &pair);
}

static void send_part(struct encoder *encoder, uint32_t service, const struct buffer *plain)
{
    SCOPED_BUFFER(packed);
    SCOPED_BUFFER(sample);
    SCOPED_BUFFER(series);
    SCOPED_BUFFER(request);
    add_label(&series, "__delta__", "false"); /* or it takes the values for running totals */
    add_label(&series, "__name__", encoder->event->store_name);
    add_label(&series, "service_name", profile_string(encoder->profile, service));
    gzip_add(&packed, buffer_span(plain));
    wire_add_message(&sample, SAMPLE_PROFILE, &packed);
    wire_add_message(&series, SERIES_SAMPLE, &sample);
    wire_add_message(&request, REQUEST_SERIES, &series);
    request.failed |= plain->failed;
    encoder->sink(encoder->context, profile_string(encoder->profile, service), &request);
    encoder->part++;
}

/* Returns the number of samples. */
static size_t write_part(struct encoder *encoder, const struct member *members, size_t count,
                         struct buffer *plain)
{
    struct profile part = {0};
    struct excerpt excerpt;
    excerpt_open(&excerpt, encoder->event, encoder->profile, &part);
    for (size_t i = 0; i < count && !plain->failed; i++) {
        struct profile_sample shape = profile_sample(encoder->profile, members[i].sample);
        if (reshape(encoder, &shape))
            excerpt_add(&excerpt, members[i].sample, shape);
        else
            plain->failed = true;
    }
    plain->failed |= !excerpt_close(&excerpt);
    /* Profiles of one series and one time would be taken for replicas. */
    part.start_time += encoder->part * MILLISECOND;
    pprof_write_plain(&part, plain);
    size_t samples = intern_count(&part.samples);
    profile_free(&part);
    return samples;
}

static void encode_service(struct encoder *encoder, const struct member *members, size_t count)
{
    SCOPED_BUFFER(plain);
    size_t samples = write_part(encoder, members, count, &plain);
    if (samples > 1 && (samples > MAX_SAMPLES || plain.size > MAX_PROFILE_SIZE)) {
        buffer_free(&plain);
        encode_service(encoder, members, count / 2);
        encode_service(encoder, members + count / 2, count - count / 2);
    } else if (samples || plain.failed) {
        send_part(encoder, (uint32_t)members->service, &plain);
    }
}

struct name_size {
    uint64_t samples;
    uint32_t name;
};

static size_t run_length(const struct member *members, size_t count)
{
    size_t length = 1;
    while (length < count && members[length].service == members->service)
        length++;
    return length;
}

/* Takes sorted members. Without memory for it, they stay as they are. */
static void fold_small_services(struct profile *profile, struct member *members, size_t count)
{
    VECTOR(struct name_size) sizes = {0};
    struct id_map folded = {0};
    for (size_t at = 0, length; at < count; at += length) {
        length = run_length(members + at, count - at);
        (void)VECTOR_PUSH(&sizes, (struct name_size){length, (uint32_t)members[at].service});
    }
    VECTOR_SORT(&sizes, compare_first_u64);
    for (size_t i = 0; i + MAX_SERVICES < sizes.count; i++)
        id_map_put(&folded, sizes.items[i].name, profile_add_text(profile, "other"));
    for (size_t i = 0; folded.count && i < count; i++)
        if (id_map_get(&folded, members[i].service))
            members[i].service = id_map_get(&folded, members[i].service);
    if (folded.count)
        qsort(members, count, sizeof(*members), compare_first_u64);
    id_map_free(&folded);
    VECTOR_FREE(&sizes);
}

/* Those with the fewest samples are folded. Without memory for it, some stay as they are. */
static void fold_small_endpoints(struct encoder *encoder, const struct member *members,
                                 size_t count)
{
    VECTOR(struct name_size) sizes = {0};
    struct id_map places = {0};
    id_map_free(&encoder->folded_endpoints);
    for (size_t i = 0; i < count; i++) {
        struct profile_sample sample = profile_sample(encoder->profile, members[i].sample);
        uint32_t name = profile_find_label(encoder->profile, sample, "endpoint").text;
        uint64_t place = name ? id_map_get(&places, name) : 0;
        if (place && place <= sizes.count)
            sizes.items[place - 1].samples++;
        else if (name && VECTOR_PUSH(&sizes, (struct name_size){1, name}))
            id_map_put(&places, name, sizes.count);
    }
    VECTOR_SORT(&sizes, compare_first_u64);
    for (size_t i = 0; i + MAX_PUSHED_ENDPOINTS < sizes.count; i++)
        id_map_put(&encoder->folded_endpoints, sizes.items[i].name, true);
    id_map_free(&places);
    VECTOR_FREE(&sizes);
}

size_t pyroscope_encode(struct profile *profile, enum service_naming naming, pyroscope_sink *sink,
                        void *context)
{
    size_t count = intern_count(&profile->samples);
    struct member *members = calloc(count + 1, sizeof(*members));
    if (!members) {
        sink(context, "", &(struct buffer){.failed = true});
        return 0;
    }
    for (uint32_t id = 1; id <= count; id++)
        members[id - 1] =
            (struct member){service_of(profile, profile_sample(profile, id), naming), id};
    qsort(members, count, sizeof(*members), compare_first_u64);
    fold_small_services(profile, members, count);

    struct encoder encoder = {.profile = profile, .sink = sink, .context = context};
    size_t folded = 0;
    for (size_t at = 0, length; at < count; at += length) {
        length = run_length(members + at, count - at);
        fold_small_endpoints(&encoder, members + at, length);
        folded += encoder.folded_endpoints.count;
        for (encoder.event = event_table; encoder.event < event_table + EVENT_COUNT;
             encoder.event++, encoder.part = 0)
            if (event_is_in(encoder.event, profile))
                encode_service(&encoder, members + at, length);
    }
    VECTOR_FREE(&encoder.labels);
    VECTOR_FREE(&encoder.stack);
    id_map_free(&encoder.folded_endpoints);
    free(members);
    return folded;
}

/* A request ends with its gzip stream, and that ends with the size. */
uint64_t pyroscope_request_weight(struct span request)
{
    return span_uint(request, request.size - sizeof(uint32_t), sizeof(uint32_t));
}
