#include "capture/levels/live_objects.h"

#include "base/clock.h"

#define LONGEST_START (2 * SECOND)
#define LARGEST_VALUE 1e15

enum {
    ALL_SLOTS = LIST_COUNT * LIST_SLOTS,
};

struct sampled_object {
    struct trace trace; /* held; zeroed if there is none */
    int64_t time;
    uint64_t bytes, objects;
    float others; /* as many times again, for the time in which nothing was sampled */
    uint16_t serial;
    bool is_estimate;
};

void live_objects_free(struct live_objects *objects, struct model *model, uint64_t *taken)
{
    for (size_t i = 0; objects->samples && i < ALL_SLOTS; i++)
        model_release(model, objects->samples[i].trace);
    free(objects->samples);
    if (objects->heap) {
        objects->heap->pid = 0;
        *taken &= ~(UINT64_C(1) << (objects->number - 1));
    }
    *objects = (struct live_objects){0};
}

static void scale_period(void *context, int64_t start, int64_t end, double factor)
{
    const struct live_objects *objects = context;
    for (size_t i = 0; objects->samples && i < LIST_SLOTS; i++)
        if (objects->samples[i].time >= start && objects->samples[i].time <= end)
            objects->samples[i].others += (float)factor;
}

static void take_table(struct live_objects *objects, struct target *target,
                       struct programs *programs, uint64_t *taken)
{
    struct probe_group *group = &target->probes->groups[EVENT_LIVE];
    struct heap_layout layout = {0};
    unsigned index = (unsigned)__builtin_ctzll(~*taken);
    objects->lacks_room = index >= MAX_FOLLOWED_HEAPS;
    objects->waiting_since = objects->waiting_since ? objects->waiting_since : clock_now();
    if (objects->lacks_room || !target->runtime->read_heap_layout ||
        !target->runtime->read_heap_layout(&target->names, &layout) ||
        !(objects->samples = calloc(ALL_SLOTS, sizeof(*objects->samples))))
        return;
    *taken |= UINT64_C(1) << index;
    objects->waiting_since = 0;
    objects->number = index + 1;
    objects->heap = memset(&programs->followed_heaps[index], 0, sizeof(struct followed_heap));
    objects->heap->layout = layout;
    objects->heap->pid = (uint64_t)target->process.pid;
    group->estimate.scaler = (struct period_scaler){scale_period, objects};
    group->probes.meter->followed_heap = objects->number;
}

/* Probes that were removed come back with a new meter. They have missed GCs by then. */
void live_objects_connect(struct live_objects *objects, struct target *target,
                          struct programs *programs, uint64_t *taken)
{
    const struct probe_group *group = &target->probes->groups[EVENT_LIVE];
    if (objects->heap && !(group->probes.meter && group->probes.meter->followed_heap)) {
        live_objects_free(objects, group->manager->model, taken);
        objects->restarted_at = clock_now();
    }
    if (!objects->heap && group->state == GROUP_ON && group->probes.meter)
        take_table(objects, target, programs, taken);
}

void live_objects_add(struct live_objects *objects, struct target *target,
                      const struct sample_record *record, struct trace trace)
{
    uint64_t slot = (uint32_t)record->weights.place;
    if (!objects->samples || !target->probes || slot >= ALL_SLOTS)
        return;
    struct probe_group *group = &target->probes->groups[EVENT_LIVE];
    struct sampled_object *sample = &objects->samples[slot];
    model_hold(group->manager->model, trace);
    model_release(group->manager->model, sample->trace);
    *sample = (struct sampled_object){
        .trace = trace,
        .time = (int64_t)record->time,
        .bytes = record->weights.bytes,
        .objects = record->weights.objects,
        .serial = (uint16_t)(record->weights.place >> 32),
        .is_estimate = slot < LIST_SLOTS || record->weights.bytes != record->key.object_size};
    if (slot < LIST_SLOTS)
        estimate_add(&group->estimate,
                     &(struct observation){.time = sample->time,
                                           .trace = trace,
                                           .values.of[VALUE_INUSE_SPACE] = (int64_t)sample->bytes});
}

