#include "capture/capture.h"

#include "base/clock.h"
#include "capture/self_check.h"
#include "kernel/reader.h"
#include "profile/merge.h"

#include <malloc.h>
#include <sys/resource.h>

#define SESSION_TIMEOUT (2 * SECOND)
#define COLLECT_INTERVAL (10 * SECOND)

enum {
    FEWEST_NAMES_TO_RENEW = 100 * 1000,
    FEWEST_FILES_TO_RENEW = 50,
    FEWEST_PATHS_TO_SWEEP = 1024,
};

struct capture {
    const struct capture_options *options;
    struct profile *profile;
    struct notes notes;
    struct modules modules;
    struct programs programs;
    struct reader reader;
    uint64_t task_events_known_lost;
    struct symbolizer symbolizer;
    struct targets targets;
    struct active_targets active;
    struct recorder recorder;
    int64_t last_cpu_check, last_collection;
    int64_t slice_start; /* of what the profile holds */
    struct losses noted_losses;
    uint64_t lost_waits, records_known_lost;
    size_t paths_kept; /* by the last sweep */
    size_t most_names; /* in the profile, before they are renewed; or 0 */
    size_t most_files; /* likewise: an open file keeps its room on the disk, even if deleted */
};

/* A wait or a pause whose end was lost would seem to go on. */
static void check_for_lost_records(struct capture *capture)
{
    const struct dotprof_bpf__bss *bss = capture->programs.bpf->bss;
    uint64_t lost = bss->counters[COUNTER_RING_FULL] + bss->counters[COUNTER_NO_SCRATCH];
    if (lost == capture->records_known_lost)
        return;
    capture->records_known_lost = lost;
    TARGETS_FOR_EACH (target, &capture->targets) {
        uint32_t own = bss->quotas[target->process.pid % QUOTA_COUNT].lost_records;
        if (own != target->records_known_lost)
            capture->lost_waits += runtime_events_forget(&target->events);
        target->records_known_lost = own;
    }
}

static void scan(struct capture *capture)
{
    targets_scan(&capture->targets);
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
    TARGETS_FOR_EACH (target, &capture->targets)
        is_whole &= address_space_mark_paths(&target->process.code, &marked) &&
                    address_space_mark_paths(&target->names.loaded.mappings, &marked);
    if (is_whole)
        intern_sweep(paths, &marked);
    capture->paths_kept = intern_count(paths);
    id_map_free(&marked);
}

static void run_pass(struct capture *capture)
{
    reader_handle_batch(&capture->reader);
    check_for_lost_records(capture);
    if (capture->targets.code_was_replaced) /* a new epoch has every stack named afresh */
        capture->programs.bpf->bss->epoch++;
    capture->targets.code_was_replaced = false;
    if (capture->reader.task_events.lost != capture->task_events_known_lost)
        scan(capture);
    capture->task_events_known_lost = capture->reader.task_events.lost;
    VECTOR_FOR_EACH (pid, &capture->targets.changed)
        active_targets_add(&capture->active, *pid);
    targets_prepare(&capture->targets);
    active_targets_run(&capture->active);
    targets_reap(&capture->targets);
    sweep_paths_if_due(capture);
}

static void collect_counts(struct capture *capture)
{
    capture->programs.bpf->bss->epoch++;
    programs_wait_for_running();
    reader_drain(&capture->reader);
    recorder_collect(&capture->recorder);
    capture->last_collection = clock_now();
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
    reader_wait(&capture->reader, deadline, wake_fd);
    follow_cpus(capture);
    run_pass(capture);
    if (clock_now() - capture->last_collection > COLLECT_INTERVAL ||
        capture->recorder.stacks.count > capture->options->stack_entries / 4)
        collect_counts(capture);
}

static void wait_for_sessions_to_open(struct capture *capture)
{
    int64_t deadline = clock_now() + SESSION_TIMEOUT;
    for (run_pass(capture); capture->active.has_pending && clock_now() < deadline;
         run_pass(capture))
        reader_wait(&capture->reader, deadline, -1);
}

static void close_sessions(struct capture *capture)
{
    int64_t deadline = clock_now() + SESSION_TIMEOUT;
    while (active_targets_stop_sessions(&capture->active) && clock_now() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = 2 * MILLISECOND}, NULL);
}

