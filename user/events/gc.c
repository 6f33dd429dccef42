#include "events/gc.h"

#include "events/gc_names.h"

#define REMOVE_AT(items, count, index)                                                             \
    memmove(&(items)[index], &(items)[(index) + 1], (--(count) - (index)) * sizeof((items)[0]))

static void drop_request(struct gc_tracker *tracker, size_t index)
{
    free(tracker->requests[index].stack);
    REMOVE_AT(tracker->requests, tracker->request_count, index);
}

static void forget_started(struct gc_tracker *tracker)
{
    while (tracker->started_count)
        free(tracker->started[--tracker->started_count].stack);
}

void gc_tracker_clear(struct gc_tracker *tracker)
{
    while (tracker->request_count)
        drop_request(tracker, 0);
    forget_started(tracker);
    free(tracker->background.stack);
    *tracker = (struct gc_tracker){0};
}

static struct gc_cause cause_in(const struct sample_record *step)
{
    return (struct gc_cause){.thread_id = step->thread_id,
                             .reason = step->key.detail,
                             .generation = step->key.generation,
                             .is_background = step->key.flags & SAMPLE_BACKGROUND};
}

static void add_request(struct gc_tracker *tracker, const struct sample_record *step,
                        const struct stack *stack)
{
    for (size_t i = tracker->request_count; i-- > 0;)
        if (tracker->requests[i].thread_id == step->thread_id)
            drop_request(tracker, i);
    struct gc_cause request = cause_in(step);
    if (tracker->request_count < MAX_GC_REQUESTS && (request.stack = stack_keep(stack)))
        tracker->requests[tracker->request_count++] = request;
}

/* A GC may change the generation that was asked for, and a few reasons. */
static int fit(const struct gc_cause *request, const struct gc_cause *gc)
{
    if (gc_reason_is_induced(request->reason) != gc_reason_is_induced(gc->reason))
        return 0;
    return 1 + (request->generation <= gc->generation) + 2 * (request->reason == gc->reason) +
           4 * (request->thread_id == gc->thread_id);
}

/* Of requests that fit alike, the first has taken the GC's lock. NULL if none fits. */
static const struct gc_cause *find_request(const struct gc_tracker *tracker,
                                           const struct gc_cause *gc)
{
    const struct gc_cause *best = NULL;
    for (size_t i = 0; i < tracker->request_count; i++)
        if (fit(&tracker->requests[i], gc) > (best ? fit(best, gc) : 0))
            best = &tracker->requests[i];
    return best;
}

static const struct gc_cause *find_own_request(const struct gc_tracker *tracker, uint32_t thread_id)
{
    for (size_t i = 0; i < tracker->request_count; i++)
        if (tracker->requests[i].thread_id == thread_id)
            return &tracker->requests[i];
    return NULL;
}

static const struct gc_suspension *find_pause(const struct gc_tracker *tracker)
{
    for (size_t i = 0; i < tracker->suspension_count; i++)
        if (!(tracker->suspensions[i].flags & SAMPLE_NOT_FOR_GC))
            return &tracker->suspensions[i];
    return NULL;
}

/* `cause` may be NULL. */
static void describe(struct stack *out, const struct gc_cause *cause, const struct stack *stand_in,
                     struct profile *profile)
{
    stack_from_sample(out, cause && cause->stack ? *cause->stack : stack_sample(stand_in));
    if (!cause)
        return;
    stack_add_text(out, profile, "reason", span_from(gc_reason_name(cause->reason)));
    if (cause->generation != GENERATION_UNKNOWN)
        stack_add_text(out, profile, "generation", (struct span){&"012"[cause->generation], 1});
}

static void report(const struct gc_sink *sink, const struct stack *stack,
                   const struct gc_cause *cause, struct gc_report gc)
{
    gc.is_induced = cause && gc_reason_is_induced(cause->reason);
    gc.is_background = cause && cause->is_background;
    if (sink->report)
        sink->report(sink->context, stack, &gc);
}

