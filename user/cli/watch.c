#include "base/clock.h"
#include "base/values.h"
#include "capture/capture.h"
#include "cli/commands.h"
#include "cli/confinement.h"
#include "cli/exit_status.h"
#include "cli/options/capture_arguments.h"
#include "cli/options/help.h"
#include "cli/preflight.h"
#include "cli/stop_conditions.h"
#include "watch/watch_sink.h"

#include <errno.h>
#include <signal.h>

enum {
    LAST_TIMEOUT = 2000, /* milliseconds, for a reader that has stopped reading */
    MOST_NOTES_REMEMBERED = 10000,
};

struct watch {
    struct capture_options capture;
    int64_t duration;
    struct watch_options shown;
    struct watch_sink sink;
    struct intern notes_said;
};

static bool read_pause(const char *text, void *target)
{
    struct watch *watch = target;
    if (!value_read_duration(span_from(text), &watch->shown.shortest_pause))
        return fail("bad --min-pause '%s': use a time above zero, such as 10ms", text);
    if (!value_has_unit(span_from(text)))
        say("--min-pause %s has no unit, so it is taken for seconds; for milliseconds, use %sms",
            text, text);
    return true;
}

static bool read_size(const char *text, void *target)
{
    struct watch *watch = target;
    return value_read_size(span_from(text), &watch->shown.smallest_size) ||
           fail("bad --min-size '%s': use a size above zero, such as 85000 or 1M", text);
}

static bool read_json(const char *nothing, void *target)
{
    struct watch *watch = target;
    (void)nothing;
    return watch->shown.is_json = true;
}

static long long estimated_total(const struct profile *profile, const char *type)
{
    int column = profile_find_type(profile, type);
    long long total = 0;
    for (uint32_t id = 1; column >= 0 && id <= intern_count(&profile->samples); id++)
        if (profile_find_label(profile, profile_sample(profile, id), "estimated").key)
            total += profile_values(profile, id)[column];
    return total;
}

static void tell_what_is_missing(struct watch *watch, const struct profile *slice)
{
    if (intern_count(&watch->notes_said) > MOST_NOTES_REMEMBERED)
        intern_free(&watch->notes_said);
    VECTOR_FOR_EACH (comment, &slice->comments) {
        struct span text = span_from(profile_string(slice, *comment));
        if (!intern_find(&watch->notes_said, text))
            say("%s", text.data);
        intern_add(&watch->notes_said, text);
    }
    long long gcs = estimated_total(slice, "gcs"), objects = estimated_total(slice, "loh_objects");
    if (gcs || objects)
        say("about %lld GCs and %lld large objects were not shown; raise --max-overhead", gcs,
            objects);
    if (watch->sink.output.dropped)
        say("%llu events were not shown: the output is not read fast enough; use --min-pause or "
            "--min-size",
            (unsigned long long)watch->sink.output.dropped);
    watch->sink.output.dropped = 0;
}

static void follow(struct watch *watch, struct capture *capture, struct stop_conditions *stop)
{
    int64_t now = clock_now(), deadline = watch->duration ? now + watch->duration : INT64_MAX;
    for (int64_t sliced_at = 0;
         now < deadline && !stop_conditions_check(stop) && !watch->sink.output.error;
         now = clock_now()) {
        if (now - sliced_at > SECOND) { /* which also keeps memory flat */
            struct profile slice = {0};
            capture_take_slice(capture, &slice);
            watch_sink_forget_ids(&watch->sink);
            tell_what_is_missing(watch, &slice);
            profile_free(&slice);
            sliced_at = now;
        }
        bool is_sent = stdout_queue_send(&watch->sink.output, 0);
        int64_t next_look = now + (is_sent ? 100 : 10) * MILLISECOND;
        capture_step(capture, next_look < deadline ? next_look : deadline, stop->fd);
    }
}

static int run(struct watch *watch)
{
    stdout_queue_prepare();
    if (!preflight_check(&watch->capture) || !confine(&watch->capture, (struct needs){0}))
        return STATUS_FAILED;
    signal(SIGPIPE, SIG_IGN);
    watch_sink_init(&watch->sink, watch->shown);
    watch->capture.live_sink = &watch->sink.sink;
    struct stop_conditions stop;
    struct profile profile = {0};
    struct capture *capture = stop_conditions_open(&stop, &watch->capture.scope)
                                  ? capture_start(&watch->capture, stop.fd)
                                  : NULL;
    bool is_done = capture != NULL;
    if (capture) {
        say("watching for GCs and large objects");
        follow(watch, capture, &stop);
        capture_finish(capture, &profile);
        tell_what_is_missing(watch, &profile);
        capture_free(capture);
        if (!stdout_queue_send(&watch->sink.output, LAST_TIMEOUT) &&
            watch->sink.output.error != EPIPE)
            is_done = fail("cannot write all events: %s", watch->sink.output.error
                                                              ? strerror(watch->sink.output.error)
                                                              : "the output is not being read");
    }
    stop_conditions_close(&stop);
    profile_free(&profile);
    watch_sink_free(&watch->sink);
    return is_done ? STATUS_DONE : STATUS_FAILED;
}

static int watch_main(int count, char **words)
{
    struct watch watch = {
        .capture = {.poll_interval = SERVE_POLL_INTERVAL, .resolution = 60 * SECOND}};
    struct arguments arguments;
    int status = STATUS_USAGE;
    if (arguments_read(&watch_command, count, words, &watch, &arguments)) {
        capture_arguments_complete(&watch.capture, "gc,loh");
        status = arguments.wants_help ? help_print(&watch_command) : run(&watch);
    }
    capture_arguments_free(&watch.capture);
    intern_free(&watch.notes_said);
    return status;
}

static const struct option_spec option_specs[] = {
    {"min-pause", 0, "TIME", "leave out GCs with a shorter pause", read_pause, NULL},
    {"min-size", 0, "SIZE", "leave out objects that are smaller than this, such as 1M", read_size,
     NULL},
    {"json", 0, NULL, "print a JSON object on each line, with the whole stack", read_json, NULL},
    {0},
};

static const struct option_group option_groups[] = {
    SCOPE_GROUP(struct watch, capture),
    {"Length", duration_option_specs, offsetof(struct watch, duration)},
    {"Output", option_specs, 0},
    {"Cost", watching_option_specs, offsetof(struct watch, capture)},
    TUNING_GROUP(struct watch, capture),
    {0},
};

const struct command_spec watch_command = {
    .name = "watch",
    .usage = "[OPTIONS]",
    .summary = "Print each GC and large object as it happens, with the code behind it",
    .examples = "dotprof watch\n"
                "dotprof watch --comm Shop --min-pause 50ms --min-size 1M\n"
                "dotprof watch --json | jq 'select(.induced)'\n",
    .groups = option_groups,
    .run = watch_main,
};
