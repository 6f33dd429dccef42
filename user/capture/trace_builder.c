#include "capture/trace_builder.h"

#include "base/text.h"
#include "formats/csharp/type_name.h"

struct builder {
    struct symbolizer *symbolizer;
    struct model *model;
    struct target *target;
    const struct sample_record *record;
    bool may_change;
    size_t frame_count;
    frame_id *frames; /* leaf first */
};

static void add_type_name(const struct builder *builder, struct span units, struct buffer *csharp)
{
    SCOPED_BUFFER(name);
    const struct sample_key *key = &builder->record->key;
    struct type_query type = {key->type_handle, event_ops[key->event]->type == THROWN_TYPE};
    text_add_utf16(&name, units);
    if (key->type_handle)
        process_names_add_type(&builder->target->names, type, csharp);
    else if (key->flags & SAMPLE_TYPE_CUT)
        buffer_printf(csharp, "%s...", buffer_text(&name));
    else
        type_name_add_csharp(csharp, buffer_span(&name));
    if (!csharp->size)
        buffer_add_text(csharp, "[unknown]");
}

static labels_id build_labels(const struct builder *builder, const struct labels *given,
                              struct span type)
{
    struct model *model = builder->model;
    const struct process *process = &builder->target->process;
    const struct sample_key *key = &builder->record->key;
    const struct event_ops *event = event_ops[key->event];
    struct sample_labels labels;
    labels.count = 0;
    model_label_number(model, &labels, "pid", process->pid);
    model_label_text(model, &labels, "process", span_from(process_name(process)));
    model_label_text(model, &labels, "thread",
                     (struct span){key->thread, strnlen(key->thread, COMM_SIZE)});
    model_label_text(model, &labels, "container_id", span_from(process->container_id));
    VECTOR_FOR_EACH (pair, &process->labels.pairs)
        model_label_text(model, &labels, pair->key, span_from(pair->value));
    VECTOR_FOR_EACH (pair, &given->pairs)
        if (!labels_get(&process->labels, pair->key)[0])
            model_label_text(model, &labels, pair->key, span_from(pair->value));
    if (event->type != NO_TYPE) {
        SCOPED_BUFFER(name);
        add_type_name(builder, type, &name);
        model_label_text(model, &labels, "type", buffer_span(&name));
    }
    if (event->add_labels)
        event->add_labels(key, model, &labels);
    return model_add_labels(model, &labels);
}

static void add_frame(struct builder *builder, frame_id frame)
{
    builder->frames[builder->frame_count++] = frame;
}

static void add_marker(struct builder *builder, const char *name)
{
    add_frame(builder, frame_unnamed(builder->model, span_from(""), span_from(name), 0));
}

static void add_kernel_frames(struct builder *builder, struct cursor frames)
{
    for (uint64_t is_caller = 0; cursor_left(&frames); is_caller = 1)
        add_frame(builder, symbolizer_locate_in_kernel(builder->symbolizer,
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
            add_frame(builder, symbolizer_locate(builder->symbolizer, &target->names, &query));
        builder->may_change |= query.may_change;
        if (!query.mapping)
            return false;
    }
    return true;
}

struct trace trace_build(struct symbolizer *symbolizer, struct target *target,
                         const struct labels *given, const struct sample_record *record,
                         struct span words, bool *may_change)
{
    const struct sample_key *key = &record->key;
    struct cursor cursor = cursor_over(words);
    struct span type = cursor_take(&cursor, key->type_words * sizeof(__u64));
    struct span kernel = span_head(cursor_take(&cursor, key->kernel_frames * sizeof(__u64)),
                                   MAX_KERNEL_FRAMES * sizeof(__u64));
    struct span user = span_head(cursor_take(&cursor, key->user_frames * sizeof(__u64)),
                                 MAX_USER_FRAMES * sizeof(__u64));

    frame_id frames[MAX_KERNEL_FRAMES + MAX_USER_FRAMES + 1];
    struct builder builder = {.symbolizer = symbolizer,
                              .model = symbolizer->context.model,
                              .target = target,
                              .record = record,
                              .frames = frames};
    labels_id labels = build_labels(&builder, given, type);
    add_kernel_frames(&builder, cursor_over(kernel));
    if (!step_has_stack(key->step))
        add_marker(&builder, "no trigger seen");
    else if (!add_user_frames(&builder, cursor_over(user)) || key->flags & SAMPLE_TRUNCATED ||
             !builder.frame_count)
        add_marker(&builder, "truncated");
    *may_change = builder.may_change;
    return (struct trace){model_add_stack(builder.model, frames, builder.frame_count), labels};
}
