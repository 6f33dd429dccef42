/* Gives a sample the labels of its process and of its event. */
#pragma once

#include "capture/target.h"

struct labelled_sample {
    struct target *target;
    const struct sample_record *record;
    struct span type;       /* its name in UTF-16, if the record has it */
    const frame_id *frames; /* the physical stack, leaf first */
    size_t frame_count;
};

/* `given` are the user's labels. */
void trace_labels_add(const struct labelled_sample *sample, const struct labels *given,
                      struct sample_labels *labels);
/* Only those that say whose it is. The thread's name may be empty. */
void trace_labels_add_process(struct model *model, const struct process *process,
                              struct span thread, const struct labels *given,
                              struct sample_labels *labels);
