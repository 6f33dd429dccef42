#include "capture/threads/thread_survey.h"

#include "base/clock.h"
#include "capture/threads/lock_look.h"
#include "capture/threads/still_threads.h"

struct reading {
    const struct thread_record *thread;
    struct still_thread still;
};

struct round {
    struct thread_survey *survey;
    struct model *model;
    struct thread_list before, after;
    struct lock_edges edges;
    VECTOR(struct reading) readings;
};

static void set_trace(struct model *model, struct surveyed_thread *thread, struct trace trace)
{
    model_hold(model, trace);
    model_release(model, thread->trace);
    thread->trace = trace;
}

static void add_sample(struct sink *sink, const struct model *model, const struct observation *seen)
{
    struct thread_survey *survey = (struct thread_survey *)sink;
    struct surveyed_thread *thread = id_map_get_pointer(&survey->by_id, seen->thread_id);
    (void)model;
    /* A wait that ends comes in parts, of which the first says most. */
    if (!thread || survey->is_concluded ||
        (seen->trace.stack == thread->trace.stack && !thread->is_still &&
         thread->read_after == survey->rounds))
        return;
    set_trace(survey->setup->probes->model, thread, seen->trace);
    thread->is_still = thread->is_current = false;
    thread->is_settled = survey->rounds > 1;
    thread->read_after = survey->rounds;
    thread->lock = (struct lock_wait){0};
    thread->holder = 0;
}

struct surveyed_thread *thread_survey_holder(const struct thread_survey *survey,
                                             const struct surveyed_thread *thread)
{
    struct surveyed_thread *holder =
        thread->is_current ? id_map_get_pointer(&survey->by_id, thread->holder) : NULL;
    return holder && (holder->is_current || holder->read_after >= thread->held_since) ? holder
                                                                                      : NULL;
}

void thread_survey_init(struct thread_survey *survey, struct target_setup *setup)
{
    *survey = (struct thread_survey){.sink = {add_sample}, .setup = setup};
}

void thread_survey_free(struct thread_survey *survey)
{
    SURVEYED_FOR_EACH (thread, survey)
        model_release(survey->setup->probes->model, thread->trace);
    id_map_free_pointers(&survey->by_id);
    if (survey->setup)
        pending_survey_free(&survey->pending, survey->setup->probes->model);
}

/* Of a whole host, only the .NET processes are wanted. */
static void add_threads(struct round *round)
{
    struct thread_survey *survey = round->survey;
    VECTOR_FOR_EACH (record, &round->before.threads) {
        const struct target *target =
            targets_find(&survey->setup->targets, (int)(*record)->sample.key.pid);
        if (!target || (!target->runtime && scope_is_everything(survey->setup->scope)))
            continue;
        struct surveyed_thread *thread =
            id_map_put_new(&survey->by_id, (*record)->sample.thread_id, sizeof(*thread));
        if (thread)
            thread->record = **record;
        else
            round->model->dropped++;
    }
}

static void read_stacks(struct round *round, int64_t deadline)
{
    struct target_setup *setup = round->survey->setup;
    struct stack_walker *walker = stack_walker_new(setup->programs);
    VECTOR_FOR_EACH (each, &round->before.threads) {
        const struct thread_record *record = *each;
        const struct surveyed_thread *thread =
            id_map_get_pointer(&round->survey->by_id, record->sample.thread_id);
        if (!walker || !thread || record->is_on_cpu ||
            (thread->is_settled && thread->is_still &&
             thread->record.switches == record->switches) ||
            clock_read(CLOCK_THREAD_CPUTIME_ID) > deadline)
            continue;
        (void)VECTOR_PUSH(&round->readings,
                          (struct reading){record, still_thread_read(setup, walker, record, true)});
    }
    stack_walker_free(walker);
}

static void keep_unmoved(struct round *round)
{
    struct id_map *by_id = &round->survey->by_id;
    VECTOR_FOR_EACH (reading, &round->readings) {
        const struct thread_record *now = thread_list_find_unmoved(&round->after, reading->thread);
        struct surveyed_thread *thread =
            id_map_get_pointer(by_id, reading->thread->sample.thread_id);
        if (!now || !trace_is_whole(reading->still.trace))
            continue;
        /* One that keeps moving will never be found in the same wait twice. */
        bool has_moved = !thread->is_still || now->switches != thread->record.switches;
        thread->is_settled =
            has_moved ? thread->trace.stack != 0
                      : span_equals(SPAN_OF(thread->trace), SPAN_OF(reading->still.trace));
        if (has_moved) {
            thread->lock = (struct lock_wait){0};
            thread->holder = 0;
        }
        thread->is_still = true;
        thread->read_after = round->survey->rounds;
        thread->record = *now;
        set_trace(round->model, thread, reading->still.trace);
    }
    SURVEYED_FOR_EACH (thread, round->survey) {
        const struct thread_record *now = thread_list_find_unmoved(&round->after, &thread->record);
        thread->is_current = now && thread->is_still;
        thread->record = now ? *now : thread->record;
    }
    VECTOR_FOR_EACH (edge, &round->edges.all) {
        struct surveyed_thread *thread = id_map_get_pointer(by_id, edge->waiter->sample.thread_id);
        if (!thread || !thread->is_current)
            continue;
        uint32_t holder = edge->holder ? edge->holder->sample.thread_id : 0;
        thread->held_since = holder == thread->holder ? thread->held_since : round->survey->rounds;
        thread->lock = edge->wait;
        thread->holder = holder;
    }
}

/* A thread that has exited before it was read is left out. */
static bool is_complete(struct round *round)
{
    bool has_all = true;
    SURVEYED_FOR_EACH (thread, round->survey)
        has_all &= !id_map_get(&round->after.by_id, thread->record.sample.thread_id) ||
                   (thread->is_current
                        ? thread->is_settled &&
                              (!thread->holder || thread_survey_holder(round->survey, thread))
                        : thread->trace.stack != 0);
    return has_all;
}

bool thread_survey_look(struct thread_survey *survey, int64_t longest)
{
    struct target_setup *setup = survey->setup;
    struct round round = {.survey = survey, .model = setup->probes->model};
    int error = thread_list_read(&round.before, setup->programs,
                                 (struct thread_query){.wants_stacks = true});
    if (!error) {
        if (!survey->rounds++)
            add_threads(&round);
        lock_edges_find(&round.edges, setup, &round.before);
        read_stacks(&round, clock_read(CLOCK_THREAD_CPUTIME_ID) + longest);
        error = thread_list_read(&round.after, setup->programs, (struct thread_query){0});
    }
    if (error)
        note(setup->notes, NOTE_COUNTS_UNREAD, "threads are missing: listing them failed: %s",
             strerror(-error));
    else
        keep_unmoved(&round);
    bool is_done = error || is_complete(&round);
    VECTOR_FREE(&round.readings);
    VECTOR_FREE(&round.edges.all);
    thread_list_free(&round.before);
    thread_list_free(&round.after);
    return is_done;
}
