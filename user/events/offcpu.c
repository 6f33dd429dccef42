/* The time that threads spend off the CPU: blocked, on a run queue, or held back by a CPU limit. */
#include "events/offcpu.h"

#include "events/event.h"
#include "runtimes/wait_frames.h"

/* By wait_id: up to when each wait that goes on has been reported. */
struct reported {
    struct id_map until;
};

/* What a blocked thread waits for is told later, when its frames have their names. */
static void add_labels(const struct sample_key *key, struct model *model,
                       struct sample_labels *labels)
{
    model_label_text(model, labels, WAIT_LABEL,
                     span_from(wait_kind_name(key->detail ? WAIT_GC : WAIT_OTHER)));
}

/* A label of that name which the user has given stays. */
static bool is_blocked(const struct model *model, struct sample_labels *labels)
{
    struct span kind = model_find_label(model, labels, WAIT_LABEL);
    return span_is(kind, wait_kind_name(WAIT_OTHER)) || span_is(kind, wait_kind_name(WAIT_GC));
}

labels_id offcpu_with_kind(struct model *model, labels_id id, enum wait_kind kind)
{
    struct sample_labels labels;
    model_labels(model, id, &labels);
    if (!is_blocked(model, &labels))
        return id;
    text_id name = model_add_text(model, span_from(wait_kind_name(kind)));
    for (size_t i = 0; i < labels.count; i++)
        if (span_is(model_text(model, labels.items[i].key), WAIT_LABEL))
            labels.items[i].text = name;
    return model_add_labels(model, &labels);
}

static labels_id finish_labels(struct model *model, struct trace trace)
{
    struct sample_labels labels;
    model_labels(model, trace.labels, &labels);
    if (!is_blocked(model, &labels))
        return trace.labels;
    struct blocked_thread thread = {
        .model = model,
        .name = model_find_label(model, &labels, "thread"),
        .has_request = model_find_label(model, &labels, "endpoint").size,
        .began_in_pause = wait_kind_named(model_find_label(model, &labels, WAIT_LABEL)) == WAIT_GC};
    thread.frames = model_stack(model, trace.stack, &thread.frame_count);
    return offcpu_with_kind(model, trace.labels, wait_kind_of(&thread));
}

static void emit(struct observation seen, const struct weights *weights,
                 struct event_context context)
{
    labels_id blocked = seen.trace.labels;
    for (int part = 0; part < WAIT_PARTS; part++) {
        if (!weights->times[part])
            continue;
        if (part != PART_BLOCKED)
            seen.trace.labels = offcpu_with_kind(
                context.model, blocked, part == PART_RUNNABLE ? WAIT_RUNNABLE : WAIT_THROTTLED);
        seen.values.of[VALUE_OFF_CPU] = (int64_t)weights->times[part];
        event_emit(context, &seen);
    }
}

/* Keeps so much of the end of a wait, in which a thread is blocked first and runnable last. */
static void keep_last(struct weights *weights, uint64_t time)
{
    static const enum wait_part order[] = {PART_RUNNABLE, PART_THROTTLED, PART_BLOCKED};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        __u64 *part = &weights->times[order[i]];
        *part = *part < time ? *part : time;
        time -= *part;
    }
}

static void on_step(void *state, const struct sample_record *step, struct observation seen,
                    struct event_context context)
{
    struct id_map *reported = &((struct reported *)state)->until;
    struct weights weights = step->weights;
    uint64_t until = id_map_get(reported, wait_id(step));
    if (step->key.step == STEP_WAIT_REST)
        id_map_remove(reported, wait_id(step));
    else if (!id_map_put(reported, wait_id(step), step->time))
        return; /* its end reports it whole */
    if (until)
        keep_last(&weights, step->time > until ? step->time - until : 0);
    for (int part = 0; part < WAIT_PARTS; part++)
        seen.duration += (int64_t)weights.times[part];
    seen.time -= seen.duration;
    emit(seen, &weights, context);
}

static size_t forget(void *state, struct model *model)
{
    (void)model;
    id_map_free(&((struct reported *)state)->until);
    return 0;
}

const struct event_ops offcpu_event = {.add_labels = add_labels,
                                       .finish_labels = finish_labels,
                                       .emit = emit,
                                       .state_size = sizeof(struct reported),
                                       .on_step = on_step,
                                       .forget = forget};
