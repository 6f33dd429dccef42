#include "symbols/late_frames.h"

frame_id late_frames_add(struct late_frames *late, struct model *model, frame_id meanwhile,
                         uint64_t key)
{
    struct frame distinct = model_frame(model, meanwhile);
    distinct.address = key;
    distinct.space = model_space(model, &late->space);
    frame_id frame = distinct.space ? model_add_frame(model, distinct) : 0;
    if (!frame || model_frame_was_named(model, frame))
        return frame ? frame : meanwhile;
    if (!VECTOR_PUSH(&late->all, (struct late_frame){key, frame}))
        return meanwhile;
    model_name_frame(model, frame, meanwhile);
    model_hold_frame(model, frame);
    return frame;
}

void late_frames_release(struct late_frames *late, struct model *model)
{
    VECTOR_FOR_EACH (each, &late->all)
        model_release_frame(model, each->frame);
    VECTOR_FREE(&late->all);
    late->space = 0;
}
