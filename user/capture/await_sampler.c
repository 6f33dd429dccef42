#include "capture/await_sampler.h"

#include "base/allowance.h"
#include "base/clock.h"
#include "base/draw.h"
#include "capture/pending_chains.h"
#include "capture/trace_labels.h"

#define SHORTEST_INTERVAL (50 * MILLISECOND) /* on average */
#define LONGEST_READING (20 * MILLISECOND)
#define LONGEST_SMALL_READING (80 * MILLISECOND) /* a huge heap takes long just to list */
#define LONGEST_PREEMPTED (200 * MILLISECOND)
#define RETRY (MILLISECOND / 4)  /* at first */
#define TRIES (30 * MILLISECOND) /* of CPU time, which one reading may take before it pays */
#define LISTING_INTERVAL (100 * MILLISECOND)
#define LONGEST_DELAY (2 * SECOND) /* of a reading, which still stands for the time before it */
#define START_UP SECOND            /* for so long, a runtime may be unreadable */
#define FIRST_DELAY                                                                                \
    (250 * MILLISECOND) /* many processes end before, and need their probes first                  \
                         */
#define FIRST_READING SECOND
#define ALL_FIRST_READINGS (2 * SECOND)
#define LAST_READINGS (200 * MILLISECOND)
#define BURST (20 * MILLISECOND) /* of CPU time, which may be spent ahead */
#define LARGEST_SHARE 0.25
#define SHARE_OF_ALL 0.1
#define USUAL_SHARE 0.02 /* for an effort of 1 */
#define LEAST_EFFORT 0.125
#define MOST_EFFORT 4
#define COST_MEMORY 16 /* readings */
#define NOTABLE_SHARE 0.05

struct sampled_process {
    int pid;
    uint64_t program; /* its runtime_stack */
    char name[PROCESS_NAME_SIZE];
    int64_t due_at, paid_off_at, tried_since;
    int64_t covered_until, interval; /* the latter as it was planned from then */
    int64_t cost, unfinished_cost;   /* of a usual reading with its tries, and of those so far */
    int64_t unpaid;                  /* of the tries that came at once */
    double effort;
    int64_t readings;       /* up to COST_MEMORY */
    unsigned interruptions; /* in a row */
    const char *problem;
    int64_t problem_since;
    /* Since the last notes. */
    int64_t covered, missed, thin;
    bool has_unnamed;
};