/* Each process and each mapped file takes a descriptor or two. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

struct capture *capture_start(const struct capture_options *options, struct profile *profile)
{
    struct capture *capture = calloc(1, sizeof(*capture));
    if (!capture) {
        say("out of memory");
        return NULL;
    }
    raise_descriptor_limit();
    capture->options = options;
    capture->profile = profile;
    capture->modules.notes = &capture->notes;
    capture->symbolizer.context = (struct symbol_context){.options = &options->symbols,
                                                          .modules = &capture->modules,
                                                          .notes = &capture->notes,
                                                          .frames.profile = profile,
                                                          .name_in_kernel = programs_name_in_kernel,
                                                          .kernel = &capture->programs};

    bool is_loaded = programs_load(&capture->programs, options);
    capture->reader = (struct reader){
        .bpf = capture->programs.bpf, .recorder = &capture->recorder, .active = &capture->active};
    if (!is_loaded || !reader_open(&capture->reader, &capture->modules.paths)) {
        capture_free(capture);
        return NULL;
    }
    targets_init(&capture->targets, options, capture->programs.bpf, &capture->symbolizer);
    capture->recorder.targets = &capture->targets;
    ledger_open(&capture->recorder.ledger, profile, options);
    prober_complete(&capture->targets.prober, &capture->modules, &capture->recorder.ledger);
    capture->active.targets = &capture->targets;
    scan(capture);
    wait_for_sessions_to_open(capture);

    capture->targets.recording_since = capture->slice_start = capture->last_collection =
        clock_now();
    profile->start_time = clock_read(CLOCK_REALTIME);
    capture->programs.bpf->bss->recording = true;
    return capture;
}

struct capture_progress capture_progress(const struct capture *capture)
{
    return (struct capture_progress){capture->targets.count_in_scope,
                                     intern_count(&capture->profile->samples)};
}

static void add_comment(struct profile *profile, struct span text)
{
    uint32_t id = profile_add_string(profile, text);
    if (!id || !VECTOR_PUSH(&profile->comments, id))
        say("%.*s", SPAN_ARGS(text));
}

struct losses capture_losses(const struct capture *capture)
{
    struct losses losses = {.counts = {[LOSS_TASK_EVENTS] = capture->reader.task_events.lost,
                                       [LOSS_MEMORY] = capture->recorder.ledger.dropped,
                                       [LOSS_WAITS] = capture->lost_waits}};
    for (int i = 0; i < COUNTER_COUNT; i++)
        losses.counts[i] = capture->programs.bpf->bss->counters[i];
    return losses;
}

int64_t capture_probe_cost(const struct capture *capture)
{
    return capture->targets.prober.spent;
}

/* Puts into the profile all that has happened until now. */
static void end_slice(struct capture *capture)
{
    int64_t now = clock_now();
    capture->profile->duration = now - capture->slice_start;
    capture->slice_start = now;
    TARGETS_FOR_EACH (target, &capture->targets)
        runtime_events_mark(&target->events);
    collect_counts(capture);
    check_for_lost_records(capture);
    TARGETS_FOR_EACH (target, &capture->targets)
        runtime_events_settle(&target->events, capture->targets.recording_since,
                              target->exited_at && target->exited_at < now ? target->exited_at
                                                                           : now);
    watched_note(&capture->targets.prober.watched, capture->options->events, &capture->notes);
    struct losses losses = capture_losses(capture);
    losses_note(&capture->noted_losses, &losses, &capture->notes);
    capture->noted_losses = losses;
}

static void move_notes_to_comments(struct capture *capture)
{
    notes_count_dropped(&capture->notes);
    for (uint32_t id = 1; id <= intern_count(&capture->notes.lines); id++)
        add_comment(capture->profile, intern_get(&capture->notes.lines, id));
    notes_free(&capture->notes);
}

/* Names outlive their code and their processes, so now and then all of them are dropped. */
static void renew_names_if_due(struct capture *capture)
{
    struct profile *profile = capture->profile;
    size_t count = (size_t)intern_count(&profile->strings) + intern_count(&profile->locations);
    size_t files = capture->modules.by_id.count;
    if (!capture->most_names) {
        capture->most_names = FEWEST_NAMES_TO_RENEW + 2 * count;
        capture->most_files = FEWEST_FILES_TO_RENEW + files + files / 4;
    }
    if (count <= capture->most_names && files <= capture->most_files)
        return;
    TARGETS_FOR_EACH (target, &capture->targets) {
        capture->lost_waits += runtime_events_forget(&target->events);
        GROUPS_FOR_EACH (group, &target->events)
            estimate_forget_samples(&group->estimate);
    }
    targets_renew_names(&capture->targets);
    int64_t start_time = profile->start_time;
    profile_free(profile);
    *profile = (struct profile){.start_time = start_time};
    ledger_open(&capture->recorder.ledger, profile, capture->options);
    capture->most_names = 0;
}

bool capture_take_slice(struct capture *capture, struct profile *into)
{
    struct profile *profile = capture->profile;
    capture->reader.holds_back_new_epoch = true;
    end_slice(capture);
    capture->reader.holds_back_new_epoch = false;
    targets_note_names(&capture->targets);
    symbolizer_resolve(&capture->symbolizer);
    self_check_run(&capture->recorder.ledger, &capture->notes);
    move_notes_to_comments(capture);
    bool is_whole = profile_merge(into, profile);

    intern_free(&profile->samples);
    profile->values.count = profile->comments.count = 0;
    profile->start_time += profile->duration;
    id_map_free(&capture->recorder.stacks);
    renew_names_if_due(capture);
    malloc_trim(0);
    return is_whole;
}

void capture_finish(struct capture *capture)
{
    capture->programs.bpf->bss->recording = false;
    end_slice(capture);
    close_sessions(capture);
    if (!capture->targets.count_in_scope)
        note(&capture->notes, NOTE_EMPTY_SCOPE,
             "no process was in scope; check --comm and --cgroup against `ps -eo pid,comm,cgroup`");
    targets_free(&capture->targets);
    symbolizer_resolve(&capture->symbolizer);
    self_check_run(&capture->recorder.ledger, &capture->notes);
    move_notes_to_comments(capture);
}

void capture_free(struct capture *capture)
{
    if (!capture)
        return;
    targets_free(&capture->targets);
    active_targets_free(&capture->active);
    recorder_free(&capture->recorder);
    symbolizer_free(&capture->symbolizer);
    reader_close(&capture->reader);
    programs_close(&capture->programs);
    planning_free(&capture->targets.prober.planning);
    probes_wait_for_removals();
    modules_free(&capture->modules);
    notes_free(&capture->notes);
    free(capture);
}
