/* Ends the slices of a capture, and makes their profiles. */
#include "capture/parts.h"

#include "base/clock.h"
#include "base/text.h"
#include "capture/self_check.h"
#include "capture/threads/stuck_locks.h"
#include "profile/ownership.h"
#include "system/proxy.h"

#include <malloc.h>

#define SESSION_WAIT SECOND /* the end of a capture takes under two seconds */
#define SLICE_SHARE 3       /* of the time that its end waits for names */
#define SESSION_POLL (2 * MILLISECOND)
#define SURVEY_STEP (30 * MILLISECOND)
#define USUAL_SURVEY SECOND /* beside the CPU time that it takes */
#define LONGEST_SURVEY (10 * SECOND)
#define STARVED_FACTOR 10

static void note_losses(struct capture *capture)
{
    struct losses losses = capture_losses(capture);
    /* One sample of each thread is enough, and a process that has ended is not shown. */
    if (capture->options->surveys_threads) {
        memset(losses.counts, 0, COUNTER_COUNT * sizeof(losses.counts[0]));
        losses.counts[LOSS_TASK_EVENTS] = 0;
    }
    losses_note(&capture->noted_losses, &losses, &capture->notes);
    capture->noted_losses = losses;
}

/* Gives the sinks all that has happened until now. */
static void end_slice(struct capture *capture, bool is_last)
{
    capture->slice_start = capture->slice_end;
    capture->slice_end = clock_now();
    TARGETS_FOR_EACH (target, &capture->setup.targets)
        probe_set_mark(target->probes);
    capture_collect(capture, is_last);
    if (captures(capture->options, EVENT_CONTENTION))
        stuck_locks_report(&capture->setup, capture->slice_start, capture->slice_end);
    TARGETS_FOR_EACH (target, &capture->setup.targets)
        target_settle(target, &capture->probes, capture->setup.recording_since, capture->slice_end);
    levels_report(&capture->levels);
    traced_events_note(&capture->probes.traced, capture->options->events, &capture->notes);
    await_sampler_note(&capture->awaits);
    followed_cgroups_note(&capture->cgroups, &capture->notes);
    note_losses(capture);
    symbolizer_resolve(&capture->symbolizer);
}

static void add_comment(struct profile *profile, struct span text)
{
    uint32_t id = profile_add_string(profile, text);
    if (!id || !VECTOR_PUSH(&profile->comments, id))
        say("%.*s", SPAN_ARGS(text));
}

/* Without memory for them, reports go by the names of the assemblies. */
static void add_owners(const struct capture *capture, struct profile *into)
{
    for (uint32_t id = 1; id <= intern_count(&into->mappings); id++) {
        uint32_t file = profile_mapping(into, id).file;
        enum origin origin = origins_find(&capture->symbolizer.images.origins,
                                          span_basename(intern_get(&into->strings, file)));
        if (origin)
            ownership_add(into, file, origin == ORIGIN_PACKAGE ? OWNER_LIBRARY : OWNER_APPLICATION);
    }
    VECTOR_FOR_EACH (prefix, &capture->options->app_prefixes.keys)
        ownership_add_prefix(into, *prefix);
}

static void note_times(const struct time_bins *bins, struct notes *notes)
{
    SCOPED_BUFFER(step);
    text_add_duration(&step, bins->step);
    if (bins->failed)
        note(notes, NOTE_OUT_OF_MEMORY, "the timeline is missing: out of memory");
    else if (bins->was_coarsened)
        note(notes, NOTE_TIME_COARSE,
             "the timeline has steps of %s: finer ones took too much memory; capture for less "
             "time, or narrow the scope",
             buffer_text(&step));
}

static void write_slice(struct capture *capture, struct profile_sink *sink, struct profile *into)
{
    symbolizer_make_do(&capture->symbolizer);
    into->start_time = capture->slice_start + capture->wall_offset;
    into->duration = capture->slice_end - capture->slice_start;
    if (capture->options->surveys_threads)
        thread_survey_write(&capture->survey, into);
    else
        profile_sink_flush(sink, capture->wall_offset, into);
    add_owners(capture, into);
    note_times(&sink->bins, &capture->notes);
    note_losses(capture);
    self_check_run(into, &capture->notes);
    notes_count_dropped(&capture->notes);
    for (uint32_t id = 1; id <= intern_count(&capture->notes.lines); id++)
        add_comment(into, intern_get(&capture->notes.lines, id));
    notes_free(&capture->notes);
}

