#include "report/tables.h"

#define NOTABLE_SHARE 0.01 /* of all frames, for one file's unnamed ones */

struct ratio {
    double part, whole;
};

struct coverage {
    struct ratio named, named_managed, whole_stacks;
    double *unnamed; /* frames in native files, by the id of their name */
};

static void count_ratio(struct ratio *ratio, bool is_part, double weight)
{
    ratio->whole += weight;
    ratio->part += is_part ? weight : 0;
}

/* Rounded down, so that 100% means all. */
static double percent(struct ratio ratio)
{
    return (double)(int64_t)(1000 * ratio.part / ratio.whole) / 10;
}

/* A CPU stack counts as often as it was sampled, any other once. False when out of memory. */
static bool count_frames(const struct view *view, struct coverage *coverage)
{
    const struct profile *profile = view->profile;
    double *uses = calloc(intern_count(&profile->locations) + 1, sizeof(*uses));
    if (!uses)
        return false;
    int samples = profile_find_type(profile, "samples");
    for (uint32_t id = 1; id <= intern_count(&profile->samples); id++) {
        if (!profile_sample_counts(profile, id))
            continue;
        struct profile_sample sample = profile_sample(profile, id);
        int64_t count = samples >= 0 ? profile_values(profile, id)[samples] : 0;
        double weight = count > 0 ? (double)count : 1;
        uint32_t root = sample.location_count ? sample.locations[sample.location_count - 1] : 0;
        count_ratio(&coverage->whole_stacks, !view->frames[root].is_truncation, weight);
        for (size_t i = 0; i < sample.location_count; i++)
            uses[sample.locations[i]] += weight;
    }
    for (uint32_t location = 1; location <= intern_count(&profile->locations); location++) {
        struct frame_facts frame = view->frames[location];
        double weight = frame.is_truncation ? 0 : uses[location];
        count_ratio(&coverage->named, frame.is_named, weight);
        if (kind_is_managed(frame.kind))
            count_ratio(&coverage->named_managed, frame.is_named, weight);
        if (!frame.is_named && frame.is_in_native_file)
            coverage->unnamed[frame.name] += weight;
    }
    free(uses);
    return true;
}

static void add_lines(struct tables *tables, const struct coverage *coverage)
{
    struct screen *screen = &tables->screen;
    const struct profile *profile = tables->view.profile;
    screen_add_gap(screen);
    screen_print(screen, INK_PLAIN, "Frames named: %.1f%% of all", percent(coverage->named));
    if (coverage->named_managed.whole > 0)
        screen_print(screen, INK_PLAIN, ", %.1f%% of managed", percent(coverage->named_managed));
    if (!tables->view.is_foreign)
        screen_print(screen, INK_PLAIN, ". Whole stacks: %.1f%%", percent(coverage->whole_stacks));
    screen_print(screen, INK_PLAIN, ".");
    screen_end_line(screen);
    uint32_t worst = 0;
    for (uint32_t name = 1; name <= intern_count(&profile->strings); name++)
        worst = coverage->unnamed[name] > coverage->unnamed[worst] ? name : worst;
    if (!worst || coverage->unnamed[worst] < NOTABLE_SHARE * coverage->named.whole)
        return;
    screen_print(screen, INK_PLAIN, "Most unnamed native frames are in %s; %s.",
                 profile_string(profile, worst),
                 tables->view.is_foreign
                     ? "have the tool that wrote the profile symbolize it"
                     : "put its debug file, or a symbol server, on record's --symbol-path");
    screen_end_line(screen);
}

double tables_add_coverage(struct tables *tables)
{
    size_t strings = intern_count(&tables->view.profile->strings);
    struct coverage coverage = {.unnamed = calloc(strings + 1, sizeof(*coverage.unnamed))};
    if (!coverage.unnamed || !count_frames(&tables->view, &coverage))
        tables->screen.text.failed = true;
    else if (coverage.named.whole > 0)
        add_lines(tables, &coverage);
    free(coverage.unnamed);
    return coverage.named_managed.whole;
}
