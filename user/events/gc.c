/* Puts one process's GCs and pauses together from their steps, and charges each to its cause. */
#include "events/event.h"
#include "events/gc_names.h"

#define REMOVE_AT(items, count, index)                                                             \
    memmove(&(items)[index], &(items)[(index) + 1], (--(count) - (index)) * sizeof((items)[0]))

enum {
    MAX_GC_REQUESTS = 16,
    MAX_SUSPENSIONS = 8,
    MAX_GCS_IN_A_PAUSE = 4,
};

struct gc_cause {
    struct trace trace; /* held; zeroed if there is none */
    uint32_t thread_id;
    uint16_t reason;
    uint8_t generation;
    bool is_background;
};

struct gc_tracker {
    struct gc_cause requests[MAX_GC_REQUESTS]; /* oldest first */
    struct gc_suspension {
        int64_t since;
        uint32_t thread_id;
        uint8_t flags;
    } suspensions[MAX_SUSPENSIONS];
    struct gc_cause started[MAX_GCS_IN_A_PAUSE]; /* in the pause under way */
    struct gc_cause background;                  /* the last background GC */
    size_t request_count, suspension_count, started_count;
};

static void drop_request(struct gc_tracker *tracker, size_t index, struct model *model)
{
    model_release(model, tracker->requests[index].trace);
    REMOVE_AT(tracker->requests, tracker->request_count, index);
}

static void forget_started(struct gc_tracker *tracker, struct model *model)
{
    while (tracker->started_count)
        model_release(model, tracker->started[--tracker->started_count].trace);
}

static size_t forget(void *state, struct model *model)
{
    struct gc_tracker *tracker = state;
    while (tracker->request_count)
        drop_request(tracker, 0, model);
    forget_started(tracker, model);
    model_release(model, tracker->background.trace);
    *tracker = (struct gc_tracker){0};
    return 0;
}

static struct gc_cause cause_in(const struct sample_record *step, struct trace trace)
{
    return (struct gc_cause){.trace = trace,
                             .thread_id = step->thread_id,
                             .reason = step->key.detail,
                             .generation = step->key.generation,
                             .is_background = step->key.flags & SAMPLE_BACKGROUND};
}

