#include "report/view.h"

#include "model/event_table.h"

static void survey_processes(struct view *view)
{
    const struct profile *profile = view->profile;
    struct profile_label first[2] = {0};
    size_t count = 0, labelled = 0;
    for (uint32_t id = 1; id <= intern_count(&profile->samples); id++) {
        if (!profile_sample_counts(profile, id))
            continue;
        struct profile_sample sample = profile_sample(profile, id);
        struct profile_label process[2] = {view_label(view, sample, KEY_PROCESS),
                                           view_label(view, sample, KEY_PID)};
        if (!count++)
            memcpy(first, process, sizeof(first));
        labelled += process[0].key != 0;
        view->has_several_processes |= !span_equals(SPAN_OF(first), SPAN_OF(process));
    }
    view->is_foreign = count && !labelled;
}

bool view_open(struct view *view, const struct profile *profile)
{
    static const char *const keys[KEY_COUNT] = {
        [KEY_PROCESS] = "process",       [KEY_PID] = "pid",
        [KEY_THREAD] = "thread",         [KEY_TYPE] = "type",
        [KEY_REASON] = "reason",         [KEY_HEAP] = "heap",
        [KEY_GENERATION] = "generation", [KEY_PAUSE] = "pause",
        [KEY_ESTIMATED] = "estimated",   [KEY_RETHROWN] = "rethrown",
        [KEY_COMPILING] = "compiling",   [KEY_AT_CALL] = "at_call",
        [KEY_ENDPOINT] = "endpoint",     [KEY_WAIT] = "wait",
        [KEY_WAITER] = "waiter",         [KEY_LONGEST] = "longest",
        [KEY_DEADLOCK] = "deadlock"};
    size_t count = intern_count(&profile->locations);
    *view = (struct view){.profile = profile, .frames = calloc(count + 1, sizeof(*view->frames))};
    if (!view->frames)
        return false;
    for (uint32_t id = 0; id <= count; id++) {
        view->frames[id] = frame_facts_of(profile, id);
    }
    for (size_t i = 0; i < KEY_COUNT; i++)
        view->keys[i] = intern_find(&profile->strings, span_from(keys[i]));
    profile_totals(profile, view->totals, &view->has_negatives);
    survey_processes(view);
    /* Another tool's labels of these names mean something else. */
    if (view->is_foreign)
        memset(view->keys, 0, sizeof(view->keys));
    return true;
}

void view_close(struct view *view)
{
    free(view->frames);
    view->frames = NULL;
}

struct span source_name(const struct profile *profile, uint32_t file)
{
    struct span name = span_basename(intern_get(&profile->strings, file));
    size_t slash = span_find_last(name, '\\');
    return slash < name.size ? span_after(name, slash + 1) : name;
}

void add_process_name(struct buffer *out, const char *name, int64_t pid)
{
    buffer_add_text(out, *name ? name : "[unknown]");
    if (pid)
        buffer_printf(out, " (pid %lld)", (long long)pid);
}

const char *type_name(const struct profile *profile, size_t type)
{
    return profile_string(profile, profile->types[type].name);
}

const char *type_unit(const struct profile *profile, size_t type)
{
    return profile_string(profile, profile->types[type].unit);
}

int type_shown(const struct profile *profile, const char *name)
{
    int type =
        profile_find_type(profile, name ? name : profile_string(profile, profile->default_type));
    return type >= 0 ? type : (int)profile->type_count - 1;
}

bool type_is_estimated(const char *name)
{
    const struct sample_type *type = sample_type_named(name);
    return type && type->is_estimated;
}
