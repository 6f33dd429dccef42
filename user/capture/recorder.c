#include "capture/recorder.h"

#include "capture/event_names.h"
#include "capture/trace_builder.h"

#include <errno.h>

enum {
    BATCH_SIZE = 512,
};

/* Fits an id_map's value. */
union recorded_stack {
    struct {
        uint32_t sample;
        uint32_t event;
    };
    uint64_t bits;
};

void recorder_free(struct recorder *recorder)
{
    id_map_free(&recorder->stacks);
    id_map_free(&recorder->uncounted);
}

static struct values values_of(const struct recorder *recorder, enum event_kind event,
                               const struct weights *weights)
{
    int64_t count = (int64_t)weights->count, bytes = (int64_t)weights->bytes;
    switch (event) {
    case EVENT_CPU:
        return (struct values){
            .of = {
                [COLUMN_SAMPLES] = count, [COLUMN_CPU] = count * recorder->ledger.profile->period}};
    case EVENT_ALLOC:
        return (struct values){
            .of = {
                [COLUMN_ALLOC_OBJECTS] = (int64_t)weights->objects, [COLUMN_ALLOC_SPACE] = bytes}};
    case EVENT_LOH:
        return (struct values){.of = {[COLUMN_LOH_OBJECTS] = count, [COLUMN_LOH_SPACE] = bytes}};
    default:
        return (struct values){.of[COLUMN_EXCEPTIONS] = count};
    }
}

static void keep_sending(struct recorder *recorder, uint64_t stack_id)
{
    if (!id_map_get(&recorder->uncounted, stack_id) &&
        id_map_put(&recorder->uncounted, stack_id, true))
        bpf_map_update_elem(bpf_map__fd(recorder->targets->bpf->maps.uncounted), &stack_id,
                            &(__u8){true}, BPF_ANY);
}

static void report_gc(void *context, const struct stack *stack, const struct gc_report *gc)
{
    struct recorder *recorder = context;
    const struct capture_listener *listener = &recorder->targets->options->listener;
    symbolizer_resolve(recorder->targets->symbolizer);
    listener->on_gc(listener->context, recorder->ledger.profile, stack_sample(stack), gc);
}

static void add_whole(struct recorder *recorder, const struct sample_record *record,
                      const struct stack *stack, struct books books)
{
    const struct capture_listener *listener = &recorder->targets->options->listener;
    union recorded_stack recorded = {.event = record->key.event};
    struct values values = values_of(recorder, recorded.event, &record->weights);
    recorded.sample = books_add(books, stack, &values);
    /* If this fails, the repeats count as dropped. */
    if (recorded.sample && record->stack_id && !id_map_get(&recorder->stacks, record->stack_id))
        id_map_put(&recorder->stacks, record->stack_id, recorded.bits);
    if (recorded.sample && recorded.event == EVENT_LOH && listener->on_large_object &&
        !(record->key.flags & SAMPLE_ESTIMATED)) {
        symbolizer_resolve(recorder->targets->symbolizer);
        listener->on_large_object(listener->context, recorder->ledger.profile, stack_sample(stack),
                                  (int64_t)record->time);
    }
}

/* NULL if the process has no probes that such a wait could have come from. */
static struct waits *waits_of(struct target *target, enum event_kind event)
{
    if (event == EVENT_OFFCPU)
        return &target->events.off_cpu;
    return target->events.runtime ? &target->events.runtime->lock_waits : NULL;
}

static void add_step(struct recorder *recorder, struct target *target,
                     const struct sample_record *step, const struct stack *stack,
                     struct books books)
{
    struct waits *waits = waits_of(target, step->key.event);
    struct gc_sink sink = {books, recorder->targets->options->listener.on_gc ? report_gc : NULL,
                           recorder};
    if (!waits)
        return;
    if (step->key.step == STEP_WAIT_BEGIN)
        waits_begin(waits, step, stack, books);
    else if (step->key.step == STEP_WAIT_END)
        waits_end(waits, step, books);
    else
        gc_tracker_add(&target->events.runtime->gcs, step, stack, &sink);
}

void recorder_add(struct recorder *recorder, const struct sample_record *record, struct span words)
{
    const struct sample_key *key = &record->key;
    bool ends_wait = key->step == STEP_WAIT_END;
    struct target *target = ends_wait ? id_map_get_pointer(&recorder->targets->by_pid, key->pid)
                                      : targets_sampled(recorder->targets, key);
    if (!target) {
        recorder->ledger.dropped += !ends_wait;
        return;
    }
    if (key->flags & SAMPLE_ESTIMATED && key->event != EVENT_OFFCPU)
        note_about(recorder->targets->notes, NOTE_ESTIMATED_LATE, &target->process,
                   "some %s are estimates: they came too fast for --max-overhead while dotprof was "
                   "busy or stopped; raise it for exact counts",
                   event_subject(key->event));
    struct books books =
        runtime_events_books(&target->events, &recorder->ledger, key->event, (int64_t)record->time);
    struct stack stack;
    /* Repeats of a stack that may come to mean other code have to be named in their turn. */
    if (!ends_wait && key->step != STEP_GC_SUSPEND &&
        stack_build(&stack, recorder->targets, target, record, words) && record->stack_id)
        keep_sending(recorder, record->stack_id);
    if (key->step == STEP_WHOLE)
        add_whole(recorder, record, &stack, books);
    else
        add_step(recorder, target, record, &stack, books);
}

static void collect_chunk(struct recorder *recorder, const struct chunk *chunk)
{
    union recorded_stack recorded = {.bits = id_map_get(&recorder->stacks, chunk->id)};
    struct values values = values_of(recorder, recorded.event, &chunk->repeats);
    if (recorded.sample)
        ledger_add_to(&recorder->ledger, recorded.sample, &values);
    else
        recorder->ledger.dropped += chunk->repeats.count;
    id_map_remove(&recorder->stacks, chunk->id);
    if (id_map_get(&recorder->uncounted, chunk->id))
        bpf_map_delete_elem(bpf_map__fd(recorder->targets->bpf->maps.uncounted), &chunk->id);
    id_map_remove(&recorder->uncounted, chunk->id);
}

void recorder_collect(struct recorder *recorder)
{
    static struct chunk_key keys[BATCH_SIZE];
    static struct chunk chunks[BATCH_SIZE];
    int map = bpf_map__fd(recorder->targets->bpf->maps.stacks);
    __u32 bucket;
    for (bool is_first = true, is_last = false; !is_last; is_first = false) {
        __u32 count = BATCH_SIZE, old = 0;
        is_last = bpf_map_lookup_batch(map, is_first ? NULL : &bucket, &bucket, keys, chunks,
                                       &count, NULL) != 0;
        if (is_last && errno != ENOENT) {
            note(recorder->targets->notes, NOTE_COUNTS_UNREAD,
                 "counts may be too low: reading them from BPF failed: %s", strerror(errno));
            return;
        }
        for (__u32 i = 0; i < count; i++) {
            if (keys[i].epoch == recorder->targets->bpf->bss->epoch)
                continue;
            collect_chunk(recorder, &chunks[i]);
            keys[old++] = keys[i];
        }
        if (old)
            bpf_map_delete_batch(map, keys, &old, NULL);
    }
}
