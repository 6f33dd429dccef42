#include "capture/trace_labels.h"

#include "base/text.h"
#include "formats/csharp/type_name.h"

static void add_type_name(const struct labelled_sample *sample, struct buffer *csharp)
{
    SCOPED_BUFFER(name);
    const struct sample_key *key = sample->key;
    struct type_query type = {.handle = key->type_handle,
                              .is_thrown = event_ops[key->event]->type == THROWN_TYPE};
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

void trace_labels_add(const struct labelled_sample *sample, const struct labels *given,
                      struct sample_labels *labels)
{
    struct model *model = sample->target->names.context->model;
    const struct process *process = &sample->target->process;
    const struct sample_key *key = sample->key;
    const struct event_ops *event = event_ops[key->event];
    model_label_number(model, labels, "pid", process->pid);
    model_label_text(model, labels, "process", span_from(process_name(process)));
    model_label_text(model, labels, "thread",
                     (struct span){key->thread, strnlen(key->thread, COMM_SIZE)});
    model_label_text(model, labels, "container_id", span_from(process->container_id));
    VECTOR_FOR_EACH (pair, &process->labels.pairs)
        model_label_text(model, labels, pair->key, span_from(pair->value));
    VECTOR_FOR_EACH (pair, &given->pairs)
        if (!labels_get(&process->labels, pair->key)[0])
            model_label_text(model, labels, pair->key, span_from(pair->value));
    if (event->type != NO_TYPE) {
        SCOPED_BUFFER(name);
        add_type_name(sample, &name);
        model_label_text(model, labels, "type", buffer_span(&name));
    }
    if (event->add_labels)
        event->add_labels(key, model, labels);
}
