#include "capture/recorder.h"

#include "base/clock.h"
#include "base/text.h"
#include "dotnet/gc_names.h"
#include "dotnet/type_name.h"

#include <errno.h>

enum {
    MAX_LABELS = 8,
    MAX_LOCATIONS = MAX_KERNEL_FRAMES + MAX_USER_FRAMES + 1,
    BATCH_SIZE = 512,
};

static const struct {
    enum event event;
    const char *name, *unit;
} columns[COLUMN_COUNT] = {
    [COLUMN_SAMPLES] = {EVENT_CPU, "samples", "count"},
    [COLUMN_CPU] = {EVENT_CPU, "cpu", "nanoseconds"},
    [COLUMN_GC_TRIGGERS] = {EVENT_GC, "gc_triggers", "count"},
    [COLUMN_INDUCED_GCS] = {EVENT_GC, "induced_gcs", "count"},
    [COLUMN_ALLOC_OBJECTS] = {EVENT_ALLOC, "alloc_objects", "count"},
    [COLUMN_ALLOC_SPACE] = {EVENT_ALLOC, "alloc_space", "bytes"},
};

/* Fits an id_map's value. */
union recorded_stack {
    struct {
        uint32_t sample;
        uint16_t event, detail;
    };
    uint64_t bits;
};

struct sample_builder {
    struct profile *profile;
    struct profile_label labels[MAX_LABELS];
    uint32_t locations[MAX_LOCATIONS];
    size_t label_count, location_count;
    bool may_change;
};

void recorder_init(struct recorder *recorder, const struct capture_options *options,
                   struct symbolizer *symbolizer, struct dotprof_bpf *bpf)
{
    struct profile *profile = symbolizer->context.frames.profile;
    *recorder = (struct recorder){.profile = profile, .symbolizer = symbolizer, .bpf = bpf};
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        if (!captures(options, columns[i].event))
            continue;
        struct profile_value_type type = {.name = profile_add_text(profile, columns[i].name)};
        type.unit = profile_add_text(profile, columns[i].unit);
        recorder->columns[i] = profile->type_count;
        profile->types[profile->type_count++] = type;
    }
    enum column shown = captures(options, EVENT_CPU)  ? COLUMN_CPU
                        : captures(options, EVENT_GC) ? COLUMN_GC_TRIGGERS
                                                      : COLUMN_ALLOC_SPACE;
    profile->period_type = profile->types[recorder->columns[shown]];
    profile->default_type = profile->period_type.name;
    profile->period = shown == COLUMN_CPU ? SECOND / options->frequency : 1;
}

void recorder_free(struct recorder *recorder)
{
    id_map_free(&recorder->stacks);
    id_map_free(&recorder->uncounted);
}

static void add_weights(struct recorder *recorder, union recorded_stack stack,
                        const struct weights *weights)
{
    int64_t count = (int64_t)weights->count;
    if (!stack.sample) {
        recorder->dropped += weights->count;
        return;
    }
    int64_t *values = profile_values(recorder->profile, stack.sample);
    const size_t *at = recorder->columns;
    if (stack.event == EVENT_CPU) {
        values[at[COLUMN_SAMPLES]] += count;
        values[at[COLUMN_CPU]] += count * recorder->profile->period;
    } else if (stack.event == EVENT_GC) {
        values[at[COLUMN_GC_TRIGGERS]] += count;
        values[at[COLUMN_INDUCED_GCS]] += gc_reason_is_induced(stack.detail) ? count : 0;
    } else {
        values[at[COLUMN_ALLOC_OBJECTS]] += (int64_t)weights->objects;
        values[at[COLUMN_ALLOC_SPACE]] += (int64_t)weights->bytes;
    }
}

static void add_label(struct sample_builder *builder, const char *key, struct span text,
                      int64_t number)
{
    struct profile_label label = {.text = profile_add_string(builder->profile, text),
                                  .number = number};
    if ((label.text || number) && (label.key = profile_add_text(builder->profile, key)))
        builder->labels[builder->label_count++] = label;
}

static void add_type_label(struct sample_builder *builder, const struct sample_key *key,
                           struct span units)
{
    SCOPED_BUFFER(name);
    SCOPED_BUFFER(csharp);
    text_add_utf16(&name, units);
    if (key->flags & SAMPLE_TYPE_CUT)
        buffer_printf(&csharp, "%s...", buffer_text(&name));
    else
        type_name_add_csharp(&csharp, name.size ? buffer_span(&name) : span_from("[unknown]"));
    add_label(builder, "type", buffer_span(&csharp), 0);
}

static void add_labels(struct sample_builder *builder, const struct process *process,
                       const struct sample_key *key, struct span type)
{
    add_label(builder, "pid", span_from(""), process->pid);
    add_label(builder, "process", span_from(process_name(process)), 0);
    add_label(builder, "thread", (struct span){key->thread, strnlen(key->thread, COMM_SIZE)}, 0);
    add_label(builder, "container_id", span_from(process->container_id), 0);
    if (key->event == EVENT_GC)
        add_label(builder, "reason", span_from(gc_reason_name(key->detail)), 0);
    if (key->event == EVENT_ALLOC) {
        add_type_label(builder, key, type);
        add_label(builder, "heap", span_from(gc_heap_name(key->detail)), 0);
    }
}

