#include "watch/watch_sink.h"

#include "base/clock.h"
#include "watch/lines.h"

static void add(struct sink *base, const struct model *model, const struct observation *seen)
{
    struct watch_sink *sink = (struct watch_sink *)base;
    bool is_gc = seen->event == EVENT_GC;
    if (is_gc ? seen->duration < sink->options.shortest_pause
              : (uint64_t)seen->values.of[VALUE_LOH_SPACE] < sink->options.smallest_size)
        return;
    uint32_t sample = profile_builder_add(&sink->builder, model, seen->trace, false);
    if (!sample) {
        sink->output.dropped++;
        return;
    }
    struct gc_report gc = {.pause = seen->duration,
                           .is_collection = seen->flags & OBSERVED_COLLECTION,
                           .is_induced = seen->flags & OBSERVED_INDUCED,
                           .is_background = seen->flags & OBSERVED_BACKGROUND};
    struct watched_event event = {&sink->profile, profile_sample(&sink->profile, sample),
                                  seen->time + clock_read(CLOCK_REALTIME) - clock_now(),
                                  is_gc ? &gc : NULL};
    SCOPED_BUFFER(text);
    (sink->options.is_json ? lines_add_json : lines_add_text)(&text, &event);
    stdout_queue_add(&sink->output, buffer_span(&text));
    stdout_queue_send(&sink->output, 0);
}

void watch_sink_init(struct watch_sink *sink, struct watch_options options)
{
    *sink = (struct watch_sink){.sink = {add}, .options = options};
    profile_builder_init(&sink->builder, &sink->profile);
}

void watch_sink_forget_ids(struct watch_sink *sink)
{
    profile_builder_free(&sink->builder);
    profile_free(&sink->profile);
    sink->profile = (struct profile){0};
}

void watch_sink_free(struct watch_sink *sink)
{
    watch_sink_forget_ids(sink);
    buffer_free(&sink->output.queue);
}
