#include "capture/capture.h"

#include "base/clock.h"
#include "capture/active_targets.h"
#include "capture/recorder.h"
#include "capture/self_check.h"
#include "kernel/reader.h"
#include "profile/profile_sink.h"
#include "runtimes/runtimes.h"

#include <malloc.h>
#include <sys/resource.h>

#define SESSION_TIMEOUT (2 * SECOND)
#define COLLECT_INTERVAL (10 * SECOND)
#define LONGEST_WAIT (100 * MILLISECOND)
#define START_UP_POLL (5 * MILLISECOND)

enum {
    FEWEST_PATHS_TO_SWEEP = 1024,
};

struct capture {
    struct sink sink; /* passes observations on to profile_sink and the live sink */
    const struct capture_options *options;
    struct notes notes;
    struct model model;
    struct profile_sink profile_sink;
    struct modules modules;
    struct programs programs;
    struct reader reader;
    struct symbolizer symbolizer;
    struct probe_manager probes;
    struct target_setup setup;
    struct active_targets active;
    struct recorder recorder;
    int64_t last_cpu_check;
    int64_t slice_start, slice_end; /* on the monotonic clock */
    int64_t wall_offset;            /* from that clock, as it was at the start */
    struct losses noted_losses;
    uint64_t lost_waits, records_known_lost, task_events_known_lost;
    size_t paths_kept; /* by the last sweep */
};

static void observe(struct sink *sink, const struct model *model,
                    const struct observation *observation)
{
    struct capture *capture = (struct capture *)sink;
    struct sink *live = capture->options->live_sink, *profile = &capture->profile_sink.sink;
    profile->add(profile, model, observation);
    if (live && observation->flags & OBSERVED_SINGLE) {
        symbolizer_resolve(&capture->symbolizer);
        live->add(live, model, observation);
    }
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
    active_targets_follow_logs(&capture->active); /* which by now have all code that was sampled */
    batch_deliver(&reader->batch, &reader->task_events,
                  (struct batch_handler){on_task_event, on_record, capture});
    return has_more;
}

