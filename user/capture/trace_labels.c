#include "capture/trace_labels.h"

#include "base/text.h"
#include "formats/csharp/type_name.h"
#include "process/workload.h"
#include "runtimes/known_frames.h"
#include "symbols/memory_names.h"

static void add_type_name(const struct labelled_sample *sample, struct buffer *csharp)
{
    SCOPED_BUFFER(name);
    const struct sample_key *key = &sample->record->key;
    struct type_query type = {.handle = key->type_handle,
                              .is_thrown = event_ops[key->event]->type == THROWN_TYPE};
    if (key->event == EVENT_CONTENTION) {
        type.locked = sample->record->weights.locked;
        type.lock_id = key->lock;
    }
    text_add_utf16(&name, sample->type);
    if (key->type_handle)
        process_names_add_type(&sample->target->names, type, csharp);
    else if (key->flags & SAMPLE_TYPE_CUT)
        buffer_printf(csharp, "%s...", buffer_text(&name));
    else
        type_name_add_csharp(csharp, buffer_span(&name));
    if (!csharp->size)
        buffer_add_text(csharp, "[unknown]");
}

/* By `throw;`, or by ExceptionDispatchInfo.Throw, which is how an await raises one. */
static bool is_rethrow(const struct labelled_sample *sample, const struct model *model)
{
    for (size_t i = 0; !sample->record->key.detail && i < sample->frame_count; i++) {
        struct frame frame = model_frame(model, sample->frames[i]);
        struct span name = model_text(model, frame.name);
        if (frame_is_rethrower(name))
            return true;
        if (file_is_managed(model_text(model, frame.file)) && !frame_is_dispatcher(name) &&
            !frame_is_stub(name))
            return false;
    }
    return sample->record->key.detail;
}

static void add_cpu_labels(const struct labelled_sample *sample, struct model *model,
                           struct sample_labels *labels)
{
    SCOPED_BUFFER(method);
    const struct code_namer *namer = sample->target->names.namer;
    struct type_query compiled = {
        .handle = sample->record->key.type_handle, .time = sample->record->time, .is_method = true};
    if (compiled.handle && namer && namer->add_type)
        memory_names_add_type(&sample->target->names, compiled, &method);
    model_label_text(model, labels, "compiling", buffer_span(&method));
    if (sample->frame_count && model_frame(model, sample->frames[0]).is_at_call)
        model_label_text(model, labels, "at_call", span_from("true"));
}

void trace_labels_add_process(struct model *model, const struct process *process,
                              struct span thread, const struct labels *given,
                              struct sample_labels *labels)
{
    model_label_number(model, labels, "pid", process->pid);
    model_label_text(model, labels, "process", span_from(process_name(process)));
    model_label_text(model, labels, "thread", thread);
    model_label_text(model, labels, "container_id", span_from(process->container_id));
    VECTOR_FOR_EACH (pair, &process->labels.pairs)
        model_label_text(model, labels, pair->key, span_from(pair->value));
    VECTOR_FOR_EACH (pair, &given->pairs)
        model_label_text(model, labels, pair->key, span_from(pair->value));
    const char *pod = labels_get(&process->labels, "pod");
    model_label_text(model, labels, "service_name",
                     workload_of(span_from(pod[0] ? pod : labels_get(given, "pod"))));
}

void trace_labels_add(const struct labelled_sample *sample, const struct labels *given,
                      struct sample_labels *labels)
{
    struct model *model = sample->target->names.context->model;
    const struct sample_key *key = &sample->record->key;
    const struct event_ops *event = event_ops[key->event];
    trace_labels_add_process(model, &sample->target->process,
                             (struct span){key->thread, strnlen(key->thread, COMM_SIZE)}, given,
                             labels);
    if (event->type != NO_TYPE && (event->type != LOCKED_TYPE || key->type_handle)) {
        SCOPED_BUFFER(name);
        add_type_name(sample, &name);
        model_label_text(model, labels, "type", buffer_span(&name));
    }
    if (event->type == THROWN_TYPE && is_rethrow(sample, model))
        model_label_text(model, labels, "rethrown", span_from("true"));
    if (key->event == EVENT_CPU)
        add_cpu_labels(sample, model, labels);
    if (event->add_labels)
        event->add_labels(key, model, labels);
}
