#include "capture/recorder.h"

#include "capture/retries.h"
#include "capture/trace_builder.h"
#include "kernel/stack_counts.h"

/* A stack whose repeats BPF counts. */
struct counted_stack {
    uint64_t id;
    struct trace trace; /* held */
    int pid;
    uint32_t epoch;
    uint8_t event, flags;
    bool is_sent_each_time;
};

void recorder_init(struct recorder *recorder, struct target_setup *setup, struct levels *levels,
                   int64_t cpu_period, int64_t time_step)
{
    *recorder = (struct recorder){
        .setup = setup, .levels = levels, .cpu_period = cpu_period, .time_step = time_step};
}

void recorder_free(struct recorder *recorder)
{
    size_t position = 0;
    for (struct counted_stack *stack;
         (stack = id_map_next_pointer(&recorder->counted, &position));) {
        model_release(recorder->setup->probes->model, stack->trace);
        free(stack);
    }
    id_map_free(&recorder->counted);
    trace_cache_free(&recorder->traces);
}

/* If this fails, the repeats count as dropped. */
static void expect_repeats(struct recorder *recorder, const struct sample_record *record,
                           const struct observation *seen, bool may_change)
{
    struct counted_stack *stack = id_map_get_pointer(&recorder->counted, record->stack_id);
    if (!stack) {
        if (!(stack = id_map_put_new(&recorder->counted, record->stack_id, sizeof(*stack))))
            return;
        *stack = (struct counted_stack){.id = record->stack_id,
                                        .trace = seen->trace,
                                        .pid = seen->pid,
                                        .epoch = record->epoch,
                                        .event = seen->event,
                                        .flags = seen->flags};
        model_hold(recorder->setup->probes->model, seen->trace);
    }
    /* Each repeat of a stack that may come to mean other code has to be named afresh. */
    if (may_change && !stack->is_sent_each_time)
        stack_counts_send_each(recorder->setup->programs, stack->id, true);
    stack->is_sent_each_time |= may_change;
}

static void emit(const struct recorder *recorder, struct observation seen,
                 const struct weights *weights, struct event_context context)
{
    const struct event_ops *ops = event_ops[seen.event];
    if (ops->emit) {
        ops->emit(seen, weights, context);
        return;
    }
    seen.values = ops->weigh(weights, recorder->cpu_period);
    event_emit(context, &seen);
}

static struct trace find_trace(struct recorder *recorder, struct target *target,
                               const struct sample_record *record, struct span words,
                               bool *may_change)
{
    struct target_setup *setup = recorder->setup;
    /* BPF has looked for a counted one already. A handle may come to mean another type. */
    bool can_cache = !record->stack_id && !record->key.type_handle && !target->is_changed;
    struct trace_key key = {0};
    struct trace trace = {0};
    if (can_cache) {
        key = trace_cache_key(&recorder->traces, &record->key, words, target->generation);
        trace = trace_cache_find(&recorder->traces, key);
    }
    if (trace_is_whole(trace))
        return trace;
    trace =
        trace_build(setup->symbolizer, target, &setup->scope->labels, record, words, may_change);
    *may_change |= retries_check_sample(setup, target);
    if (can_cache && !*may_change)
        trace_cache_add(&recorder->traces, key, trace);
    return trace;
}

