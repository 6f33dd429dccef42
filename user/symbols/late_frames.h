/* Frames that stand in stacks while a worker looks for the file that will name them better. */
#pragma once

#include "model/model.h"

/* A zeroed one is empty. */
struct late_frames {
    VECTOR(struct late_frame {
        uint64_t key;
        frame_id frame; /* held */
    }) all;
    uint32_t space;
};

/* A frame that reads as `meanwhile` for now. `key` is what will name it. */
frame_id late_frames_add(struct late_frames *late, struct model *model, frame_id meanwhile,
                         uint64_t key);
/* Leaves it empty. Each frame stays as it reads now. */
void late_frames_release(struct late_frames *late, struct model *model);
