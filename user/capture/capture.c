#include "capture/parts.h"

#include "base/clock.h"
#include "capture/retries.h"
#include "runtimes/runtimes.h"

#include <errno.h>
#include <sys/resource.h>

#define LONGEST_START (20 * SECOND)
#define SESSION_START_WAIT (2 * SECOND)
#define REMOTE_START_WAIT SECOND
#define COLLECT_INTERVAL (10 * SECOND)
#define SHORTEST_COLLECT_INTERVAL (200 * MILLISECOND)
#define LONGEST_WAIT (100 * MILLISECOND)
#define IDLE_WAIT (5 * SECOND)
#define START_UP_POLL (5 * MILLISECOND)

enum {
    FEWEST_PATHS_TO_SWEEP = 1024,
    PASSES_PER_NAP = 20,
};

static void observe(struct sink *sink, const struct model *model,
                    const struct observation *observation)
{
    struct capture *capture = (struct capture *)sink;
    struct sink *taker =
        capture->options->surveys_threads ? &capture->survey.sink : &capture->profile_sink.sink;
    taker->add(taker, model, observation);
    if (capture->live.sink && observation->flags & OBSERVED_SINGLE)
        live_queue_add(&capture->live, observation);
}

static void on_task_event(void *context, const struct task_event *event)
{
    targets_apply(&((struct capture *)context)->setup.targets, event, clock_now());
}

static void on_record(void *context, const struct sample_record *record, struct span words)
{
    struct capture *capture = context;
    recorder_add(&capture->recorder, record, words);
    active_targets_add(&capture->active, (int)record->key.pid);
}

/* Returns whether more records are waiting. */
static bool handle_batch(struct capture *capture)
{
    struct reader *reader = &capture->reader;
    bool has_more = reader_read(reader);
    if (reader->batch.records.size || reader->task_events.pending.count)
        capture->last_news = clock_now();
    active_targets_follow_logs(&capture->active); /* which by now have all code that was sampled */
    batch_deliver(&reader->batch, &reader->task_events,
                  (struct batch_handler){on_task_event, on_record, capture});
    return has_more;
}

/* No CPU has been seen at work for a while, and no process has come or gone. */
static bool is_idle(const struct capture *capture)
{
    return capture->options->is_low_rate && captures(capture->options, EVENT_CPU) &&
           !capture->active.pids.count && !capture->setup.postponed.count &&
           clock_now() - capture->last_news > SECOND;
}

static void wait_for_work(struct capture *capture, int64_t deadline, int wake_fd)
{
    const struct active_targets *active = &capture->active;
    /* Nothing happens unreported in an idle capture, so it sleeps for longer. */
    int64_t idle = 40 * capture->options->poll_interval;
    int64_t longest = active->awaits_start_up                     ? START_UP_POLL
                      : active->pids.count || idle < LONGEST_WAIT ? LONGEST_WAIT
                                                                  : idle;
    if (is_idle(capture))
        longest = IDLE_WAIT;
    int64_t nap = PASSES_PER_NAP * capture->options->poll_interval;
    nap = nap > LONGEST_WAIT ? nap : LONGEST_WAIT;
    reader_wait(&capture->reader, (struct reader_wait){deadline,
                                                       longest,
                                                       nap < longest ? nap : longest,
                                                       {wake_fd, capture->workers.wake},
                                                       active->sessions.items,
                                                       active->sessions.count});
}

/* A wait or a pause whose end was lost would seem to go on. */
static void check_for_lost_records(struct capture *capture)
{
    const struct programs *programs = &capture->programs;
    uint64_t lost = programs_counter(programs, COUNTER_RING_FULL) +
                    programs_counter(programs, COUNTER_NO_SCRATCH);
    if (lost == capture->records_known_lost)
        return;
    capture->records_known_lost = lost;
    TARGETS_FOR_EACH (target, &capture->setup.targets) {
        uint32_t own = programs_lost_records(programs, target->process.pid);
        if (own != target->records_known_lost)
            capture->lost_waits +=
                event_states_forget(&target->events, PROBED_EVENTS, &capture->model);
        target->records_known_lost = own;
    }
}

static void scan(struct capture *capture)
{
    target_setup_scan(&capture->setup);
    active_targets_add_all(&capture->active);
}

/* Any process can map code from ever new paths. */
static void sweep_paths_if_due(struct capture *capture)
{
    struct intern *paths = &capture->modules.paths;
    if (intern_count(paths) < FEWEST_PATHS_TO_SWEEP + 2 * capture->paths_kept)
        return;
    struct id_map marked = {0};
    bool is_whole = true;
    VECTOR_FOR_EACH (event, &capture->reader.task_events.pending)
        is_whole &= id_map_put(&marked, (uintptr_t)event->mapping.path, true);
    TARGETS_FOR_EACH (target, &capture->setup.targets)
        is_whole &= address_space_mark_paths(&target->process.code, &marked) &&
                    address_space_mark_paths(&target->names.loaded.mappings, &marked);
    if (is_whole)
        intern_sweep(paths, &marked);
    capture->paths_kept = intern_count(paths);
    id_map_free(&marked);
}