static void add_request(struct gc_tracker *tracker, struct gc_cause request, struct model *model)
{
    for (size_t i = tracker->request_count; i-- > 0;)
        if (tracker->requests[i].thread_id == request.thread_id)
            drop_request(tracker, i, model);
    if (tracker->request_count < MAX_GC_REQUESTS && trace_is_whole(request.trace)) {
        model_hold(model, request.trace);
        tracker->requests[tracker->request_count++] = request;
    }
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

/* Three digits keep quantiles within 0.5%, and the number of samples bounded. */
static int64_t rounded(int64_t time)
{
    int64_t unit = 1;
    while (time / unit >= 1000)
        unit *= 10;
    return (time + unit / 2) / unit * unit;
}

/* Gives `seen` the trace and the labels of its cause, if that is not NULL. */
static void emit(struct observation seen, const struct gc_cause *cause,
                 struct event_context context)
{
    struct model *model = context.model;
    struct sample_labels labels;
    if (cause && trace_is_whole(cause->trace))
        seen.trace = cause->trace;
    model_labels(model, seen.trace.labels, &labels);
    if (cause) {
        model_label_text(model, &labels, "reason", span_from(gc_reason_name(cause->reason)));
        if (cause->generation != GENERATION_UNKNOWN)
            model_label_text(model, &labels, "generation",
                             (struct span){&"012"[cause->generation], 1});
        seen.flags |= gc_reason_is_induced(cause->reason) ? OBSERVED_INDUCED : 0;
        seen.flags |= cause->is_background ? OBSERVED_BACKGROUND : 0;
    }
    model_label_number(model, &labels, "pause", rounded(seen.duration));
    if (seen.trace.labels)
        seen.trace.labels = model_add_labels(model, &labels);
    event_emit(context, &seen);
}

static void start_gc(struct gc_tracker *tracker, const struct sample_record *step,
                     struct observation seen, struct event_context context)
{
    struct gc_cause gc = cause_in(step, seen.trace);
    /* A background GC may have a short one run first, in the same pause and for the same cause. */
    bool is_triggered = !tracker->started_count;
    const struct gc_cause *request = step->key.step == STEP_GC_AT_ONCE
                                         ? find_own_request(tracker, step->thread_id)
                                     : is_triggered ? find_request(tracker, &gc)
                                                    : &tracker->started[0];
    if (request && step->key.step == STEP_GC_AT_ONCE)
        gc.reason = request->reason;
    if (request && trace_is_whole(request->trace))
        gc.trace = request->trace;
    if (gc.is_background) {
        model_release(context.model, tracker->background.trace);
        model_hold(context.model, gc.trace);
        tracker->background = gc;
    }
    /* Whoever waits for the lock and finds their generation collected gives up. */
    for (size_t i = tracker->request_count; i-- > 0;)
        if (&tracker->requests[i] == request || tracker->requests[i].generation <= gc.generation)
            drop_request(tracker, i, context.model);

    /* A GC in a pause counts now, but is whole only when the pause ends. */
    if (find_pause(tracker) && tracker->started_count < MAX_GCS_IN_A_PAUSE) {
        model_hold(context.model, gc.trace);
        tracker->started[tracker->started_count++] = gc;
    } else {
        seen.flags |= OBSERVED_SINGLE | OBSERVED_COLLECTION;
    }
    seen.values.of[VALUE_GCS] = 1;
    seen.values.of[VALUE_GC_TRIGGERS] = is_triggered;
    seen.values.of[VALUE_INDUCED_GCS] = is_triggered && gc_reason_is_induced(gc.reason);
    emit(seen, &gc, context);
}

static void end_pause(struct gc_tracker *tracker, struct gc_suspension pause,
                      struct observation seen, struct event_context context)
{
    struct gc_cause idle = {0}; /* asked for, and not run: as when a no-GC region starts */
    const struct gc_cause *cause = NULL;
    if (tracker->started_count) {
        cause = &tracker->started[0];
    } else if (pause.flags & SAMPLE_BACKGROUND && trace_is_whole(tracker->background.trace)) {
        cause = &tracker->background;
    } else if (tracker->request_count && !(pause.flags & SAMPLE_IS_PREPARATION)) {
        idle = tracker->requests[0];
        idle.generation = GENERATION_UNKNOWN;
        cause = &idle;
    }
    int64_t length = seen.time > pause.since ? seen.time - pause.since : 1;
    seen.time = pause.since;
    seen.flags |= OBSERVED_SINGLE | (tracker->started_count ? OBSERVED_COLLECTION : 0);
    struct observation paused = seen;
    paused.duration = paused.values.of[VALUE_GC_PAUSE] = length;
    paused.values.of[VALUE_GC_PAUSES] = 1;
    emit(paused, cause, context);
    for (size_t i = 1; i < tracker->started_count; i++)
        emit(seen, &tracker->started[i], context);
    if (cause == &idle)
        drop_request(tracker, 0, context.model);
    forget_started(tracker, context.model);
}

/* Only a GC has one thread suspend the runtime and another restart it. */
static void restart(struct gc_tracker *tracker, const struct sample_record *step,
                    struct observation seen, struct event_context context)
{
    const struct gc_suspension *ended = find_pause(tracker);
    for (size_t i = 0; i < tracker->suspension_count; i++)
        if (tracker->suspensions[i].thread_id == step->thread_id)
            ended = &tracker->suspensions[i];
    if (!ended)
        return;
    if (!(ended->flags & SAMPLE_NOT_FOR_GC))
        end_pause(tracker, *ended, seen, context);
    size_t index = (size_t)(ended - tracker->suspensions);
    REMOVE_AT(tracker->suspensions, tracker->suspension_count, index);
    /* The others were waiting for their turn to suspend it. */
    for (size_t i = 0; i < tracker->suspension_count; i++)
        tracker->suspensions[i].since = (int64_t)step->time;
}

/* A step without frames comes with a trace that stands in for an unknown cause. */
static void on_step(void *state, const struct sample_record *step, struct observation seen,
                    struct event_context context)
{
    struct gc_tracker *tracker = state;
    if (step->key.step == STEP_GC_REQUEST)
        add_request(tracker, cause_in(step, seen.trace), context.model);
    else if (step->key.step == STEP_GC_RESTART)
        restart(tracker, step, seen, context);
    else if (step->key.step != STEP_GC_SUSPEND)
        start_gc(tracker, step, seen, context);
    else if (tracker->suspension_count < MAX_SUSPENSIONS)
        tracker->suspensions[tracker->suspension_count++] =
            (struct gc_suspension){seen.time, step->thread_id, step->key.flags};
}

const struct event_ops gc_event = {
    .state_size = sizeof(struct gc_tracker), .on_step = on_step, .forget = forget};
