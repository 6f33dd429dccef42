#include "serve/query.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/values.h"
#include "process/labels.h"

#include <event2/http.h>
#include <stdio.h>

enum {
    DEFAULT_CPU_SECONDS = 30, /* as Go's servers have it */
    MAX_SECONDS = 3600,
    FEWEST_SAMPLES = 10,
    SMALLEST_SIZE = 64 << 10,
};

void query_read_path(struct query *query, const char *path)
{
    static const char *const paths[] = {[PAGE_HEALTH] = "/healthz",
                                        [PAGE_METRICS] = "/metrics",
                                        [PAGE_INDEX] = PROFILES_PATH,
                                        [PAGE_FLAME_GRAPH] = "/",
                                        [PAGE_PROFILE] = (PROFILES_PATH "all")};
    *query = (struct query){0};
    for (enum page page = PAGE_HEALTH; page <= PAGE_PROFILE; page++)
        if (strcmp(path, paths[page]) == 0)
            query->page = page;
    struct cursor rest = cursor_over(span_from(path));
    if (!cursor_accept(&rest, PROFILES_PATH))
        return;
    for (const struct event_info *event = event_table; event < event_table + EVENT_COUNT; event++)
        if (event->route &&
            (span_is(cursor_rest(&rest), event->route) || span_is(cursor_rest(&rest), event->name)))
            *query = (struct query){.page = PAGE_PROFILE, .event = event};
}

static bool read_seconds(struct span name, struct span value, int64_t *time, struct buffer *problem)
{
    struct cursor digits = cursor_over(value);
    uint64_t seconds = cursor_decimal(&digits);
    if (digits.failed || cursor_left(&digits) || seconds < 1 || seconds > MAX_SECONDS) {
        buffer_printf(problem, "bad %.*s: use a whole number of seconds from 1 to %d",
                      SPAN_ARGS(name), MAX_SECONDS);
        return false;
    }
    *time = (int64_t)seconds * SECOND;
    return true;
}

static bool read_moment(struct span name, struct span value, struct moment *moment,
                        struct buffer *problem)
{
    bool is_read = moment_read(value, moment);
    if (!is_read)
        buffer_printf(problem, "bad %.*s: use a time such as " MOMENT_EXAMPLES, SPAN_ARGS(name));
    return is_read;
}

/* Scrapers leave out a parameter that is empty, so `none` stands for no key. */
static bool read_keys(struct span name, struct span list, struct label_keys *keys,
                      struct buffer *problem)
{
    keys->count = 0;
    for (struct cursor items = cursor_over(list); cursor_left(&items);) {
        struct cursor item = cursor_over(cursor_until(&items, ','));
        struct span key = cursor_line(&item);
        if (!key.size || span_is(key, "none"))
            continue;
        if (keys->count == MAX_SHAPE_KEYS || key.size >= SHAPE_KEY_SIZE || !labels_is_key(key) ||
            span_is(key, "time")) {
            buffer_printf(problem,
                          "bad %.*s: use up to %d keys of labels other than time, with commas "
                          "between them, such as pod,process",
                          SPAN_ARGS(name), MAX_SHAPE_KEYS);
            return false;
        }
        snprintf(keys->names[keys->count++], SHAPE_KEY_SIZE, "%.*s", SPAN_ARGS(key));
    }
    return true;
}

static bool read_shape(struct span name, struct span value, struct shape *shape,
                       struct buffer *problem)
{
    if (span_is(name, "frames") || span_is(name, "labels")) {
        shape->drops_labels = true;
        return read_keys(name, value, span_is(name, "frames") ? &shape->frames : &shape->labels,
                         problem);
    }
    if (span_is(name, "max_samples")) {
        struct cursor digits = cursor_over(value);
        shape->max_samples = cursor_decimal(&digits);
        if (digits.failed || cursor_left(&digits) || shape->max_samples < FEWEST_SAMPLES)
            buffer_printf(problem, "bad max_samples: use a whole number from %d", FEWEST_SAMPLES);
    } else if (span_is(name, "max_size")) {
        uint64_t size = 0;
        if (!value_read_size(value, &size) || size < SMALLEST_SIZE)
            buffer_add_text(problem, "bad max_size: use a size of 64K or more, such as 1M");
        shape->max_size = size;
    }
    return !problem->size;
}

static bool read_parameter(struct query *query, struct span name, struct span value,
                           struct buffer *problem)
{
    if (span_is(name, "client"))
        query->client = hash_bytes(value) ^ (uintptr_t)query->event ^ query->page;
    if (span_is(name, "type") && query->page == PAGE_FLAME_GRAPH)
        snprintf(query->type, sizeof(query->type), "%.*s", SPAN_ARGS(value));
    return span_is(name, "seconds") ? read_seconds(name, value, &query->wait, problem)
           : span_is(name, "last")  ? read_seconds(name, value, &query->last, problem)
           : span_is(name, "from")  ? read_moment(name, value, &query->range.from, problem)
           : span_is(name, "to")
               ? read_moment(name, value, &query->range.to, problem)
               : query->page != PAGE_PROFILE || read_shape(name, value, &query->shape, problem);
}

/* Scrapers and go tool pprof add parameters of their own, and repeat some. */
bool query_read_parameters(struct query *query, const char *parameters, struct buffer *problem)
{
    if (query->page != PAGE_PROFILE && query->page != PAGE_FLAME_GRAPH)
        return true;
    for (struct cursor pairs = cursor_over(span_from(parameters)); cursor_left(&pairs);) {
        struct cursor pair = cursor_over(cursor_until(&pairs, '&'));
        struct span name = cursor_until(&pair, '=');
        SCOPED_BUFFER(encoded);
        buffer_add(&encoded, cursor_rest(&pair));
        size_t size = 0;
        char *value = encoded.failed ? NULL : evhttp_uridecode(buffer_text(&encoded), true, &size);
        if (!value)
            buffer_add_text(problem, "out of memory");
        bool is_read = value && read_parameter(query, name, (struct span){value, size}, problem);
        free(value);
        if (!is_read)
            return false;
    }
    if (query->last && (query->wait || query->client)) {
        buffer_add_text(problem, "last cannot be used together with seconds or client");
        return false;
    }
    bool has_range = time_range_is_set(&query->range);
    if (has_range && query->client) {
        buffer_add_text(problem, "from and to cannot be used together with client");
        return false;
    }
    if (query->event == &event_table[EVENT_CPU] && !has_range && !query->wait && !query->last &&
        !query->client)
        query->wait = DEFAULT_CPU_SECONDS * SECOND;
    return true;
}
