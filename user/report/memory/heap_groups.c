#include "report/memory/heap_groups.h"

#include "profile/excerpt.h"
#include "report/memory/heap.h"
#include "report/tables.h"
#include "runtimes/known_frames.h"

bool profile_has_heap(const struct profile *profile)
{
    return profile_find_type(profile, "heap_space") >= 0 &&
           profile_find_type(profile, "heap_objects") >= 0;
}

bool heap_rank_processes(const struct view *view, struct ranking *processes)
{
    const struct profile *profile = view->profile;
    int space = profile_find_type(profile, "heap_space");
    for (uint32_t id = 1; id <= intern_count(&profile->samples); id++) {
        struct ranked_row *row =
            ranking_add(processes, process_key(view, profile_sample(profile, id)),
                        value_at(profile, id, space));
        row->parts[HEAP_SAMPLE] = id;
    }
    ranking_sort(processes);
    return !processes->failed;
}

static bool has_only_frame(const struct profile *profile, uint32_t id, const char *name)
{
    struct profile_sample sample = profile_sample(profile, id);
    return sample.location_count == 1 &&
           strcmp(frame_name(profile, sample.locations[0]), name) == 0;
}

bool heap_sample_is_unheld(const struct profile *profile, uint32_t sample)
{
    return has_only_frame(profile, sample, UNKNOWN_HOLDER);
}

static void add_to(struct ranking *ranking, struct row_key key, int64_t value, const int64_t *parts)
{
    struct ranked_row *row = ranking_add(ranking, key, value);
    for (int part = 0; part < HEAP_SAMPLE; part++)
        row->parts[part] += parts[part];
    row->parts[HEAP_SAMPLE] = parts[HEAP_SAMPLE];
}

static void add_sample(struct heap_groups *groups, const struct view *view, struct intern *paths,
                       const int *columns, uint32_t id)
{
    const struct profile *profile = view->profile;
    struct profile_sample sample = profile_sample(profile, id);
    bool is_unheld = heap_sample_is_unheld(profile, id);
    int64_t parts[MAX_ROW_PARTS] = {[HEAP_SAMPLE] = id};
    for (int part = 0; part <= HEAP_GROWTH; part++)
        parts[part] = value_at(profile, id, columns[part]);
    parts[HEAP_UNHELD_GROWTH] = is_unheld ? parts[HEAP_GROWTH] : 0;
    struct row_key key = {.detail = view_label(view, sample, KEY_TYPE).text};
    add_to(&groups->by_space, key, parts[HEAP_SPACE], parts);
    add_to(&groups->by_growth, key, parts[HEAP_GROWTH] - parts[HEAP_UNHELD_GROWTH], parts);
    key.function = intern_add(paths, (struct span){(const char *)sample.locations,
                                                   sample.location_count * sizeof(uint32_t)});
    groups->holders.failed |= !key.function;
    add_to(&groups->holders, key, parts[HEAP_SPACE], parts);

    const char *generation = profile_string(profile, view_label(view, sample, KEY_GENERATION).text);
    for (size_t i = 0; i < COUNT_OF(groups->generations); i++)
        groups->generations[i] +=
            strcmp(generation, generation_words[i].name) ? 0 : parts[HEAP_SPACE];
    groups->objects += parts[HEAP_OBJECTS];
    groups->space += parts[HEAP_SPACE];
    groups->unheld += is_unheld ? parts[HEAP_SPACE] : 0;
    groups->growth += parts[HEAP_GROWTH];
    groups->unheld_growth += parts[HEAP_UNHELD_GROWTH];
    groups->has_holders |= parts[HEAP_SPACE] && !has_only_frame(profile, id, UNREAD_HOLDERS);
    groups->is_estimate |= view_label(view, sample, KEY_ESTIMATED).text != 0;
}

bool heap_groups_open(struct heap_groups *groups, const struct view *view, struct row_key process)
{
    static const struct vitals none;
    const struct profile *profile = view->profile;
    const int columns[] = {profile_find_type(profile, "heap_objects"),
                           profile_find_type(profile, "heap_space"),
                           profile_find_type(profile, "heap_growth")};
    struct intern paths = {0};
    *groups = (struct heap_groups){.vitals = &none};
    for (uint32_t id = 1; id <= intern_count(&profile->samples); id++) {
        struct row_key key = process_key(view, profile_sample(profile, id));
        if (key.pid == process.pid && key.process == process.process)
            add_sample(groups, view, &paths, columns, id);
    }
    VECTOR_FOR_EACH (vitals, &profile->vitals)
        if (view_label(view, vitals_subject(vitals), KEY_PID).number == process.pid)
            groups->vitals = &vitals->figures;
    groups->has_growth =
        columns[HEAP_GROWTH] >= 0 && vitals_have(groups->vitals, VITAL_RESIDENT_FIRST);
    intern_free(&paths);
    ranking_sort(&groups->by_space);
    ranking_sort(&groups->by_growth);
    ranking_sort(&groups->holders);
    return !groups->by_space.failed && !groups->by_growth.failed && !groups->holders.failed;
}

void heap_groups_close(struct heap_groups *groups)
{
    ranking_free(&groups->by_space);
    ranking_free(&groups->by_growth);
    ranking_free(&groups->holders);
}
