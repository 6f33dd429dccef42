#include "serve/endpoint_metrics.h"
#include "serve/process_metrics.h"
#include "tests/unit/unit.h"
#include "watch/lines.h"

#include <stdio.h>
#include <unistd.h>

static struct profile_label text_label(struct profile *profile, const char *key, const char *text)
{
    return (struct profile_label){profile_add_text(profile, key), profile_add_text(profile, text),
                                  0};
}

static uint32_t add_request(struct profile *profile, const char *endpoint, int64_t exceptions)
{
    uint32_t type = profile_add_text(profile, "exceptions");
    if (!profile->type_count)
        assert_true(profile_add_type(profile, (struct profile_value_type){type, type}));
    struct profile_label labels[] = {{profile_add_text(profile, "pid"), 0, getpid()},
                                     text_label(profile, "trace_id", "4bf9"),
                                     text_label(profile, "endpoint", endpoint)};
    uint32_t id = profile_add_sample(
        profile, (struct profile_sample){.labels = labels, .label_count = endpoint[0] ? 3 : 1});
    *profile_values(profile, id) = exceptions;
    return id;
}

static bool has_value(const struct buffer *page, const char *metric, const char *labels, int value)
{
    SCOPED_BUFFER(line);
    buffer_printf(&line, "\n%s{pid=\"%d\"%s} %d\n", metric, getpid(), labels, value);
    return span_contains(buffer_span(page), buffer_text(&line));
}

TEST(endpoints_have_metrics_of_their_own_up_to_a_limit)
{
    SCOPED_BUFFER(page);
    struct labels given = {0};
    struct process_metrics metrics = process_metrics_for(&given);
    struct profile slice = {0};
    add_request(&slice, "", 1000);
    process_metrics_add(&metrics, &slice, 0);
    process_metrics_write(&metrics, &page);
    assert_false(span_contains(buffer_span(&page), "endpoint"));
    for (int i = 0; i < MAX_METERED_ENDPOINTS + 3; i++) {
        char endpoint[32];
        snprintf(endpoint, sizeof(endpoint), "GET /\"%d", i);
        add_request(&slice, endpoint, 2);
    }
    process_metrics_add(&metrics, &slice, 0);
    process_metrics_add(&metrics, &slice, 0);
    process_metrics_write(&metrics, &page);
    const char *metric = "dotprof_endpoint_exceptions_total";
    assert_true(has_value(&page, "dotprof_exceptions_total", "", 3412));
    assert_true(has_value(&page, metric, ",endpoint=\"GET /\\\"99\"", 4));
    assert_true(has_value(&page, metric, ",endpoint=\"other\"", 12));
    assert_false(span_contains(buffer_span(&page), "\\\"100") ||
                 span_contains(buffer_span(&page), "4bf9"));
    assert_int_equal(metrics.folded, 6);
    process_metrics_free(&metrics);
    assert_int_equal(metrics.endpoint_room, MAX_ALL_ENDPOINTS);
    profile_free(&slice);
}

TEST(processes_share_the_room_for_endpoints)
{
    struct endpoint_metrics first = {0}, second = {0};
    struct endpoint_totals values = {0};
    size_t room = 1;
    assert_true(endpoint_metrics_add(&first, "GET /", &values, &room));
    assert_false(endpoint_metrics_add(&second, "GET /", &values, &room));
    assert_true(endpoint_metrics_add(&first, "GET /", &values, &room));
    assert_int_equal(room + endpoint_metrics_size(&second), 0);
    endpoint_metrics_free(&first);
    endpoint_metrics_free(&second);
}

TEST(a_watched_event_shows_its_endpoint)
{
    SCOPED_BUFFER(out);
    struct profile profile = {0};
    uint32_t id = add_request(&profile, "GET /orders/{id}", 1);
    struct watched_event event = {.profile = &profile, .sample = profile_sample(&profile, id)};
    lines_add_text(&out, &event);
    assert_true(span_ends_with(buffer_span(&out), "  in GET /orders/{id}\n"));
    lines_add_json(&out, &event);
    assert_true(span_contains(buffer_span(&out), "\"endpoint\":\"GET /orders/{id}\""));
    profile_free(&profile);
}