static void start_gc(struct gc_tracker *tracker, const struct sample_record *step,
                     const struct stack *own, const struct gc_sink *sink)
{
    struct gc_cause gc = cause_in(step);
    /* A background GC may have a short one run first, in the same pause and for the same cause. */
    bool is_triggered = !tracker->started_count;
    const struct gc_cause *request = step->key.step == STEP_GC_AT_ONCE
                                         ? find_own_request(tracker, step->thread_id)
                                     : is_triggered ? find_request(tracker, &gc)
                                                    : &tracker->started[0];
    if (request && step->key.step == STEP_GC_AT_ONCE)
        gc.reason = request->reason;
    struct stack stack;
    stack_from_sample(&stack, request && request->stack ? *request->stack : stack_sample(own));
    gc.stack = stack_keep(&stack);
    if (gc.is_background) {
        free(tracker->background.stack);
        tracker->background = gc;
        tracker->background.stack = stack_keep(&stack);
    }
    /* Whoever waits for the lock and finds their generation collected gives up. */
    for (size_t i = tracker->request_count; i-- > 0;)
        if (&tracker->requests[i] == request || tracker->requests[i].generation <= gc.generation)
            drop_request(tracker, i);

    describe(&stack, &gc, own, sink->books.capture->profile);
    books_add(sink->books, &stack,
              &(struct values){
                  .of = {[COLUMN_GCS] = 1,
                         [COLUMN_GC_TRIGGERS] = is_triggered,
                         [COLUMN_INDUCED_GCS] = is_triggered && gc_reason_is_induced(gc.reason)}});
    if (find_pause(tracker) && tracker->started_count < MAX_GCS_IN_A_PAUSE) {
        tracker->started[tracker->started_count++] = gc;
        return;
    }
    report(sink, &stack, &gc,
           (struct gc_report){.time = (int64_t)step->time, .is_collection = true});
    free(gc.stack);
}

/* Three digits keep quantiles within 0.5%, and the number of samples bounded. */
static int64_t rounded(int64_t time)
{
    int64_t unit = 1;
    while (time / unit >= 1000)
        unit *= 10;
    return (time + unit / 2) / unit * unit;
}

static void end_pause(struct gc_tracker *tracker, struct gc_suspension pause, int64_t until,
                      const struct stack *stand_in, const struct gc_sink *sink)
{
    struct profile *profile = sink->books.capture->profile;
    struct gc_cause idle = {0}; /* asked for, and not run: as when a no-GC region starts */
    const struct gc_cause *cause = NULL;
    if (tracker->started_count) {
        cause = &tracker->started[0];
    } else if (pause.flags & SAMPLE_BACKGROUND && tracker->background.stack) {
        cause = &tracker->background;
    } else if (tracker->request_count && !(pause.flags & SAMPLE_IS_PREPARATION)) {
        idle = tracker->requests[0];
        idle.generation = GENERATION_UNKNOWN;
        cause = &idle;
    }
    struct gc_report gc = {.time = pause.since,
                           .pause = until > pause.since ? until - pause.since : 1,
                           .is_collection = tracker->started_count};
    struct stack stack;
    describe(&stack, cause, stand_in, profile);
    stack_add_number(&stack, profile, "pause", rounded(gc.pause));
    books_add(sink->books, &stack,
              &(struct values){.of = {[COLUMN_GC_PAUSES] = 1, [COLUMN_GC_PAUSE] = gc.pause}});
    report(sink, &stack, cause, gc);
    gc.pause = 0;
    for (size_t i = 1; i < tracker->started_count; i++) {
        describe(&stack, &tracker->started[i], stand_in, profile);
        report(sink, &stack, &tracker->started[i], gc);
    }
    if (cause == &idle)
        drop_request(tracker, 0);
    forget_started(tracker);
}

/* Only a GC has one thread suspend the runtime and another restart it. */
static void restart(struct gc_tracker *tracker, const struct sample_record *step,
                    const struct stack *stand_in, const struct gc_sink *sink)
{
    const struct gc_suspension *ended = find_pause(tracker);
    for (size_t i = 0; i < tracker->suspension_count; i++)
        if (tracker->suspensions[i].thread_id == step->thread_id)
            ended = &tracker->suspensions[i];
    if (!ended)
        return;
    if (!(ended->flags & SAMPLE_NOT_FOR_GC))
        end_pause(tracker, *ended, (int64_t)step->time, stand_in, sink);
    size_t index = (size_t)(ended - tracker->suspensions);
    REMOVE_AT(tracker->suspensions, tracker->suspension_count, index);
    /* The others were waiting for their turn to suspend it. */
    for (size_t i = 0; i < tracker->suspension_count; i++)
        tracker->suspensions[i].since = (int64_t)step->time;
}

void gc_tracker_add(struct gc_tracker *tracker, const struct sample_record *step,
                    const struct stack *stack, const struct gc_sink *sink)
{
    if (step->key.step == STEP_GC_REQUEST)
        add_request(tracker, step, stack);
    else if (step->key.step == STEP_GC_RESTART)
        restart(tracker, step, stack, sink);
    else if (step->key.step != STEP_GC_SUSPEND)
        start_gc(tracker, step, stack, sink);
    else if (tracker->suspension_count < MAX_SUSPENSIONS)
        tracker->suspensions[tracker->suspension_count++] =
            (struct gc_suspension){(int64_t)step->time, step->thread_id, step->key.flags};
}
