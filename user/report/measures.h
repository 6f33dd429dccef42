/* The sample types of one profile, or those that two have in common and how to compare them. */
#pragma once

#include "report/options.h"

enum side {
    SIDE_OLD, /* or the only one */
    SIDE_NEW,
    SIDE_COUNT,
};

struct measure {
    const char *name, *unit;
    size_t types[SIDE_COUNT];
    bool is_rate; /* to be compared per second */
    int64_t
        durations[SIDE_COUNT]; /* what to divide each side by: one second, unless it is a rate */
    double grains[SIDE_COUNT]; /* what one chance event adds, in a difference; 0 if it is exact */
    double drift;              /* the part of itself by which it varies between runs anyway */
};

struct measures {
    const struct report_input *inputs;
    size_t side_count;
    struct measure items[MAX_SAMPLE_TYPES];
    size_t count, shown;
};

/* The one shown is options->type; else the last input's default, if they share it. */
void measures_find(struct measures *measures, const struct report_input *inputs, size_t side_count,
                   const struct report_options *options);
/* Per second, if it is a rate. */
double measure_scale(const struct measure *measure, enum side side);
/* In percent; infinite if the old value is zero and the new one is not. */
double measure_growth(const struct measure *measure, const int64_t values[SIDE_COUNT]);
/* Whether two runs of the same work could well differ so much. page/quantity.js has it too. */
bool measure_is_noise(const struct measure *measure, const int64_t values[SIDE_COUNT]);
/* Of each side, with signs. */
void measures_total(const struct measures *measures, const struct measure *measure,
                    int64_t totals[SIDE_COUNT]);
/* What the value would be, had its side lasted as long as the longer one. */
int64_t measure_stretch(const struct measure *measure, enum side side, int64_t value);
