#include "capture/trace_builder.h"

#include "base/text.h"
#include "events/gc_names.h"
#include "formats/csharp/type_name.h"

struct builder {
    struct stack *stack;
    struct symbolizer *symbolizer;
    struct profile *profile;
    struct target *target;
    const struct sample_record *record;
    bool may_change;
};

static void add_text(struct builder *builder, const char *key, const char *text)
{
    stack_add_text(builder->stack, builder->profile, key, span_from(text));
}

static void add_type_label(struct builder *builder, struct span units)
{
    SCOPED_BUFFER(name);
    SCOPED_BUFFER(csharp);
    const struct sample_key *key = &builder->record->key;
    struct type_query type = {key->type_handle, key->event == EVENT_EXCEPTIONS};
    text_add_utf16(&name, units);
    if (key->type_handle)
        process_names_add_type(&builder->target->names, type, &csharp);
    else if (key->flags & SAMPLE_TYPE_CUT)
        buffer_printf(&csharp, "%s...", buffer_text(&name));
    else
        type_name_add_csharp(&csharp, buffer_span(&name));
    if (key->type_handle && !csharp.size)
        note_about(builder->symbolizer->context.notes, NOTE_UNKNOWN_TYPES,
                   &builder->target->process, "some types are [unknown]: %s",
                   process_names_type_problem(&builder->target->names));
    add_text(builder, "type", csharp.size ? buffer_text(&csharp) : "[unknown]");
}

static void add_labels(struct builder *builder, const struct labels *given, struct span type)
{
    const struct process *process = &builder->target->process;
    const struct sample_key *key = &builder->record->key;
    stack_add_number(builder->stack, builder->profile, "pid", process->pid);
    add_text(builder, "process", process_name(process));
    stack_add_text(builder->stack, builder->profile, "thread",
                   (struct span){key->thread, strnlen(key->thread, COMM_SIZE)});
    add_text(builder, "container_id", process->container_id);
    VECTOR_FOR_EACH (pair, &process->labels.pairs)
        add_text(builder, pair->key, pair->value);
    VECTOR_FOR_EACH (pair, &given->pairs)
        if (!labels_get(&process->labels, pair->key)[0])
            add_text(builder, pair->key, pair->value);
    bool is_allocation = key->event == EVENT_ALLOC || key->event == EVENT_LOH;
    if (is_allocation || key->event == EVENT_EXCEPTIONS)
        add_type_label(builder, type);
    if (is_allocation)
        add_text(builder, "heap", gc_heap_name(key->detail));
    stack_add_number(builder->stack, builder->profile, "bytes", (int64_t)key->object_size);
    if (key->flags & SAMPLE_ESTIMATED)
        stack_mark_estimated(builder->stack, builder->profile);
}

static void add_location(struct builder *builder, uint32_t location)
{
    builder->stack->locations[builder->stack->location_count++] = location;
}

static void add_marker(struct builder *builder, const char *name)
{
    add_location(builder,
                 frames_unnamed(&builder->symbolizer->context.frames, 0, span_from(name), 0));
}

static void add_kernel_frames(struct builder *builder, struct cursor frames)
{
    struct symbolizer *symbolizer = builder->symbolizer;
    for (uint64_t is_caller = 0; cursor_left(&frames); is_caller = 1)
        add_location(builder, kernel_names_locate(&symbolizer->kernel, &symbolizer->context,
                                                  cursor_u64(&frames) - is_caller));
}

/* False if the walk left the process's code: what follows such a frame is noise. */
static bool add_user_frames(struct builder *builder, struct cursor frames)
{
    struct target *target = builder->target;
    bool is_same_program =
        !target->start_stack || target->start_stack == builder->record->key.start_stack;
    for (bool is_leaf = true; cursor_left(&frames); is_leaf = false) {
        struct frame_query query = {.process = &target->process,
                                    .address = cursor_u64(&frames),
                                    .time = builder->record->time};
        if (query.address == HIJACKED_ADDRESS && !is_leaf) {
            add_marker(builder, "hijacked");
            continue;
        }
        query.mapping =
            is_same_program ? address_space_find(&target->process.code, query.address) : NULL;
        if (query.mapping || is_leaf)
            add_location(builder, symbolizer_locate(builder->symbolizer, &target->names, &query));
        builder->may_change |= query.may_change;
        if (!query.mapping)
            return false;
    }
    return true;
}

bool stack_build(struct stack *stack, struct targets *targets, struct target *target,
                 const struct sample_record *record, struct span words)
{
    const struct sample_key *key = &record->key;
    struct cursor cursor = cursor_over(words);
    struct span type = cursor_take(&cursor, key->type_words * sizeof(__u64));
    struct span kernel = span_head(cursor_take(&cursor, key->kernel_frames * sizeof(__u64)),
                                   MAX_KERNEL_FRAMES * sizeof(__u64));
    struct span user = span_head(cursor_take(&cursor, key->user_frames * sizeof(__u64)),
                                 MAX_USER_FRAMES * sizeof(__u64));

    struct builder builder = {.stack = stack,
                              .symbolizer = targets->symbolizer,
                              .profile = targets->symbolizer->context.frames.profile,
                              .target = target,
                              .record = record};
    stack->label_count = stack->location_count = 0;
    add_labels(&builder, &targets->options->scope.labels, type);
    add_kernel_frames(&builder, cursor_over(kernel));
    if (!step_has_stack(key->step))
        add_marker(&builder, "no trigger seen");
    else if (!add_user_frames(&builder, cursor_over(user)) || key->flags & SAMPLE_TRUNCATED ||
             !stack->location_count)
        add_marker(&builder, "truncated");
    return builder.may_change;
}