static void wait_for_work(struct capture *capture, int64_t deadline, int wake_fd)
{
    const struct active_targets *active = &capture->active;
    /* Nothing happens unreported in an idle capture, so it sleeps for longer. */
    int64_t idle = 40 * capture->options->poll_interval;
    int64_t longest = active->awaits_start_up                     ? START_UP_POLL
                      : active->pids.count || idle < LONGEST_WAIT ? LONGEST_WAIT
                                                                  : idle;
    reader_wait(&capture->reader,
                (struct reader_wait){deadline, longest, wake_fd, active->sessions.items,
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
                event_states_forget(&target->events, ALL_EVENTS, &capture->model);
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
    handle_batch(capture);
    check_for_lost_records(capture);
    if (targets->code_was_replaced) /* a new epoch has every stack named afresh */
        programs_begin_epoch(&capture->programs);
    targets->code_was_replaced = false;
    if (capture->reader.task_events.lost != capture->task_events_known_lost)
        scan(capture);
    capture->task_events_known_lost = capture->reader.task_events.lost;
    VECTOR_FOR_EACH (pid, &targets->changed)
        active_targets_add(&capture->active, *pid);
    target_setup_prepare(&capture->setup);
    active_targets_run(&capture->active);
    targets_reap(targets, clock_now());
    sweep_paths_if_due(capture);
}

static void collect_counts(struct capture *capture)
{
    programs_begin_epoch(&capture->programs);
    int64_t now = clock_now();
    programs_wait_for_running();
    for (uint32_t left = reader_most_batches(&capture->reader); left > 0 && handle_batch(capture);)
        left--;
    recorder_collect(&capture->recorder, now);
}

static void follow_cpus(struct capture *capture)
{
    struct task_events *task_events = &capture->reader.task_events;
    if (clock_now() - capture->last_cpu_check < SECOND)
        return;
    capture->last_cpu_check = clock_now();
    if (perf_events_cover_all(&task_events->events))
        return;
    bool is_covered = task_events_reopen(task_events) &&
                      (!captures(capture->options, EVENT_CPU) ||
                       programs_restart_timers(&capture->programs, capture->options->frequency));
    note(&capture->notes, NOTE_CPU_ONLINE, "a CPU came online, and %s",
         is_covered ? "up to two seconds of its samples are missing"
                    : "samples are missing since then; start dotprof again");
    scan(capture);
}

void capture_step(struct capture *capture, int64_t deadline, int wake_fd)
{
    wait_for_work(capture, deadline, wake_fd);
    follow_cpus(capture);
    run_pass(capture);
    if (clock_now() - capture->recorder.collected_at > COLLECT_INTERVAL ||
        capture->recorder.counted.count > capture->options->stack_entries / 4)
        collect_counts(capture);
}

static void wait_for_sessions_to_open(struct capture *capture)
{
    int64_t deadline = clock_now() + SESSION_TIMEOUT;
    for (run_pass(capture); capture->active.has_pending && clock_now() < deadline;
         run_pass(capture))
        wait_for_work(capture, deadline, -1);
}

static void close_sessions(struct capture *capture)
{
    for (int64_t deadline = clock_now() + SESSION_TIMEOUT;;) {
        bool is_live = false;
        TARGETS_FOR_EACH (target, &capture->setup.targets)
            is_live |= probe_set_stop_sessions(target->probes);
        if (!is_live || clock_now() >= deadline)
            return;
        nanosleep(&(struct timespec){.tv_nsec = 2 * MILLISECOND}, NULL);
    }
}

/* Each process and each mapped file takes a descriptor or two. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

struct capture *capture_start(const struct capture_options *options)
{
    struct capture *capture = calloc(1, sizeof(*capture));
    if (!capture) {
        say("out of memory");
        return NULL;
    }
    raise_descriptor_limit();
    capture->sink.add = observe;
    capture->options = options;
    modules_init(&capture->modules, &capture->notes, runtimes_classify);
    struct programs *programs = &capture->programs;
    if (!programs_load(programs, capture_program_options(options)) ||
        !reader_open(&capture->reader, programs, &capture->modules.paths, options->poll_interval)) {
        capture_free(capture);
        return NULL;
    }
    int64_t cpu_period = SECOND / options->frequency;
    struct probe_options probing = {options->events, options->is_passive, options->prefers_sampled,
                                    options->overhead_limit};
    profile_sink_init(&capture->profile_sink, &capture->model, options->events, cpu_period);
    symbolizer_init(&capture->symbolizer, &options->symbols, &capture->modules, &capture->model,
                    programs);
    probe_manager_init(&capture->probes, probing, programs, &capture->modules, &capture->model,
                       &capture->sink);
    target_setup_init(&capture->setup, &options->scope, programs, &capture->symbolizer,
                      &capture->probes);
    active_targets_init(&capture->active, &capture->setup.targets, &capture->probes);
    recorder_init(&capture->recorder, &capture->setup, cpu_period);
    scan(capture);
    wait_for_sessions_to_open(capture);

    capture->setup.recording_since = capture->slice_end = capture->recorder.collected_at =
        clock_now();
    capture->wall_offset = clock_read(CLOCK_REALTIME) - capture->slice_end;
    programs_set_recording(programs, true);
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

static void note_losses(struct capture *capture)
{
    struct losses losses = capture_losses(capture);
    losses_note(&capture->noted_losses, &losses, &capture->notes);
    capture->noted_losses = losses;
}

/* Gives the sinks all that has happened until now. */
static void end_slice(struct capture *capture)
{
    capture->slice_start = capture->slice_end;
    capture->slice_end = clock_now();
    TARGETS_FOR_EACH (target, &capture->setup.targets)
        probe_set_mark(target->probes);
    collect_counts(capture);
    check_for_lost_records(capture);
    TARGETS_FOR_EACH (target, &capture->setup.targets)
        target_settle(target, &capture->probes, capture->setup.recording_since, capture->slice_end);
    traced_events_note(&capture->probes.traced, capture->options->events, &capture->notes);
    note_losses(capture);
}

static void add_comment(struct profile *profile, struct span text)
{
    uint32_t id = profile_add_string(profile, text);
    if (!id || !VECTOR_PUSH(&profile->comments, id))
        say("%.*s", SPAN_ARGS(text));
}

static void write_slice(struct capture *capture, struct profile *into)
{
    symbolizer_resolve(&capture->symbolizer);
    profile_sink_flush(&capture->profile_sink, into);
    into->start_time = capture->slice_start + capture->wall_offset;
    into->duration = capture->slice_end - capture->slice_start;
    note_losses(capture);
    self_check_run(into, &capture->notes);
    notes_count_dropped(&capture->notes);
    for (uint32_t id = 1; id <= intern_count(&capture->notes.lines); id++)
        add_comment(into, intern_get(&capture->notes.lines, id));
    notes_free(&capture->notes);
}

void capture_take_slice(struct capture *capture, struct profile *into)
{
    /* Records that come after the slice's end belong to the next. */
    capture->reader.batch.holds_back = true;
    end_slice(capture);
    capture->reader.batch.holds_back = false;
    target_setup_note(&capture->setup);
    write_slice(capture, into);

    target_setup_sweep_files(&capture->setup);
    images_sweep(&capture->symbolizer.images, capture->slice_end);
    model_sweep(&capture->model);
    malloc_trim(0);
}

void capture_finish(struct capture *capture, struct profile *into)
{
    programs_set_recording(&capture->programs, false);
    end_slice(capture);
    close_sessions(capture);
    if (!capture->setup.count_in_scope)
        note(&capture->notes, NOTE_EMPTY_SCOPE,
             "no process was in scope; check --comm and --cgroup against `ps -eo pid,comm,cgroup`");
    target_setup_free(&capture->setup);
    write_slice(capture, into);
    /* The profile has it all, and writing that takes memory too. */
    recorder_free(&capture->recorder);
    modules_free(&capture->modules);
    symbolizer_free(&capture->symbolizer);
    model_free(&capture->model);
    malloc_trim(0);
}

void capture_free(struct capture *capture)
{
    if (!capture)
        return;
    target_setup_free(&capture->setup);
    active_targets_free(&capture->active);
    recorder_free(&capture->recorder);
    profile_sink_free(&capture->profile_sink);
    reader_close(&capture->reader);
    programs_close(&capture->programs);
    probes_wait_for_removals();
    modules_free(&capture->modules);
    symbolizer_free(&capture->symbolizer);
    model_free(&capture->model);
    notes_free(&capture->notes);
    free(capture);
}