static void run_pass(struct capture *capture)
{
    struct targets *targets = &capture->setup.targets;
    bool has_new_cgroup = followed_cgroups_check(&capture->cgroups);
    workers_finish(&capture->workers);
    symbolizer_retry_if_due(&capture->symbolizer);
    handle_batch(capture);
    check_for_lost_records(capture);
    if (has_new_cgroup || capture->reader.task_events.lost != capture->task_events_known_lost)
        scan(capture);
    retries_resume(&capture->setup);
    capture->task_events_known_lost = capture->reader.task_events.lost;
    VECTOR_FOR_EACH (pid, &targets->changed)
        active_targets_add(&capture->active, *pid);
    target_setup_prepare(&capture->setup);
    active_targets_run(&capture->active);
    live_queue_advance(&capture->live);
    targets_reap(targets, clock_now());
    sweep_paths_if_due(capture);
}

void capture_collect(struct capture *capture, bool is_last)
{
    programs_begin_epoch(&capture->programs);
    int64_t now = clock_now();
    /* A sample that is late and not counted only goes into the next slice. */
    if (is_last || programs_have_counts(&capture->programs))
        programs_wait_for_running();
    for (uint32_t left = reader_most_batches(&capture->reader); left > 0 && handle_batch(capture);)
        left--;
    recorder_collect(&capture->recorder, now);
    check_for_lost_records(capture);
}

static void follow_cpus(struct capture *capture)
{
    struct task_events *task_events = &capture->reader.task_events;
    int64_t unchecked_for = clock_now() - capture->last_cpu_check;
    if (unchecked_for < SECOND)
        return;
    capture->last_cpu_check = clock_now();
    if (perf_events_cover_all(&task_events->events))
        return;
    bool is_covered = reader_reopen_task_events(&capture->reader) &&
                      programs_restart_samplers(&capture->programs, capture->options->events,
                                                capture->options->frequency);
    note(&capture->notes, NOTE_CPU_ONLINE, "a CPU came online, and %s",
         !is_covered                  ? "samples are missing since then; start dotprof again"
         : unchecked_for < 2 * SECOND ? "up to two seconds of its samples are missing"
                                      : "a few seconds of its samples may be missing");
    scan(capture);
}

void capture_step(struct capture *capture, int64_t deadline, int wake_fd)
{
    int64_t vitals_due = vitals_watch_poll(&capture->vitals);
    const int64_t due[] = {open_waits_look(&capture->open_waits),
                           is_idle(capture) && !capture->vitals.has_work ? INT64_MAX : vitals_due,
                           levels_poll(&capture->levels)};
    for (size_t i = 0; i < COUNT_OF(due); i++)
        deadline = due[i] < deadline ? due[i] : deadline;
    wait_for_work(capture, await_sampler_due(&capture->awaits, deadline), wake_fd);
    follow_cpus(capture);
    run_pass(capture);
    await_sampler_run(&capture->awaits);
    bool is_filling = programs_counts_are_filling(&capture->programs);
    if (clock_now() - capture->recorder.collected_at >
        (is_filling ? SHORTEST_COLLECT_INTERVAL : COLLECT_INTERVAL)) {
        capture_collect(capture, false);
        symbolizer_resolve(&capture->symbolizer);
    }
}

/* Its own work may take long on a busy machine. Processes and mounts get only a moment. */
static void wait_until_ready(struct capture *capture, int stop_fd)
{
    int64_t start = clock_now();
    for (int64_t analysed_at = start;;) {
        bool is_analysing = capture->modules.analyses_running;
        run_pass(capture);
        analysed_at = is_analysing ? clock_now() : analysed_at;
        bool is_working = capture->modules.analyses_running || capture->probes.pool.attaching ||
                          capture->setup.unwind_loader.building;
        int64_t deadline = is_working                         ? start + LONGEST_START
                           : capture->active.has_pending      ? analysed_at + SESSION_START_WAIT
                           : capture->modules.fetches_running ? start + REMOTE_START_WAIT
                                                              : 0;
        if (clock_now() >= deadline || clock_now() >= start + LONGEST_START ||
            poll(&(struct pollfd){stop_fd, POLLIN, 0}, 1, 0) > 0)
            return;
        wait_for_work(capture, deadline, stop_fd);
    }
}