static void add_kernel_frames(struct sample_builder *builder, struct symbolizer *symbolizer,
                              struct cursor frames)
{
    for (uint64_t is_caller = 0; cursor_left(&frames); is_caller = 1)
        builder->locations[builder->location_count++] = kernel_names_locate(
            &symbolizer->kernel, &symbolizer->context, cursor_u64(&frames) - is_caller);
}

/* False if the walk left the process's code: what follows such a frame is noise. */
static bool add_user_frames(struct sample_builder *builder, struct symbolizer *symbolizer,
                            struct target *target, const struct announcement *announcement,
                            struct cursor frames)
{
    bool is_same_program =
        !target->start_stack || target->start_stack == announcement->key.start_stack;
    for (bool is_leaf = true; cursor_left(&frames); is_leaf = false) {
        struct frame_query query = {.process = &target->process,
                                    .address = cursor_u64(&frames),
                                    .time = announcement->time};
        if (query.address == HIJACKED_ADDRESS && !is_leaf) {
            builder->locations[builder->location_count++] =
                frames_unnamed(&symbolizer->context.frames, 0, span_from("hijacked"), 0);
            continue;
        }
        query.mapping =
            is_same_program ? address_space_find(&target->process.code, query.address) : NULL;
        if (query.mapping || is_leaf)
            builder->locations[builder->location_count++] =
                symbolizer_locate(symbolizer, &target->names, &query);
        builder->may_change |= query.may_change;
        if (!query.mapping)
            return false;
    }
    return true;
}

static void keep_announcing(struct recorder *recorder, uint64_t stack_id)
{
    if (!id_map_get(&recorder->uncounted, stack_id) &&
        id_map_put(&recorder->uncounted, stack_id, true))
        bpf_map_update_elem(bpf_map__fd(recorder->bpf->maps.uncounted), &stack_id, &(__u8){true},
                            BPF_ANY);
}

static uint32_t add_sample(struct recorder *recorder, struct target *target,
                           const struct announcement *announcement, struct span words)
{
    const struct sample_key *key = &announcement->key;
    struct cursor cursor = cursor_over(words);
    struct span type = cursor_take(&cursor, key->type_words * sizeof(__u64));
    struct span kernel = span_head(cursor_take(&cursor, key->kernel_frames * sizeof(__u64)),
                                   MAX_KERNEL_FRAMES * sizeof(__u64));
    struct span user = span_head(cursor_take(&cursor, key->user_frames * sizeof(__u64)),
                                 MAX_USER_FRAMES * sizeof(__u64));

    struct sample_builder builder = {.profile = recorder->profile};
    add_labels(&builder, &target->process, key, type);
    add_kernel_frames(&builder, recorder->symbolizer, cursor_over(kernel));
    if (!add_user_frames(&builder, recorder->symbolizer, target, announcement, cursor_over(user)) ||
        key->flags & SAMPLE_TRUNCATED || !builder.location_count)
        builder.locations[builder.location_count++] =
            frames_unnamed(&recorder->symbolizer->context.frames, 0, span_from("truncated"), 0);
    /* Repeats of this stack may mean other code, so each has to be named in its turn. */
    if (builder.may_change && announcement->stack_id)
        keep_announcing(recorder, announcement->stack_id);
    return profile_add_sample(recorder->profile,
                              (struct profile_sample){builder.labels, builder.label_count,
                                                      builder.locations, builder.location_count});
}

void recorder_add(struct recorder *recorder, struct target *target,
                  const struct announcement *announcement, struct span words)
{
    union recorded_stack stack = {.event = announcement->key.event,
                                  .detail = announcement->key.detail};
    stack.sample = target ? add_sample(recorder, target, announcement, words) : 0;
    add_weights(recorder, stack, &announcement->weights);
    /* If this fails, the repeats count as dropped. */
    if (stack.sample && announcement->stack_id &&
        !id_map_get(&recorder->stacks, announcement->stack_id))
        id_map_put(&recorder->stacks, announcement->stack_id, stack.bits);
}

static void collect_chunk(struct recorder *recorder, const struct chunk *chunk)
{
    add_weights(recorder, (union recorded_stack){.bits = id_map_get(&recorder->stacks, chunk->id)},
                &chunk->repeats);
    id_map_remove(&recorder->stacks, chunk->id);
    if (id_map_get(&recorder->uncounted, chunk->id))
        bpf_map_delete_elem(bpf_map__fd(recorder->bpf->maps.uncounted), &chunk->id);
    id_map_remove(&recorder->uncounted, chunk->id);
}

void recorder_collect(struct recorder *recorder)
{
    static struct chunk_key keys[BATCH_SIZE];
    static struct chunk chunks[BATCH_SIZE];
    int map = bpf_map__fd(recorder->bpf->maps.stacks);
    __u32 bucket;
    for (bool is_first = true, is_last = false; !is_last; is_first = false) {
        __u32 count = BATCH_SIZE, old = 0;
        is_last = bpf_map_lookup_batch(map, is_first ? NULL : &bucket, &bucket, keys, chunks,
                                       &count, NULL) != 0;
        if (is_last && errno != ENOENT) {
            note(recorder->symbolizer->context.notes,
                 "counts may be too low: reading them from BPF failed: %s", strerror(errno));
            return;
        }
        for (__u32 i = 0; i < count; i++) {
            if (keys[i].epoch == recorder->bpf->bss->epoch)
                continue;
            collect_chunk(recorder, &chunks[i]);
            keys[old++] = keys[i];
        }
        if (old)
            bpf_map_delete_batch(map, keys, &old, NULL);
    }
}
