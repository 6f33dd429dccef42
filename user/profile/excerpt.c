#include "profile/excerpt.h"

static bool has_type(const struct event_info *event, const char *name)
{
    const struct sample_type *type = sample_type_named(name);
    return type && &event_table[type->event] == event;
}

bool event_is_in(const struct event_info *event, const struct profile *profile)
{
    for (size_t i = 0; i < profile->type_count; i++)
        if (has_type(event, profile_string(profile, profile->types[i].name)))
            return true;
    return false;
}

static void set_period_of(const struct event_info *event, struct profile_copier *copier)
{
    struct profile *into = copier->into;
    const struct profile *from = copier->from;
    int shown = profile_find_type(into, sample_types[event->served].name);
    into->period_type = into->types[shown < 0 ? 0 : shown];
    into->default_type = into->period_type.name;
    bool is_timed =
        strcmp(profile_string(from, from->period_type.name), sample_types[event->served].name) == 0;
    into->period = is_timed ? from->period : 1;
    if (event->period_name)
        copier->failed |= !(into->period_type.name = profile_add_text(into, event->period_name));
}

void excerpt_open(struct excerpt *excerpt, const struct event_info *event,
                  const struct profile *from, struct profile *into)
{
    *excerpt = (struct excerpt){.copier = profile_copier_for(into, from)};
    struct profile_copier *copier = &excerpt->copier;
    for (size_t i = 0; i < from->type_count && into->type_count < VALUE_COUNT; i++) {
        if (event && !has_type(event, profile_string(from, from->types[i].name)))
            continue;
        struct profile_value_type type = {.name = profile_copy_string(copier, from->types[i].name)};
        type.unit = profile_copy_string(copier, from->types[i].unit);
        excerpt->columns[into->type_count] = (int)i;
        copier->failed |= !profile_add_type(into, type);
    }
    if (event) {
        set_period_of(event, copier);
    } else {
        into->period_type.name = profile_copy_string(copier, from->period_type.name);
        into->period_type.unit = profile_copy_string(copier, from->period_type.unit);
        into->default_type = profile_copy_string(copier, from->default_type);
        into->period = from->period;
    }
    into->start_time = from->start_time;
    into->duration = from->duration;
}

uint32_t excerpt_add(struct excerpt *excerpt, uint32_t id, struct profile_sample shape)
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
    return copy;
}

void excerpt_add_comments(struct excerpt *excerpt)
{
    struct profile_copier *copier = &excerpt->copier;
    profile_copy_app_prefixes(copier);
    VECTOR_FOR_EACH (comment, &copier->from->comments)
        copier->failed |=
            !VECTOR_PUSH(&copier->into->comments, profile_copy_string(copier, *comment));
}

bool excerpt_close(struct excerpt *excerpt)
{
    profile_copier_free(&excerpt->copier);
    return !excerpt->copier.failed;
}

bool event_extract(const struct event_info *event, const struct profile *from, struct profile *into)
{
    struct excerpt excerpt;
    excerpt_open(&excerpt, event, from, into);
    for (uint32_t id = 1; id <= intern_count(&from->samples); id++)
        excerpt_add(&excerpt, id, profile_sample(from, id));
    excerpt_add_comments(&excerpt);
    return excerpt_close(&excerpt);
}