/* Each process and each mapped file takes a descriptor or two. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

struct capture *capture_start(const struct capture_options *options, int stop_fd)
{
    struct capture *capture = calloc(1, sizeof(*capture));
    if (!capture) {
        say("out of memory");
        return NULL;
    }
    raise_descriptor_limit();
    capture->sink.add = observe;
    capture->options = options;
    modules_init(&capture->modules, &capture->notes, runtimes_classify, &capture->workers);
    struct programs *programs = &capture->programs;
    if (!(workers_open(&capture->workers) || fail("cannot open an eventfd: %s", strerror(errno))) ||
        !programs_load(programs, capture_program_options(options)) ||
        !reader_open(&capture->reader, programs, &capture->modules.paths, options->poll_interval) ||
        !(symbolizer_init(&capture->symbolizer, &options->symbols, &capture->modules,
                          &capture->model, programs) ||
          fail("out of memory"))) {
        capture_free(capture);
        return NULL;
    }
    struct symbol_context *symbols = &capture->symbolizer.context;
    symbols->async_programs = reads_async(options) ? programs : NULL;
    symbols->has_logical_stacks = !options->has_physical_stacks;
    symbols->reads_trace_ids = options->reads_trace_ids;
    int64_t cpu_period = SECOND / options->frequency;
    struct probe_options probing = {options->events, options->is_passive, options->prefers_sampled,
                                    options->overhead_limit};
    profile_sink_init(&capture->profile_sink, &capture->model, options->events, cpu_period);
    live_queue_init(&capture->live, options->live_sink, &capture->symbolizer);
    followed_cgroups_init(&capture->cgroups, &options->scope, programs);
    probe_manager_init(&capture->probes, probing, programs, &capture->modules, &capture->model,
                       &capture->sink);
    target_setup_init(&capture->setup, &options->scope, programs, &capture->symbolizer,
                      &capture->probes);
    active_targets_init(&capture->active, &capture->setup.targets, &capture->probes);
    recorder_init(&capture->recorder, &capture->setup, &capture->levels, cpu_period,
                  capture_time_step(options));
    thread_survey_init(&capture->survey, &capture->setup);
    scan(capture);
    target_setup_expect_command(&capture->setup);
    if (captures(options, EVENT_OFFCPU) && !options->surveys_threads)
        open_waits_start(&capture->open_waits, &capture->setup);
    wait_until_ready(capture, stop_fd);
    vitals_watch_start(&capture->vitals, &capture->setup, options->poll_interval);
    if (options->events & LEVEL_EVENTS)
        levels_start(&capture->levels, &capture->setup);
    if (captures(options, EVENT_AWAITS))
        await_sampler_start(&capture->awaits, &capture->setup, options->overhead_limit);

    capture->setup.recording_since = capture->slice_end = capture->recorder.collected_at =
        clock_now();
    capture->wall_offset = clock_read(CLOCK_REALTIME) - capture->slice_end;
    capture->profile_sink.bins = capture_empty_bins(capture);
    programs_start_recording(programs, capture->slice_end);
    return capture;
}

struct capture_progress capture_progress(const struct capture *capture)
{
    return (struct capture_progress){capture->setup.count_in_scope,
                                     capture->profile_sink.totals.rows.count};
}

struct losses capture_losses(const struct capture *capture)
{
    struct losses losses = {
        .counts = {[LOSS_TASK_EVENTS] = capture->reader.task_events.lost,
                   [LOSS_MEMORY] = capture->model.dropped + capture->reader.batch.dropped,
                   [LOSS_WAITS] = capture->lost_waits}};
    for (int i = 0; i < COUNTER_COUNT; i++)
        losses.counts[i] = programs_counter(&capture->programs, i);
    return losses;
}

int64_t capture_probe_cost(const struct capture *capture)
{
    return capture->probes.spent;
}

int64_t capture_await_cost(const struct capture *capture)
{
    return capture->awaits.spent;
}

void capture_free(struct capture *capture)
{
    static struct capture *volatile abandoned; /* which stuck workers still use */
    if (!capture)
        return;
    capture->probes.pool.is_closing = true;
    target_setup_end(&capture->setup);
    active_targets_free(&capture->active);
    await_sampler_free(&capture->awaits);
    recorder_free(&capture->recorder);
    levels_free(&capture->levels);
    open_waits_free(&capture->open_waits);
    vitals_watch_free(&capture->vitals);
    thread_survey_free(&capture->survey);
    profile_sink_free(&capture->profile_sink);
    reader_close(&capture->reader);
    probe_pool_wait(&capture->probes.pool);
    programs_close(&capture->programs);
    if (capture->workers.unfinished) {
        abandoned = capture;
        (void)abandoned;
        return;
    }
    target_setup_free(&capture->setup);
    workers_close(&capture->workers);
    modules_free(&capture->modules);
    symbolizer_free(&capture->symbolizer);
    model_free(&capture->model);
    notes_free(&capture->notes);
    free(capture);
}