#define note_of(sampler, code, process, format, ...)                                               \
    note_for((sampler)->setup->notes, code, (process)->pid, "%s (pid %d): " format,                \
             (process)->name, (process)->pid, ##__VA_ARGS__)

void await_sampler_free(struct await_sampler *sampler)
{
    VECTOR_FREE(&sampler->processes);
}

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static double clamp(double value, double least, double most)
{
    return value < least ? least : value > most ? most : value;
}

static double full_effort(const struct await_sampler *sampler)
{
    return clamp(sampler->share / USUAL_SHARE, 1, MOST_EFFORT);
}

static bool is_sampled(const struct target *target)
{
    return target && target->in_scope && target->runtime && target->runtime_stack &&
           !target->exited_at;
}

/* NULL once its program has ended. */
static struct target *target_of(const struct await_sampler *sampler,
                                const struct sampled_process *process)
{
    struct target *target = targets_find(&sampler->setup->targets, process->pid);
    return is_sampled(target) && target->runtime_stack == process->program ? target : NULL;
}

static void note_process(struct await_sampler *sampler, struct sampled_process *process)
{
    int64_t all = process->covered + process->missed;
    if (process->problem)
        note_of(sampler, NOTE_AWAITS_MISSING, process, "its awaits were not read: %s",
                process->problem);
    else if (process->missed)
        note_of(sampler, NOTE_AWAITS_MISSING, process,
                "its awaits were not read for %.1f of %.1f s: its GCs left no time, or dotprof "
                "was too slow; raise --max-overhead",
                (double)process->missed / SECOND, (double)all / SECOND);
    if ((double)process->thin > NOTABLE_SHARE * (double)all)
        note_of(sampler, NOTE_AWAITS_PARTIAL, process,
                "its awaited time may be too low: its heap or its chains are too many to follow; "
                "a higher --max-overhead reads more of them");
    if (process->has_unnamed)
        note_of(
            sampler, NOTE_AWAITS_PARTIAL, process,
            "some chains of awaits are cut short or missing: a method's name could not be read");
    process->covered = process->missed = process->thin = 0;
    process->has_unnamed = false;
}

static void list_processes(struct await_sampler *sampler)
{
    struct id_map listed = {0};
    size_t count = 0;
    int64_t now = sampler->listed_at = clock_now();
    bool has_memory = true;
    VECTOR_FOR_EACH (process, &sampler->processes) {
        if (target_of(sampler, process)) {
            has_memory &= id_map_put(&listed, (uint64_t)process->pid, true);
            sampler->processes.items[count++] = *process;
        } else {
            note_process(sampler, process);
        }
    }
    sampler->processes.count = count;
    TARGETS_FOR_EACH (target, &sampler->setup->targets) {
        if (!has_memory || !is_sampled(target) ||
            id_map_get(&listed, (uint64_t)target->process.pid))
            continue;
        struct sampled_process process = {
            .pid = target->process.pid,
            .program = target->runtime_stack,
            .due_at = now + (sampler->setup->recording_since ? FIRST_DELAY : 0),
            .covered_until = now,
            .effort = full_effort(sampler),
            .problem = pending_chains_problem(&target->names)};
        const char *name = process_name(&target->process);
        memcpy(process.name, name, strnlen(name, sizeof(process.name) - 1));
        has_memory = VECTOR_PUSH(&sampler->processes, process);
    }
    sampler->setup->probes->model->dropped += !has_memory;
    id_map_free(&listed);
}

void await_sampler_start(struct await_sampler *sampler, struct target_setup *setup, double share)
{
    *sampler =
        (struct await_sampler){setup, .share = share < LARGEST_SHARE ? share : LARGEST_SHARE};
    list_processes(sampler);
    int64_t end = clock_now() + ALL_FIRST_READINGS;
    VECTOR_FOR_EACH (process, &sampler->processes) {
        struct pending_chains chains;
        int64_t deadline = clock_now() + FIRST_READING;
        if (clock_now() >= end)
            break;
        pending_chains_read_all(setup->symbolizer, &target_of(sampler, process)->names,
                                deadline < end ? deadline : end, &chains);
        VECTOR_FREE(&chains.groups);
    }
}

static void emit(struct await_sampler *sampler, struct target *target,
                 const struct pending_chains *chains, int64_t since, int64_t duration)
{
    struct event_context context = {sampler->setup->probes->model, sampler->setup->probes->sink};
    struct sample_labels common = {0};
    trace_labels_add_process(context.model, &target->process, span_from(""),
                             &sampler->setup->scope->labels, &common);
    VECTOR_FOR_EACH (group, &chains->groups) {
        if (group->is_running)
            continue;
        struct sample_labels labels = common;
        model_label_text(context.model, &labels, "endpoint",
                         model_text(context.model, group->endpoint));
        model_label_text(context.model, &labels, WAIT_LABEL,
                         span_from(wait_kind_name(group->wait)));
        double time = group->count * (double)duration, most = 0x1p53;
        event_emit(context,
                   &(struct observation){
                       .event = EVENT_AWAITS,
                       .time = since,
                       .duration = duration,
                       .pid = target->process.pid,
                       .trace = {group->stack, model_add_labels(context.model, &labels)},
                       .values.of[VALUE_AWAIT_TIME] = (int64_t)(time < most ? time : most)});
    }
}

static double share_of_all(const struct await_sampler *sampler)
{
    return sampler->share > SHARE_OF_ALL ? sampler->share : SHARE_OF_ALL;
}

/*
 * The interval follows the cost only slowly: otherwise a reading's weight would depend on what the
 * last one saw. It is random, so that it cannot keep step with a timer of the process.
 */
static void plan_next(const struct await_sampler *sampler, struct sampled_process *process)
{
    int64_t all = 0;
    process->readings += process->readings < COST_MEMORY;
    process->cost += (process->unfinished_cost - process->cost) / process->readings;
    process->unfinished_cost = 0;
    VECTOR_FOR_EACH (other, &sampler->processes)
        all += other->cost;
    int64_t usual = later((int64_t)((double)process->cost / sampler->share),
                          (int64_t)((double)all / share_of_all(sampler)));
    process->due_at = process->covered_until + (int64_t)((double)later(usual, SHORTEST_INTERVAL) *
                                                         (0.5 + random_fraction()));
}

static void charge(struct await_sampler *sampler, struct sampled_process *process, int64_t cost)
{
    int64_t now = clock_now();
    sampler->spent += cost;
    process->unfinished_cost += cost;
    process->unpaid += cost;
    add_debt(&process->paid_off_at, now, (int64_t)((double)cost / sampler->share));
    add_debt(&sampler->paid_off_at, now, (int64_t)((double)cost / share_of_all(sampler)));
}

/* Gives up the time that a reading would be too late for. Returns the rest. */
static int64_t take_time(struct await_sampler *sampler, struct sampled_process *process,
                         int64_t now)
{
    int64_t time = now - later(process->covered_until, sampler->setup->recording_since);
    int64_t missed = later(0, time - process->interval - LONGEST_DELAY);
    process->missed += missed;
    process->covered_until = now;
    return time - missed;
}

/* One that passes soon costs nothing: the next reading stands for its time. */
static void take_problem(struct sampled_process *process, const char *problem, int64_t now)
{
    process->problem_since = process->problem_since ? process->problem_since : now;
    bool is_lasting = now - process->problem_since >= START_UP;
    process->problem = is_lasting ? problem : process->problem;
    process->due_at = now + (is_lasting ? SECOND : SHORTEST_INTERVAL);
    if (is_lasting && process->readings)
        process->missed += now - process->covered_until;
    if (is_lasting || !process->readings)
        process->covered_until = now;
}

static enum pending_result sample(struct await_sampler *sampler, struct sampled_process *process,
                                  struct target *target, bool is_last)
{
    /* A proxy's work is no CPU time of this thread. */
    clockid_t clock = target->process.is_at_risk ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
    int64_t started = clock_read(clock), now = clock_now();
    int64_t longest = process->effort > LEAST_EFFORT ? LONGEST_READING : LONGEST_SMALL_READING;
    struct pending_chains chains;
    enum pending_result result = pending_chains_sample(
        sampler->setup->symbolizer, &target->names, process->effort,
        time_limit_of(longest, now + (target->process.is_at_risk ? longest : LONGEST_PREEMPTED)),
        &chains);
    if (result == PENDING_READ) {
        int64_t time = take_time(sampler, process, now);
        emit(sampler, target, &chains, now - time, time);
        sampler->readings++;
        process->covered += time;
        process->thin += chains.answer.is_thin ? time : 0;
        process->has_unnamed |= chains.answer.has_unnamed;
        process->problem = NULL;
        process->interruptions = 0;
        process->problem_since = 0;
        process->effort = clamp(process->effort * 1.5, LEAST_EFFORT, full_effort(sampler));
    } else if (result == PENDING_UNREADABLE) {
        take_problem(process, chains.answer.problem, now);
        if (is_last && !process->covered)
            process->problem = chains.answer.problem;
    } else {
        process->tried_since = process->tried_since ? process->tried_since : now;
        process->due_at =
            clock_now() + RETRY +
            (int64_t)clamp((double)(now - process->tried_since) / 16, 0, LONGEST_READING);
        /* Just after a GC, the next is far off. So the first retry is as large. */
        if (result == PENDING_INTERRUPTED && process->interruptions++)
            process->effort = clamp(process->effort / 2, LEAST_EFFORT, MOST_EFFORT);
    }
    VECTOR_FREE(&chains.groups);
    charge(sampler, process, clock_read(clock) - started);
    if (result == PENDING_READ)
        plan_next(sampler, process);
    /* A try builds on the last only if it comes at once. */
    if (result == PENDING_READ || result == PENDING_UNREADABLE || process->unpaid >= TRIES) {
        process->due_at =
            later(process->due_at, process->paid_off_at - (int64_t)(BURST / sampler->share));
        process->unpaid = process->tried_since = 0;
    }
    if (result == PENDING_READ)
        process->interval = process->due_at - process->covered_until;
    return result;
}

static struct sampled_process *next_process(const struct await_sampler *sampler)
{
    struct sampled_process *next = NULL;
    VECTOR_FOR_EACH (process, &sampler->processes)
        next = !next || process->due_at < next->due_at ? process : next;
    return next;
}

int64_t await_sampler_due(const struct await_sampler *sampler, int64_t deadline)
{
    const struct sampled_process *next = next_process(sampler);
    if (!next)
        return deadline;
    int64_t due = later(next->due_at,
                        sampler->paid_off_at - (int64_t)((BURST + TRIES) / share_of_all(sampler)));
    return due < deadline ? due : deadline;
}

void await_sampler_run(struct await_sampler *sampler)
{
    if (!sampler->setup)
        return;
    if (clock_now() - sampler->listed_at >=
        (sampler->processes.count ? LISTING_INTERVAL : SHORTEST_INTERVAL / 10))
        list_processes(sampler);
    struct sampled_process *process = next_process(sampler);
    if (!process || await_sampler_due(sampler, INT64_MAX) > clock_now())
        return;
    struct target *target = target_of(sampler, process);
    if (target)
        sample(sampler, process, target, false);
    else
        list_processes(sampler);
}

void await_sampler_note(struct await_sampler *sampler)
{
    int64_t now = clock_now();
    VECTOR_FOR_EACH (process, &sampler->processes) {
        if (!process->problem_since && target_of(sampler, process))
            process->covered_until = now - take_time(sampler, process, now);
        note_process(sampler, process);
    }
}

void await_sampler_finish(struct await_sampler *sampler)
{
    if (!sampler->setup)
        return;
    int64_t end = clock_now() + LAST_READINGS;
    VECTOR_FOR_EACH (process, &sampler->processes) {
        struct target *target = target_of(sampler, process);
        enum pending_result result = PENDING_INTERRUPTED;
        while (target && clock_now() < end &&
               (result = sample(sampler, process, target, true)) != PENDING_READ &&
               result != PENDING_UNREADABLE)
            nanosleep(&(struct timespec){.tv_nsec = RETRY}, NULL);
        if (target && result != PENDING_READ && !process->problem_since)
            process->missed += take_time(sampler, process, clock_now());
    }
    if (sampler->readings)
        note(sampler->setup->notes, NOTE_AWAITS_COST,
             "awaited time is estimated from %llu readings of the heap, which took dotprof %.1f%% "
             "of a core",
             (unsigned long long)sampler->readings,
             100 * (double)sampler->spent /
                 (double)(clock_now() - sampler->setup->recording_since));
}
