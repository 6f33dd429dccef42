#include "serve/query.h"

#include "base/clock.h"
#include "base/cursor.h"

#include <event2/http.h>
#include <stdio.h>

enum {
    DEFAULT_CPU_SECONDS = 30, /* as Go's servers have it */
    MAX_SECONDS = 3600,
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
    SCOPED_BUFFER(encoded);
    buffer_add(&encoded, value);
    char *text = evhttp_uridecode(buffer_text(&encoded), true, NULL);
    bool is_read = text && moment_read(span_from(text), moment);
    free(text);
    if (!is_read)
        buffer_printf(problem, "bad %.*s: use a time such as " MOMENT_EXAMPLES, SPAN_ARGS(name));
    return is_read;
}

/* Scrapers and go tool pprof add parameters of their own, and repeat some. */
bool query_read_parameters(struct query *query, const char *parameters, struct buffer *problem)
{
    if (query->page != PAGE_PROFILE && query->page != PAGE_FLAME_GRAPH)
        return true;
    for (struct cursor pairs = cursor_over(span_from(parameters)); cursor_left(&pairs);) {
        struct cursor pair = cursor_over(cursor_until(&pairs, '&'));
        struct span name = cursor_until(&pair, '='), value = cursor_rest(&pair);
        if ((span_is(name, "seconds") && !read_seconds(name, value, &query->wait, problem)) ||
            (span_is(name, "last") && !read_seconds(name, value, &query->last, problem)) ||
            (span_is(name, "from") && !read_moment(name, value, &query->range.from, problem)) ||
            (span_is(name, "to") && !read_moment(name, value, &query->range.to, problem)))
            return false;
        if (span_is(name, "client"))
            query->client = hash_bytes(value) ^ (uintptr_t)query->event ^ query->page;
        if (span_is(name, "type") && query->page == PAGE_FLAME_GRAPH)
            snprintf(query->type, sizeof(query->type), "%.*s", SPAN_ARGS(value));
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
