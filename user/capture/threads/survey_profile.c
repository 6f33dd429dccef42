/* Makes a profile of a survey, with a sample for each thread and each group of chains. */
#include "capture/threads/thread_survey.h"

#include "capture/threads/deadlocks.h"
#include "capture/trace_labels.h"
#include "events/offcpu.h"
#include "profile/builder.h"
#include "symbols/frame_names.h"

#include <signal.h>

static void find_deadlocks(struct thread_survey *survey)
{
    struct id_map holders = {0}, cycles = {0};
    SURVEYED_FOR_EACH (thread, survey) {
        const struct surveyed_thread *holder = thread_survey_holder(survey, thread);
        if (holder && !thread->lock.has_time_out)
            id_map_put_pointer(&holders, (uintptr_t)thread, holder);
    }
    deadlocks_find(&holders, &cycles);
    SURVEYED_FOR_EACH (thread, survey)
        thread->deadlock = (uint32_t)id_map_get(&cycles, (uintptr_t)thread);
    id_map_free(&holders);
    id_map_free(&cycles);
}

static void add_lock_labels(const struct thread_survey *survey, struct target *target,
                            const struct surveyed_thread *thread, struct sample_labels *labels)
{
    SCOPED_BUFFER(type);
    struct model *model = survey->setup->probes->model;
    const struct surveyed_thread *holder = thread_survey_holder(survey, thread);
    if (thread->lock.type)
        process_names_add_type(&target->names, (struct type_query){.handle = thread->lock.type},
                               &type);
    model_label_text(model, labels, "lock", buffer_span(&type));
    model_label_number(model, labels, "holder", holder ? holder->record.number : 0);
    if (thread->lock.holder && !thread->holder)
        model_label_text(model, labels, "abandoned", span_from("true"));
    model_label_number(model, labels, "deadlock", thread->deadlock);
}

static struct trace conclude(struct thread_survey *survey, struct target *target,
                             const struct surveyed_thread *thread)
{
    struct model *model = survey->setup->probes->model;
    const struct thread_record *record = &thread->record;
    const char *name = record->sample.key.thread;
    struct trace trace = thread->trace;
    struct sample_labels labels = {0};
    if (thread->is_still && record->is_runnable)
        trace.labels = offcpu_with_kind(model, trace.labels, WAIT_RUNNABLE);
    if (trace.stack) {
        model_labels(model, trace.labels, &labels);
    } else {
        frame_id marker = frame_unnamed(model, span_from(""), span_from("truncated"), 0);
        trace.stack = model_add_stack(model, &marker, 1);
        trace_labels_add_process(model, &target->process,
                                 (struct span){name, strnlen(name, COMM_SIZE)},
                                 &survey->setup->scope->labels, &labels);
    }
    model_label_number(model, &labels, "thread_id", record->number);
    model_label_number(model, &labels, "waited",
                       thread->is_still ? (int64_t)record->off_cpu_for : 0);
    add_lock_labels(survey, target, thread, &labels);
    trace.labels = model_add_labels(model, &labels);
    return trace;
}

void thread_survey_conclude(struct thread_survey *survey)
{
    struct target_setup *setup = survey->setup;
    size_t unread = 0;
    survey->is_concluded = true;
    find_deadlocks(survey);
    SURVEYED_FOR_EACH (thread, survey) {
        struct target *target = targets_find(&setup->targets, (int)thread->record.sample.key.pid);
        bool is_there = target && (thread->trace.stack || kill((int)thread->record.number, 0) == 0);
        struct trace trace = is_there ? conclude(survey, target, thread) : (struct trace){0};
        unread += is_there && !thread->trace.stack;
        model_hold(setup->probes->model, trace);
        model_release(setup->probes->model, thread->trace);
        thread->trace = trace;
    }
    if (unread)
        note(setup->notes, NOTE_LOSS,
             "%zu threads have no stack: they neither stood still nor were sampled; try again",
             unread);
    pending_survey_read(&survey->pending, setup);
}

void thread_survey_write(struct thread_survey *survey, struct profile *into)
{
    struct model *model = survey->setup->probes->model;
    struct profile_builder builder;
    profile_builder_init(&builder, into);
    into->period_type = (struct profile_value_type){.name = profile_add_text(into, "threads")};
    into->period_type.unit = profile_add_text(into, "count");
    into->default_type = into->period_type.name;
    into->period = 1;
    struct profile_value_type pending = {profile_add_text(into, "pending"), into->period_type.unit};
    bool has_type = profile_add_type(into, into->period_type) && profile_add_type(into, pending);
    SURVEYED_FOR_EACH (thread, survey) {
        struct trace trace = thread->trace;
        if (!trace.stack)
            continue;
        trace.labels = event_ops[EVENT_OFFCPU]->finish_labels(model, trace);
        uint32_t sample = has_type ? profile_builder_add(&builder, model, trace, false) : 0;
        if (sample)
            profile_values(into, sample)[0]++;
        model->dropped += !sample;
    }
    VECTOR_FOR_EACH (group, &survey->pending.groups) {
        uint32_t sample =
            has_type ? profile_builder_add(&builder, model, group->trace, group->is_estimate) : 0;
        if (sample)
            profile_values(into, sample)[1] += group->count;
        model->dropped += !sample;
    }
    profile_builder_free(&builder);
}
