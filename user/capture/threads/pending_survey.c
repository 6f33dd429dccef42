#include "capture/threads/pending_survey.h"

#include "base/clock.h"
#include "capture/pending_chains.h"
#include "capture/trace_labels.h"

#define LONGEST_READING SECOND
#define SHORTEST_READING (100 * MILLISECOND)
#define ALL_READINGS (3 * SECOND)

void pending_survey_free(struct pending_survey *survey, struct model *model)
{
    VECTOR_FOR_EACH (group, &survey->groups)
        model_release(model, group->trace);
    VECTOR_FREE(&survey->groups);
}

static void add_groups(struct pending_survey *survey, struct target_setup *setup,
                       const struct target *target, const struct pending_chains *chains)
{
    struct model *model = setup->probes->model;
    struct sample_labels common = {0};
    trace_labels_add_process(model, &target->process, span_from(""), &setup->scope->labels,
                             &common);
    VECTOR_FOR_EACH (group, &chains->groups) {
        struct sample_labels labels = common;
        model_label_text(model, &labels, "endpoint", model_text(model, group->endpoint));
        if (!group->is_running)
            model_label_text(model, &labels, WAIT_LABEL, span_from(wait_kind_name(group->wait)));
        if (group->is_request)
            model_label_text(model, &labels, "request", span_from("true"));
        struct surveyed_chains added = {{group->stack, model_add_labels(model, &labels)},
                                        (int64_t)(group->count + 0.5),
                                        chains->answer.is_sampled};
        if (VECTOR_PUSH(&survey->groups, added))
            model_hold(model, added.trace);
        else
            model->dropped++;
    }
}

static void read_process(struct pending_survey *survey, struct target_setup *setup,
                         struct target *target, int64_t longest)
{
    struct pending_chains chains;
    const struct process *process = &target->process;
    enum pending_result result =
        pending_chains_read_all(setup->symbolizer, &target->names, clock_now() + longest, &chains);
    if (result == PENDING_READ)
        add_groups(survey, setup, target, &chains);
    else
        note_about(setup->notes, NOTE_AWAITS_MISSING, process,
                   "its pending requests were not read: %s",
                   result == PENDING_UNREADABLE ? chains.answer.problem
                                                : "its GCs left no time; record -e awaits");
    if (result == PENDING_READ && (chains.answer.is_thin || chains.answer.has_unnamed))
        note_about(setup->notes, NOTE_AWAITS_PARTIAL, process,
                   "some pending requests may be missing: %s",
                   chains.answer.is_thin ? "its heap is too large for one reading; record -e awaits"
                                         : "a method's name could not be read");
    VECTOR_FREE(&chains.groups);
}

void pending_survey_read(struct pending_survey *survey, struct target_setup *setup)
{
    int64_t end = clock_now() + ALL_READINGS;
    TARGETS_FOR_EACH (target, &setup->targets) {
        int64_t left = end - clock_now();
        if (target->in_scope && target->runtime && !target->exited_at)
            read_process(survey, setup, target,
                         left > LONGEST_READING    ? LONGEST_READING
                         : left < SHORTEST_READING ? SHORTEST_READING
                                                   : left);
    }
}
