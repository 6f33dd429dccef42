#include "capture/trace_builder.h"

#include "base/text.h"
#include "capture/logical_stack.h"
#include "capture/trace_labels.h"
#include "kernel/known_code.h"
#include "runtimes/known_frames.h"
#include "symbols/memory_names.h"

enum {
    FILE_GRAIN = 4096,
};

struct builder {
    struct symbolizer *symbolizer;
    struct model *model;
    struct target *target;
    const struct sample_record *record;
    bool may_change, is_truncated;
    size_t frame_count;
    frame_id *frames; /* leaf first */
};

static void add_frame(struct builder *builder, frame_id frame)
{
    builder->frames[builder->frame_count++] = frame;
}

static void add_marker(struct builder *builder, const char *name)
{
    add_frame(builder, frame_unnamed(builder->model, span_from(""), span_from(name), 0));
}

/* What lies between the scheduler and dotprof's program at the end of a wait. */
static bool is_hook(const struct model *model, frame_id frame)
{
    return text_starts_with_any(model_text(model, model_frame(model, frame).name),
                                "bpf_ __bpf_ __traceiter_ trace_ finish_task_switch __switch_to");
}

static void add_kernel_frames(struct builder *builder, struct cursor frames)
{
    bool is_wait = builder->record->key.event == EVENT_OFFCPU;
    for (uint64_t is_caller = 0; cursor_left(&frames); is_caller = 1) {
        frame_id frame =
            symbolizer_locate_in_kernel(builder->symbolizer, cursor_u64(&frames) - is_caller);
        if (!is_wait || builder->frame_count || !is_hook(builder->model, frame))
            add_frame(builder, frame);
    }
}

/* A file's names can be had at any time, so its code counts as known in whole pages. */
static void tell_known_code(const struct builder *builder, const struct frame_query *query)
{
    uint64_t start = query->code_start, end = query->code_end;
    if (!end && !query->may_change && mapping_is_file(query->mapping)) {
        if (query->mapping->module && query->mapping->module->is_elf)
            return; /* BPF knows these by their unwind tables */
        start = query->address - query->address % FILE_GRAIN;
        end = start + FILE_GRAIN;
    }
    known_code_set(builder->symbolizer->programs, &builder->record->key,
                   end ? start : query->address, end ? end : query->address + 1,
                   !query->is_logged && (!query->may_change || query->is_seasoned));
}

/* False if the walk left the process's code: what follows such a frame is noise. */
static bool add_user_frames(struct builder *builder, struct cursor frames)
{
    struct target *target = builder->target;
    bool is_same_program =
        !target->start_stack || target->start_stack == builder->record->key.start_stack;
    for (bool is_leaf = true; cursor_left(&frames); is_leaf = false) {
        struct frame_query query = {.process = &target->process,
                                    .address = cursor_u64(&frames) & ~FRAME_PASSED,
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
        tell_known_code(builder, &query);
    }
    return true;
}

/* For the frames from `first` on, which have these addresses. */
static void mend_line_of_array(struct builder *builder, size_t first, struct cursor addresses,
                               const struct sample_labels *labels)
{
    struct model *model = builder->model;
    struct span type = model_find_label(model, labels, "type"),
                element = span_without_suffix(type, "[]");
    for (size_t i = first; element.size < type.size && i < builder->frame_count; i++) {
        struct frame_query query = {.address = cursor_u64(&addresses) & ~FRAME_PASSED,
                                    .time = builder->record->time};
        if (!file_is_managed(model_text(model, model_frame(model, builder->frames[i]).file)))
            continue;
        frame_id truer = memory_names_locate_array(&builder->target->names, &query, element);
        builder->frames[i] = truer ? truer : builder->frames[i];
        return;
    }
}

static frame_id locate_awaiter(void *context, uint64_t address)
{
    struct builder *builder = context;
    struct process *process = &builder->target->process;
    struct frame_query query = {.process = process,
                                .mapping = address_space_find(&process->code, address),
                                .address = address,
                                .time = builder->record->time};
    frame_id frame =
        query.mapping ? symbolizer_locate(builder->symbolizer, &builder->target->names, &query) : 0;
    builder->may_change |= query.may_change;
    return frame;
}

/* For the frames from `first` on, which have these addresses. */
static void add_async(struct builder *builder, size_t first, struct span addresses,
                      struct span trailer, struct sample_labels *labels)
{
    struct process_names *names = &builder->target->names;
    size_t count = builder->frame_count - first;
    struct async_sample sample = {.event = builder->record->key.event,
                                  .frames = builder->frames + first,
                                  .frame_count = count,
                                  .addresses = addresses,
                                  .trailer = trailer,
                                  .locate = locate_awaiter,
                                  .context = builder,
                                  .kept = count};
    process_names_async(names)->read_sample(names, &sample);
    builder->may_change |= sample.may_change;
    logical_stack_add_labels(builder->model, &sample, labels);
    if (names->context->has_logical_stacks)
        builder->frame_count =
            first + logical_stack_apply(builder->model, &sample, builder->frames + first,
                                        &builder->is_truncated);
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

    frame_id frames[MAX_KERNEL_FRAMES + MAX_USER_FRAMES + MAX_ADDED_FRAMES + 1];
    struct builder builder = {.symbolizer = symbolizer,
                              .model = symbolizer->context.model,
                              .target = target,
                              .record = record,
                              .frames = frames};
    add_kernel_frames(&builder, cursor_over(kernel));
    size_t first = builder.frame_count;
    if (!step_has_stack(key->step))
        add_marker(&builder, "no trigger seen");
    else
        builder.is_truncated = !add_user_frames(&builder, cursor_over(user)) ||
                               key->flags & SAMPLE_TRUNCATED || !builder.frame_count;
    struct sample_labels labels;
    labels.count = 0;
    trace_labels_add(&(struct labelled_sample){target, record, type, frames, builder.frame_count},
                     given, &labels);
    if (event_ops[key->event]->type == ALLOCATED_TYPE)
        mend_line_of_array(&builder, first, cursor_over(user), &labels);
    if (user.size && process_names_async(&target->names))
        add_async(&builder, first, user, cursor_rest(&cursor), &labels);
    if (builder.is_truncated)
        add_marker(&builder, "truncated");
    *may_change = builder.may_change;
    return (struct trace){model_add_stack(builder.model, frames, builder.frame_count),
                          model_add_labels(builder.model, &labels)};
}
