#include "capture/logical_stack.h"

#include "base/text.h"
#include "report/frame_kind.h"
#include "runtimes/known_frames.h"
#include "symbols/frame_names.h"

#define IN_PAUSE "async: callers not read during a GC pause"

static struct span name_of(const struct model *model, frame_id frame)
{
    return model_text(model, model_frame(model, frame).name);
}

static bool is_application(struct span name, struct span file)
{
    return !frame_name_is_place(name) && file_is_managed(file) &&
           !frame_is_framework(name, span_basename(file));
}

bool frame_is_application(const struct model *model, frame_id id)
{
    return model_frame_has(model, id, TRAIT_APPLICATION, is_application);
}

static bool is_compiled_lambda(struct span name, struct span file)
{
    (void)file;
    return frame_is_compiled_lambda(name);
}

/* ASP.NET Core compiles such a method for each handler, and the JIT may inline the handler there.
 */
static bool is_invoker(const struct model *model, frame_id frame, frame_id caller)
{
    return model_frame_has(model, frame, TRAIT_INVOKER, is_compiled_lambda) &&
           text_starts_with_any(name_of(model, caller),
                                "Microsoft.AspNetCore.Mvc.Infrastructure. "
                                "Microsoft.Extensions.Internal.ObjectMethodExecutor "
                                "Microsoft.AspNetCore.Http.RequestDelegateFactory "
                                "Microsoft.AspNetCore.Routing.EndpointMiddleware");
}

/* The frame that the handler goes below, or the count for above all; SIZE_MAX if it is not needed.
 */
static size_t find_handler_place(const struct model *model, const frame_id *frames, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (frame_is_application(model, frames[i]))
            return SIZE_MAX;
        if (i + 1 < count && is_invoker(model, frames[i], frames[i + 1]))
            return i;
    }
    return count;
}

size_t logical_stack_apply(struct model *model, const struct async_sample *sample, frame_id *frames,
                           bool *is_truncated)
{
    size_t count = sample->kept;
    if (count < sample->frame_count || sample->awaiter_count)
        *is_truncated = sample->is_cut;
    for (size_t i = 0; i < sample->awaiter_count; i++)
        frames[count++] = sample->awaiters[i];
    if (sample->is_in_pause)
        frames[count++] = frame_named(model, span_from(""), span_from(IN_PAUSE), span_from(""));
    size_t place = sample->handler && frame_is_application(model, sample->handler)
                       ? find_handler_place(model, frames, count)
                       : SIZE_MAX;
    if (place == SIZE_MAX)
        return count;
    memmove(frames + place + 1, frames + place, (count - place) * sizeof(*frames));
    frames[place] = sample->handler;
    return count + 1;
}

void logical_stack_add_labels(struct model *model, const struct async_sample *sample,
                              struct sample_labels *labels)
{
    model_label_text(model, labels, "endpoint", sample->endpoint);
    if (!sample->trace_id[0] || !sample->span_id[0])
        return;
    model_label_text(model, labels, "trace_id", span_from(sample->trace_id));
    model_label_text(model, labels, "span_id", span_from(sample->span_id));
}
