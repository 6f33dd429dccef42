#include "watch/lines.h"

#include "base/clock.h"
#include "base/json_fields.h"
#include "report/frame_kind.h"
#include "report/json_stack.h"
#include "report/quantity.h"

enum {
    MOST_FRAMES_SHOWN = 20,
};

static const char *text_label(const struct watched_event *event, const char *key)
{
    return profile_label_text(event->profile, event->sample, key);
}

static int64_t number_label(const struct watched_event *event, const char *key)
{
    return profile_find_label(event->profile, event->sample, key).number;
}

static void add_time(struct buffer *out, int64_t time, bool is_universal)
{
    time_t seconds = time / SECOND;
    struct tm parts = {0};
    (is_universal ? gmtime_r : localtime_r)(&seconds, &parts);
    if (is_universal)
        buffer_printf(out, "%d-%02d-%02dT", parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday);
    buffer_printf(out, "%02d:%02d:%02d.", parts.tm_hour, parts.tm_min, parts.tm_sec);
    if (is_universal)
        buffer_printf(out, "%06dZ", (int)(time % SECOND / 1000));
    else
        buffer_printf(out, "%03d", (int)(time % SECOND / MILLISECOND));
}

static void add_frame_line(struct buffer *out, const struct profile *profile, uint32_t id)
{
    struct profile_location location = profile_location(profile, id);
    const char *file = profile_string(profile, profile_function(profile, location.function).file);
    buffer_printf(out, "    %s", frame_name(profile, id));
    if (file[0] && location.line)
        buffer_printf(out, "  %.*s:%u", SPAN_ARGS(span_basename(span_from(file))), location.line);
    buffer_add_byte(out, '\n');
}

/* The runtime's own frames are the same under every event, and are left out where others exist. */
static void add_stack_lines(struct buffer *out, const struct watched_event *event)
{
    const struct profile_sample *sample = &event->sample;
    size_t managed = 0, shown = 0;
    for (size_t i = 0; i < sample->location_count; i++)
        managed += frame_is_managed(event->profile, sample->locations[i]);
    for (size_t i = 0; i < sample->location_count && shown < MOST_FRAMES_SHOWN; i++) {
        uint32_t id = sample->locations[i];
        if (managed && !frame_is_managed(event->profile, id) &&
            !frame_facts_of(event->profile, id).is_truncation)
            continue;
        add_frame_line(out, event->profile, id);
        shown++;
    }
    size_t count = managed ? managed : sample->location_count;
    if (count > shown)
        buffer_printf(out, "    ... %zu more\n", count - shown);
}

static void add_gc_line(struct buffer *out, const struct watched_event *event)
{
    const struct gc_report *gc = event->gc;
    buffer_add_text(out, gc->is_collection ? "GC" : "suspended for GC");
    if (text_label(event, "generation")[0])
        buffer_printf(out, "  gen%s%s", text_label(event, "generation"),
                      gc->is_background ? " background" : "");
    if (text_label(event, "reason")[0])
        buffer_printf(out, "  %s", text_label(event, "reason"));
    if (gc->pause)
        buffer_printf(out, "  pause %s", quantity_of((double)gc->pause, "nanoseconds").text);
}

void lines_add_text(struct buffer *out, const struct watched_event *event)
{
    add_time(out, event->time, false);
    buffer_printf(out, "  %s (%lld)  ", text_label(event, "process"),
                  (long long)number_label(event, "pid"));
    if (event->gc)
        add_gc_line(out, event);
    else
        buffer_printf(out, "%s object  %s  %s",
                      strcmp(text_label(event, "heap"), "poh") == 0 ? "pinned" : "large",
                      text_label(event, "type"),
                      quantity_of((double)number_label(event, "bytes"), "bytes").text);
    if (text_label(event, "endpoint")[0])
        buffer_printf(out, "  in %s", text_label(event, "endpoint"));
    buffer_add_byte(out, '\n');
    if (!event->gc || (event->gc->is_induced && event->gc->is_collection))
        add_stack_lines(out, event);
}

/* Those that are not fields of their own: a container's, and the user's. */
static void add_other_labels(struct buffer *out, const struct watched_event *event)
{
    static const char *const fields[] = {"process",    "thread", "reason",
                                         "generation", "type",   "heap"};
    json_add_key(out, "labels");
    buffer_add_byte(out, '{');
    for (size_t i = 0; i < event->sample.label_count; i++) {
        const char *key = profile_string(event->profile, event->sample.labels[i].key);
        bool is_field = false;
        for (size_t j = 0; j < COUNT_OF(fields); j++)
            is_field |= strcmp(key, fields[j]) == 0;
        if (!is_field)
            json_add_text_field(out, key,
                                profile_string(event->profile, event->sample.labels[i].text));
    }
    buffer_add_byte(out, '}');
}

void lines_add_json(struct buffer *out, const struct watched_event *event)
{
    const struct gc_report *gc = event->gc;
    buffer_add_text(out, "{\"time\":\"");
    add_time(out, event->time, true);
    buffer_add_byte(out, '"');
    json_add_text_field(out, "event", !gc ? "large_object" : gc->is_collection ? "gc" : "gc_pause");
    json_add_number_field(out, "pid", number_label(event, "pid"));
    json_add_text_field(out, "process", text_label(event, "process"));
    json_add_text_field(out, "thread", text_label(event, "thread"));
    if (gc) {
        if (text_label(event, "generation")[0])
            buffer_printf(out, ",\"generation\":%s", text_label(event, "generation"));
        json_add_text_field(out, "reason", text_label(event, "reason"));
        buffer_printf(out, ",\"induced\":%s,\"background\":%s", gc->is_induced ? "true" : "false",
                      gc->is_background ? "true" : "false");
        json_add_number_field(out, "pause_ns", gc->pause);
    }
    json_add_text_field(out, "type", text_label(event, "type"));
    json_add_text_field(out, "heap", text_label(event, "heap"));
    json_add_number_field(out, "bytes", number_label(event, "bytes"));
    add_other_labels(out, event);
    json_add_stack(out, event->profile, event->sample);
    buffer_add_text(out, "}\n");
}
