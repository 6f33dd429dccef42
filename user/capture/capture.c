#include "capture/capture.h"

#include "base/clock.h"
#include "capture/intake.h"
#include "capture/self_check.h"
#include "profile/merge.h"

#include <malloc.h>
#include <sys/resource.h>

#define SESSION_PATIENCE (2 * SECOND)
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
    struct intake intake;
    uint64_t changes_known_lost;
    struct symbolizer symbolizer;
    struct targets targets;
    struct tending tending;
    struct recorder recorder;
    int64_t last_cpu_check, last_collection;
    int64_t piece_start; /* of what the profile holds */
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
        uint32_t own = bss->shares[target->process.pid % SHARE_COUNT].lost_records;
        if (own != target->records_known_lost)
            capture->lost_waits += runtime_events_forget(&target->events);
        target->records_known_lost = own;
    }
}

static void scan(struct capture *capture)
{
    targets_scan(&capture->targets);
    tending_add_all(&capture->tending);
}

/* Any process can map code from ever new paths. */
static void sweep_paths_if_due(struct capture *capture)
{
    struct intern *paths = &capture->modules.paths;
    if (intern_count(paths) < FEWEST_PATHS_TO_SWEEP + 2 * capture->paths_kept)
        return;
    struct id_map marked = {0};
    bool is_whole = true;
    VECTOR_FOR_EACH (change, &capture->intake.sideband.changes)
        is_whole &= id_map_put(&marked, (uintptr_t)change->mapping.path, true);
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
    intake_handle_batch(&capture->intake);
    check_for_lost_records(capture);
    if (capture->targets.code_was_replaced) /* a new epoch has every stack named afresh */
        capture->programs.bpf->bss->epoch++;
    capture->targets.code_was_replaced = false;
    if (capture->intake.sideband.lost != capture->changes_known_lost)
        scan(capture);
    capture->changes_known_lost = capture->intake.sideband.lost;
    VECTOR_FOR_EACH (pid, &capture->targets.changed)
        tending_add(&capture->tending, *pid);
    targets_prepare(&capture->targets);
    tending_run(&capture->tending);
    targets_reap(&capture->targets);
    sweep_paths_if_due(capture);
}

static void collect_counts(struct capture *capture)
{
    capture->programs.bpf->bss->epoch++;
    programs_wait_for_running();
    intake_drain(&capture->intake);
    recorder_collect(&capture->recorder);
    capture->last_collection = clock_now();
}

static void follow_cpus(struct capture *capture)
{
    struct sideband *sideband = &capture->intake.sideband;
    if (clock_now() - capture->last_cpu_check < SECOND)
        return;
    capture->last_cpu_check = clock_now();
    if (perf_events_cover_all(&sideband->events))
        return;
    bool is_covered = sideband_reopen(sideband) &&
                      (!captures(capture->options, EVENT_CPU) ||
                       programs_restart_timers(&capture->programs, capture->options->frequency));
    note(&capture->notes, NOTE_CPU_ONLINE, "a CPU came online, and %s",
         is_covered ? "up to two seconds of its samples are missing"
                    : "samples are missing since then; start dotprof again");
    scan(capture);
}

void capture_step(struct capture *capture, int64_t deadline, int wake_fd)
{
    intake_wait(&capture->intake, deadline, wake_fd);
    follow_cpus(capture);
    run_pass(capture);
    if (clock_now() - capture->last_collection > COLLECT_INTERVAL ||
        capture->recorder.stacks.count > capture->options->stack_entries / 4)
        collect_counts(capture);
}

static void wait_for_sessions_to_open(struct capture *capture)
{
    int64_t deadline = clock_now() + SESSION_PATIENCE;
    for (run_pass(capture); capture->tending.has_pending && clock_now() < deadline;
         run_pass(capture))
        intake_wait(&capture->intake, deadline, -1);
}

static void close_sessions(struct capture *capture)
{
    int64_t deadline = clock_now() + SESSION_PATIENCE;
    while (tending_stop_sessions(&capture->tending) && clock_now() < deadline)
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
    capture->intake = (struct intake){
        .bpf = capture->programs.bpf, .recorder = &capture->recorder, .tending = &capture->tending};
    if (!is_loaded || !intake_open(&capture->intake, &capture->modules.paths)) {
        capture_free(capture);
        return NULL;
    }
    targets_init(&capture->targets, options, capture->programs.bpf, &capture->symbolizer);
    capture->recorder.targets = &capture->targets;
    ledger_open(&capture->recorder.ledger, profile, options);
    prober_complete(&capture->targets.prober, &capture->modules, &capture->recorder.ledger);
    capture->tending.targets = &capture->targets;
    scan(capture);
    wait_for_sessions_to_open(capture);

    capture->targets.recording_since = capture->piece_start = capture->last_collection =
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
    struct losses losses = {.counts = {[LOSS_CHANGES] = capture->intake.sideband.lost,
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
static void end_piece(struct capture *capture)
{
    int64_t now = clock_now();
    capture->profile->duration = now - capture->piece_start;
    capture->piece_start = now;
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
        FEEDS_FOR_EACH (feed, &target->events)
            estimate_forget_samples(&feed->estimate);
    }
    targets_renew_names(&capture->targets);
    int64_t start_time = profile->start_time;
    profile_free(profile);
    *profile = (struct profile){.start_time = start_time};
    ledger_open(&capture->recorder.ledger, profile, capture->options);
    capture->most_names = 0;
}

bool capture_cut(struct capture *capture, struct profile *into)
{
    struct profile *profile = capture->profile;
    capture->intake.holds_back_new_epoch = true;
    end_piece(capture);
    capture->intake.holds_back_new_epoch = false;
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
    end_piece(capture);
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
    tending_free(&capture->tending);
    recorder_free(&capture->recorder);
    symbolizer_free(&capture->symbolizer);
    intake_close(&capture->intake);
    programs_close(&capture->programs);
    planning_free(&capture->targets.prober.planning);
    probes_wait_for_removals();
    modules_free(&capture->modules);
    notes_free(&capture->notes);
    free(capture);
}
