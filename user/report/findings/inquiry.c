/* The questions that rules ask of a profile. */
#include "report/findings/rule.h"

#include "base/clock.h"
#include "report/activity.h"

static int64_t value_of(const struct inquiry *inquiry, uint32_t sample, enum value_id type)
{
    int column = inquiry->types[type];
    return column < 0 ? 0 : profile_values(inquiry->view->profile, sample)[column];
}

bool sample_waits_for_jit(const struct view *view, struct profile_sample sample)
{
    return activity_of(view, sample) == ACTIVITY_JIT && !sample_is_for_tiering(view, sample) &&
           !sample_passes(view, sample, "System.Reflection.Emit.");
}

static void add_sample(struct inquiry *inquiry, uint32_t id)
{
    const struct view *view = inquiry->view;
    struct profile_sample sample = profile_sample(view->profile, id);
    int64_t cpu = value_of(inquiry, id, VALUE_CPU);
    int64_t *parts = ranking_add(&inquiry->processes, process_key(view, sample), cpu)->parts;
    parts[PROCESS_JIT] += cpu && sample_waits_for_jit(view, sample) ? cpu : 0;
    parts[PROCESS_THROWING] += cpu && sample_is_throwing(view, sample) ? cpu : 0;
    parts[PROCESS_PAUSED] += value_of(inquiry, id, VALUE_GC_PAUSE);
    parts[PROCESS_ALLOCATED] += value_of(inquiry, id, VALUE_ALLOC_SPACE);
}

void inquiry_open(struct inquiry *inquiry, const struct view *view, struct findings *findings)
{
    const struct profile *profile = view->profile;
    *inquiry = (struct inquiry){
        .view = view,
        .findings = findings,
        .seconds = profile->duration > SECOND ? (double)profile->duration / SECOND : 1};
    for (size_t i = 0; i < VALUE_COUNT; i++)
        inquiry->types[i] = profile_find_type(profile, sample_types[i].name);
    for (uint32_t id = 1; id <= intern_count(&profile->samples); id++)
        if (profile_sample_counts(profile, id))
            add_sample(inquiry, id);
    VECTOR_FOR_EACH (vitals, &profile->vitals)
        if (vitals->figures.known)
            ranking_add(&inquiry->processes, process_key(view, vitals_subject(vitals)), 0)
                ->parts[PROCESS_VITALS] = vitals - profile->vitals.items + 1;
}

struct ranked_row inquiry_process(const struct inquiry *inquiry, struct row_key key)
{
    return ranking_find(&inquiry->processes, process_of(key));
}

const struct vitals *inquiry_vitals(const struct inquiry *inquiry, struct row_key key)
{
    static const struct vitals none;
    int64_t number = inquiry_process(inquiry, key).parts[PROCESS_VITALS];
    return number ? &inquiry->view->profile->vitals.items[number - 1].figures : &none;
}

struct question {
    const struct inquiry *inquiry;
    struct selection selection;
};

static int64_t weigh(const struct view *view, uint32_t id, const void *context)
{
    const struct question *question = context;
    int64_t value = value_of(question->inquiry, id, question->selection.type);
    return value &&
                   (!question->selection.keeps ||
                    question->selection.keeps(question->inquiry, profile_sample(view->profile, id)))
               ? value
               : 0;
}

void suspects_free(struct suspects *suspects)
{
    VECTOR_FREE(&suspects->all);
}

void inquiry_suspects(struct inquiry *inquiry, struct selection selection, struct suspects *out)
{
    if (inquiry->types[selection.type] >= 0)
        suspects_find(out, inquiry->view,
                      (struct suspect_query){weigh, &(struct question){inquiry, selection},
                                             !selection.is_by_method, selection.charge});
    inquiry->findings->failed |= out->failed;
}

static int64_t weigh_at(const struct question *question, uint32_t id, struct row_key key)
{
    const struct view *view = question->inquiry->view;
    int64_t value = weigh(view, id, question);
    if (!value)
        return 0;
    struct profile_sample sample = profile_sample(view->profile, id);
    struct row_key own = process_key(view, sample);
    if (key.function)
        row_key_set_line(&own, view->profile, responsible_frame(view->frames, sample));
    return is_same_process(own, key) && own.function == key.function &&
                   (own.line == key.line || question->selection.is_by_method)
               ? value
               : 0;
}

int64_t inquiry_sum(const struct inquiry *inquiry, struct selection selection, struct row_key key)
{
    int64_t sum = 0;
    for (uint32_t id = 1; id <= intern_count(&inquiry->view->profile->samples); id++)
        sum += weigh_at(&(struct question){inquiry, selection}, id, key);
    return sum;
}

int64_t inquiry_highest(const struct inquiry *inquiry, struct selection selection,
                        struct row_key key, enum label_key label)
{
    const struct profile *profile = inquiry->view->profile;
    int64_t highest = 0;
    for (uint32_t id = 1; id <= intern_count(&profile->samples); id++) {
        int64_t number = weigh_at(&(struct question){inquiry, selection}, id, key)
                             ? view_label(inquiry->view, profile_sample(profile, id), label).number
                             : 0;
        highest = number > highest ? number : highest;
    }
    return highest;
}
