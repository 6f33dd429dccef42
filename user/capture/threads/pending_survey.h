/* The requests and other async chains that the surveyed processes have pending. */
#pragma once

#include "capture/target_setup.h"

struct surveyed_chains {
    struct trace trace; /* held */
    int64_t count;
    bool is_estimate;
};

/* A zeroed one is empty. */
struct pending_survey {
    VECTOR(struct surveyed_chains) groups;
};

/* What cannot be read gets a note. */
void pending_survey_read(struct pending_survey *survey, struct target_setup *setup);
void pending_survey_free(struct pending_survey *survey, struct model *model);
