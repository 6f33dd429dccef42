/* Makes a sample's stack logical, and labels it with its request. */
#pragma once

#include "symbols/async_namer.h"

enum {
    MAX_ADDED_FRAMES = MAX_AWAITERS + 2,
};

bool frame_is_application(const struct model *model, frame_id id);

/*
 * `frames` are those of the sample, with room for so many more. Returns their new count.
 * `is_truncated` tells whether the stack lacks its root, before and after.
 */
size_t logical_stack_apply(struct model *model, const struct async_sample *sample, frame_id *frames,
                           bool *is_truncated);
void logical_stack_add_labels(struct model *model, const struct async_sample *sample,
                              struct sample_labels *labels);
