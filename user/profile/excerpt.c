#include "profile/excerpt.h"

const struct view views[] = {
    {"cpu", "profile", "process_cpu", NULL, {"cpu", "samples"}},
    {"gc", "gc", "gc", NULL, {"gc_pause", "gc_pauses", "gcs", "gc_triggers", "induced_gcs"}},
    {"alloc", "alloc", "memory", "space", {"alloc_space", "alloc_objects"}},
    {"loh", "loh", "loh", "space", {"loh_space", "loh_objects"}},
    {"exceptions", "exceptions", "exception", NULL, {"exceptions"}},
    {"contention", "contention", "lock", NULL, {"delay", "contentions"}},
    {"offcpu", "offcpu", "off_cpu", NULL, {"off_cpu"}},
    {0},
};

static bool has_type(const struct view *view, const char *name)
{
    for (size_t i = 0; i < MAX_VIEW_TYPES && view->types[i]; i++)
        if (strcmp(view->types[i], name) == 0)
            return true;
    return false;
}

bool view_is_in(const struct view *view, const struct profile *profile)
{
    for (size_t i = 0; i < profile->type_count; i++)
        if (has_type(view, profile_string(profile, profile->types[i].name)))
            return true;
    return false;
}

void excerpt_open(struct excerpt *excerpt, const struct view *view, const struct profile *from,
                  struct profile *into)
{
    *excerpt = (struct excerpt){.copier = {.into = into, .from = from}};
    struct profile_copier *copier = &excerpt->copier;
    for (size_t i = 0; i < from->type_count && into->type_count < MAX_VIEW_TYPES; i++) {
        if (!has_type(view, profile_string(from, from->types[i].name)))
            continue;
        struct profile_value_type type = {.name = profile_copy_string(copier, from->types[i].name)};
        type.unit = profile_copy_string(copier, from->types[i].unit);
        excerpt->columns[into->type_count] = (int)i;
        copier->failed |= !profile_add_type(into, type);
    }
    int shown = profile_find_type(into, view->types[0]);
    into->period_type = into->types[shown < 0 ? 0 : shown];
    into->default_type = into->period_type.name;
    bool is_timed = strcmp(profile_string(from, from->period_type.name), view->types[0]) == 0;
    into->period = is_timed ? from->period : 1;
    if (view->period_name)
        copier->failed |= !(into->period_type.name = profile_add_text(into, view->period_name));
    into->start_time = from->start_time;
    into->duration = from->duration;
}

void excerpt_add(struct excerpt *excerpt, uint32_t id, struct profile_sample shape)
{
    struct profile *into = excerpt->copier.into;
    uint32_t copy = 0;
    for (size_t i = 0; i < into->type_count; i++) {
        int64_t value = value_at(excerpt->copier.from, id, excerpt->columns[i]);
        if (value && !copy)
            excerpt->copier.failed |= !(copy = profile_copy_sample(&excerpt->copier, shape));
        if (copy)
            profile_values(into, copy)[i] += value;
    }
}

bool excerpt_close(struct excerpt *excerpt)
{
    profile_copier_free(&excerpt->copier);
    return !excerpt->copier.failed;
}

bool view_extract(const struct view *view, const struct profile *from, struct profile *into)
{
    struct excerpt excerpt;
    excerpt_open(&excerpt, view, from, into);
    for (uint32_t id = 1; id <= intern_count(&from->samples); id++)
        excerpt_add(&excerpt, id, profile_sample(from, id));
    VECTOR_FOR_EACH (comment, &from->comments)
        excerpt.copier.failed |=
            !VECTOR_PUSH(&into->comments, profile_copy_string(&excerpt.copier, *comment));
    return excerpt_close(&excerpt);
}