void capture_take_slice(struct capture *capture, struct profile *into)
{
    vitals_watch_take(&capture->vitals, into);
    open_waits_report(&capture->open_waits);
    /* Records that come after the slice's end belong to the next. */
    capture->reader.batch.holds_back = true;
    end_slice(capture, false);
    capture->reader.batch.holds_back = false;
    target_setup_note(&capture->setup);
    struct profile_sink ended = capture->profile_sink;
    profile_sink_init(&capture->profile_sink, &capture->model, ended.events, ended.cpu_period);
    capture->profile_sink.bins = capture_empty_bins(capture);
    int64_t wait = capture->options->symbols.wait / SLICE_SHARE;
    for (int64_t deadline = clock_now() + wait;
         symbolizer_is_busy(&capture->symbolizer, capture->slice_end - wait) &&
         clock_now() < deadline;)
        capture_step(capture, deadline, -1);
    write_slice(capture, &ended, into);
    trace_cache_clear(&capture->recorder.traces);

    target_setup_sweep_files(&capture->setup);
    images_sweep(&capture->symbolizer.images, capture->slice_end);
    model_sweep(&capture->model);
    proxy_sweep();
    malloc_trim(0);
}

/* On a machine that starves dotprof, its own work gets the time that others get, as CPU time. */
static bool awaits_names(const struct capture *capture, int64_t waited, int64_t cpu_used)
{
    int64_t wait = capture->options->symbols.wait;
    return waited < wait ? symbolizer_is_busy(&capture->symbolizer, 0)
                         : cpu_used < wait && waited / STARVED_FACTOR < wait &&
                               symbolizer_is_computing(&capture->symbolizer);
}

static void await_sessions_and_names(struct capture *capture)
{
    for (int64_t cpu_before = clock_read(CLOCK_PROCESS_CPUTIME_ID);;) {
        int64_t now = clock_now(), waited = now - capture->slice_end;
        bool is_live = false;
        TARGETS_FOR_EACH (target, &capture->setup.targets)
            is_live |= probe_set_stop_sessions(target->probes);
        if ((!is_live || waited >= SESSION_WAIT) &&
            !awaits_names(capture, waited, clock_read(CLOCK_PROCESS_CPUTIME_ID) - cpu_before))
            return;
        workers_wait(&capture->workers, now + (is_live ? SESSION_POLL : 10 * SESSION_POLL));
    }
}

void capture_finish(struct capture *capture, struct profile *into)
{
    vitals_watch_take(&capture->vitals, into);
    open_waits_report(&capture->open_waits);
    programs_stop_recording(&capture->programs);
    capture->probes.pool.is_closing = true;
    await_sampler_finish(&capture->awaits);
    end_slice(capture, true);
    await_sessions_and_names(capture);
    live_queue_flush(&capture->live);
    if (!capture->setup.count_in_scope)
        note(&capture->notes, NOTE_EMPTY_SCOPE,
             "no process was in scope; check --comm and --cgroup against `ps -eo pid,comm,cgroup`");
    target_setup_end(&capture->setup);
    write_slice(capture, &capture->profile_sink, into);
    /* The profile has it all, and writing that takes memory too. */
    recorder_free(&capture->recorder);
    levels_free(&capture->levels);
    open_waits_free(&capture->open_waits);
    vitals_watch_free(&capture->vitals);
    thread_survey_free(&capture->survey);
    workers_finish(&capture->workers);
    if (capture->workers.unfinished == capture->probes.pool.unfinished &&
        !capture->probes.pool.attaching) {
        modules_free(&capture->modules);
        symbolizer_free(&capture->symbolizer);
        model_free(&capture->model);
    }
    malloc_trim(0);
}

void capture_survey_threads(struct capture *capture, struct profile *into)
{
    int64_t start = clock_now(), deadline = start + USUAL_SURVEY;
    for (int64_t now = start;; now = clock_now()) {
        bool is_done = thread_survey_look(&capture->survey, USUAL_SURVEY);
        deadline += clock_now() - now;
        if (is_done || clock_now() >= deadline || clock_now() >= start + LONGEST_SURVEY)
            break;
        for (int64_t until = clock_now() + SURVEY_STEP; clock_now() < until;)
            capture_step(capture, until, -1);
    }
    thread_survey_conclude(&capture->survey);
    capture_finish(capture, into);
}