static int64_t scaled(uint64_t value, const struct sampled_object *sample)
{
    double all = (double)value * (1 + (double)sample->others) + 0.5;
    return all > 0 && all < LARGEST_VALUE ? (int64_t)all : 0;
}

void live_objects_report(const struct live_objects *objects, int pid, struct event_context context)
{
    for (size_t slot = 0; objects->heap && slot < ALL_SLOTS; slot++) {
        const struct sampled_object *sample = &objects->samples[slot];
        const volatile struct followed_object *object =
            &objects->heap->lists[slot / LIST_SLOTS].objects[slot % LIST_SLOTS];
        bool has_survived = object->has_survived;
        if (!sample->time || !object->address || object->serial != sample->serial)
            continue;
        struct observation seen = {.event = EVENT_LIVE,
                                   .flags = sample->is_estimate ? OBSERVED_ESTIMATE : 0,
                                   .time = sample->time,
                                   .pid = pid,
                                   .trace = sample->trace};
        seen.values.of[has_survived ? VALUE_INUSE_SPACE : VALUE_UNCOLLECTED_SPACE] =
            scaled(sample->bytes, sample);
        seen.values.of[VALUE_INUSE_OBJECTS] = has_survived ? scaled(sample->objects, sample) : 0;
        event_emit(context, &seen);
    }
}

static void note_table(struct live_objects *objects, const struct probe_group *group)
{
    struct notes *notes = group->manager->notes;
    uint64_t lost = objects->heap->lost, unplaced = objects->heap->unplaced;
    if (!objects->heap->layout.region_map && group->gate)
        note_about(notes, NOTE_EVENTS_LIMITED, group->process,
                   "only its large and pinned objects are followed: dotprof does not recognise its "
                   "GC's regions; `dotprof heap -d 30s` shows all that grows");
    if (lost != objects->noted_lost)
        note_about(notes, NOTE_LIVE_LOST, group->process,
                   "%llu sampled objects are left out: they were not where a GC should have put "
                   "them; if they are many, use `dotprof heap -d 30s`",
                   (unsigned long long)(lost - objects->noted_lost));
    if (unplaced != objects->noted_unplaced)
        note_about(notes, NOTE_LIVE_LOST, group->process,
                   "%llu sampled objects are left out: dotprof follows too many already; start it "
                   "again, or use `dotprof heap -d 30s`",
                   (unsigned long long)(unplaced - objects->noted_unplaced));
    objects->noted_lost = lost;
    objects->noted_unplaced = unplaced;
}

void live_objects_note(struct live_objects *objects, const struct target *target)
{
    if (!target->probes)
        return;
    const struct probe_group *group = &target->probes->groups[EVENT_LIVE];
    struct notes *notes = group->manager->notes;
    if (objects->heap)
        note_table(objects, group);
    else if (objects->lacks_room)
        note_about(
            notes, NOTE_EVENTS_MISSING, group->process,
            "live objects are missing: dotprof follows those of %d processes at most; narrow "
            "the scope",
            MAX_FOLLOWED_HEAPS);
    else if (objects->waiting_since && !target->exited_at &&
             clock_now() - objects->waiting_since > LONGEST_START)
        note_about(
            notes, NOTE_EVENTS_MISSING, group->process,
            "live objects are missing: dotprof cannot read its GC's tables; `dotprof doctor` "
            "says why");
    if (objects->restarted_at)
        note_about(
            notes, NOTE_LIVE_LOST, group->process,
            "its earlier objects are left out: following them cost more than --max-overhead, "
            "or their probes were lost; raise it");
}

void live_objects_take_vitals(struct live_objects *objects, struct vitals *figures)
{
    uint64_t time = objects->heap ? objects->heap->pause_time : 0;
    if (!objects->heap || time == objects->taken_pause_time)
        return;
    vitals_add(figures, VITAL_FOLLOWING_TIME, (int64_t)(time - objects->taken_pause_time));
    vitals_add(figures, VITAL_FOLLOWING_LONGEST, (int64_t)objects->heap->longest_pause);
    objects->heap->longest_pause = 0;
    objects->taken_pause_time = time;
}