void recorder_add(struct recorder *recorder, const struct sample_record *record, struct span words)
{
    struct target_setup *setup = recorder->setup;
    const struct sample_key *key = &record->key;
    bool ends_wait = key->step == STEP_WAIT_END,
         is_probed = events_include(PROBED_EVENTS, key->event);
    struct target *target =
        ends_wait ? targets_find(&setup->targets, (int)key->pid) : target_setup_sampled(setup, key);
    if (!target) {
        setup->probes->model->dropped += !ends_wait;
        return;
    }
    struct observation seen = {.event = key->event,
                               .flags = key->flags & SAMPLE_ESTIMATED ? OBSERVED_ESTIMATE : 0,
                               .time = (int64_t)record->time,
                               .pid = (int)key->pid,
                               .thread_id = record->thread_id};
    if (seen.flags && is_probed)
        note_about(setup->notes, NOTE_ESTIMATED_LATE, &target->process,
                   "some %s are estimates: they came too fast for --max-overhead while dotprof was "
                   "busy or stopped; raise it for exact counts",
                   event_table[seen.event].subject);
    bool may_change = false;
    if (!ends_wait && key->step != STEP_GC_SUSPEND)
        seen.trace = find_trace(recorder, target, record, words, &may_change);
    if (events_include(LEVEL_EVENTS, key->event)) {
        levels_add(recorder->levels, target, record, seen.trace);
        return;
    }
    struct event_context context = target_event_context(target, seen.event, setup->probes);
    if (key->step != STEP_WHOLE) {
        if (!is_probed || target->probes) /* or it is of a program that has ended */
            event_states_add(&target->events, record, seen, context);
        return;
    }
    if (record->stack_id)
        expect_repeats(recorder, record, &seen, may_change);
    seen.duration = (int64_t)record->duration;
    seen.time -= seen.duration;
    seen.flags |= seen.flags & OBSERVED_ESTIMATE ? 0 : OBSERVED_SINGLE;
    emit(recorder, seen, &record->weights, context);
}

static void forget(struct recorder *recorder, struct counted_stack *stack)
{
    if (stack->is_sent_each_time)
        stack_counts_send_each(recorder->setup->programs, stack->id, false);
    model_release(recorder->setup->probes->model, stack->trace);
    id_map_remove(&recorder->counted, stack->id);
    free(stack);
}

/* Waits fill the steps between their first and their last, and share the rest between those two. */
static int64_t span_of_repeats(const struct recorder *recorder, const struct counted_stack *stack,
                               const struct repeat_key *key, const struct weights *repeats)
{
    int64_t step = recorder->time_step, longest = (key->steps_before + INT64_C(1)) * step, mean = 0;
    if (stack->event != EVENT_OFFCPU || key->steps_before < 2 || !repeats->count)
        return longest;
    for (int part = 0; part < WAIT_PARTS; part++)
        mean += (int64_t)(repeats->times[part] / repeats->count);
    return mean > longest ? longest : mean < longest - 2 * step ? longest - 2 * step : mean;
}

static void add_repeats(void *context, const struct repeat_key *key, const struct weights *repeats)
{
    struct recorder *recorder = context;
    const struct probe_manager *probes = recorder->setup->probes;
    const struct counted_stack *stack = id_map_get_pointer(&recorder->counted, key->stack_id);
    if (!stack) {
        probes->model->dropped += repeats->count;
        return;
    }
    int64_t span = span_of_repeats(recorder, stack, key, repeats);
    int64_t middle = (2 * (int64_t)key->step - key->steps_before + 1) * recorder->time_step / 2;
    emit(recorder,
         (struct observation){.event = stack->event,
                              .flags = stack->flags,
                              .time = recorder->setup->recording_since + middle - span / 2,
                              .duration = span,
                              .pid = stack->pid,
                              .trace = stack->trace},
         repeats, (struct event_context){probes->model, probes->sink});
}

static void forget_old(struct recorder *recorder)
{
    VECTOR(struct counted_stack *) old = {0};
    size_t position = 0;
    for (struct counted_stack *stack; (stack = id_map_next_pointer(&recorder->counted, &position));)
        if (stack->epoch != programs_epoch(recorder->setup->programs))
            (void)VECTOR_PUSH(&old, stack);
    VECTOR_FOR_EACH (stack, &old)
        forget(recorder, *stack);
    VECTOR_FREE(&old);
    if (!recorder->counted.count)
        id_map_free(&recorder->counted);
}

void recorder_collect(struct recorder *recorder, int64_t now)
{
    recorder->collected_at = now;
    trace_cache_clear(&recorder->traces);
    int error = stack_counts_collect(recorder->setup->programs, add_repeats, recorder);
    if (error)
        note(recorder->setup->notes, NOTE_COUNTS_UNREAD,
             "counts may be too low: reading them from BPF failed: %s", strerror(-error));
    else
        forget_old(recorder);
}
