#include "report/memory/holder_path.h"

#include "report/short_name.h"

enum {
    LAST_STEPS = 3,
    LONGEST_WHOLE = 6,
};

/* A step's system name is its short one, such as "List._items". */
static void add_step(struct buffer *out, const struct view *view, uint32_t location, bool is_whole)
{
    const struct profile *profile = view->profile;
    struct profile_function function =
        profile_function(profile, profile_location(profile, location).function);
    const char *name = profile_string(profile, function.name);
    struct span brief = intern_get(&profile->strings, function.system_name);
    if (is_whole)
        buffer_add_text(out, name);
    else if (view->frames[location].kind == KIND_FRAMEWORK && brief.size)
        buffer_add(out, brief);
    else
        short_name_add(out, name, BREVITY_NO_NAMESPACES);
}

void holder_path_add(struct buffer *out, const struct view *view, struct profile_sample sample,
                     bool is_whole)
{
    size_t own = 0;
    while (own < sample.location_count &&
           view->frames[sample.locations[own]].kind != KIND_APPLICATION)
        own++;
    /* Any other root tells little without its first step. */
    bool is_static =
        sample.location_count &&
        span_starts_with(
            span_from(frame_name(view->profile, sample.locations[sample.location_count - 1])),
            "static ");
    bool is_in_gap = false;
    for (size_t i = sample.location_count; i-- > 0;) {
        bool is_root = i + 1 == sample.location_count;
        bool is_shown = is_whole || sample.location_count <= LONGEST_WHOLE || is_root || i == own ||
                        i < LAST_STEPS || (!is_static && i + 2 == sample.location_count);
        buffer_add_text(out, is_root || (!is_shown && is_in_gap) ? ""
                             : is_shown                          ? " > "
                                                                 : " > ...");
        if (is_shown)
            add_step(out, view, sample.locations[i], is_whole);
        is_in_gap = !is_shown;
    }
}
