/* Says how much memory each .NET process had, in which part it grew, and what to run next. */
#include "report/tables.h"

#define NATIVE "dotprof -e native"

enum {
    SMALLEST_GROWTH = 4 << 20,
    GROWTH_FRACTION = 50, /* of what it had */
    PART_FRACTION = 10,   /* of the growth, for a part to be named */
    CRITICAL_PERCENT = 90,
};

/* By the part that grew most. */
static const struct {
    const char *command, *rest;
} next_steps[MEMORY_PART_COUNT] = {
    [MEMORY_GC] = {"dotprof heap -d 30s", "shows what grows, and who holds it"},
    [MEMORY_JIT_CODE] = {"dotprof -e jit", "shows what is compiled"},
    [MEMORY_LOADER] = {NATIVE, "shows which code loads or makes types"},
    [MEMORY_MALLOC] = {NATIVE, "shows which code takes it"},
    [MEMORY_STACKS] = {"dotprof threads", "shows the threads"},
    [MEMORY_FILES] = {NATIVE, "shows which code maps them"},
    [MEMORY_OTHER] = {NATIVE, "shows which code takes it"},
};

static int64_t notable_growth(const struct vitals *figures)
{
    int64_t growth = vitals_growth(figures, VITAL_RESIDENT);
    return growth >= SMALLEST_GROWTH &&
                   growth >= figures->of[VITAL_RESIDENT_FIRST] / GROWTH_FRACTION
               ? growth
               : 0;
}

/* Of so many levels, the one that grew most, of those not yet taken; or -1 if none grew enough. */
static int take_largest(const struct vitals *figures, enum vital_id (*id_of)(unsigned),
                        unsigned count, unsigned *taken)
{
    int largest = -1;
    int64_t most = notable_growth(figures) / PART_FRACTION;
    for (unsigned i = 0; i < count; i++) {
        if (!(*taken >> i & 1) && vitals_growth(figures, id_of(i)) > most) {
            most = vitals_growth(figures, id_of(i));
            largest = (int)i;
        }
    }
    *taken |= largest < 0 ? 0 : 1U << largest;
    return largest;
}

/* Returns the one that grew most; or -1. */
static int add_generations(struct screen *screen, const struct vitals *figures)
{
    unsigned taken = 0;
    int first = -1;
    for (int each;
         (each = take_largest(figures, vital_of_generation, GENERATION_COUNT, &taken)) >= 0;) {
        screen_print(screen, INK_PLAIN, "%s%s +%s", first < 0 ? " (" : ", ",
                     generation_words[each].title,
                     size_of(vitals_growth(figures, vital_of_generation((unsigned)each))).text);
        first = first < 0 ? each : first;
    }
    screen_print(screen, INK_PLAIN, "%s", first < 0 ? "" : ")");
    return first;
}

static void add_parts(struct tables *tables, const struct vitals *figures, long long pid)
{
    struct screen *screen = &tables->screen;
    bool has_native = profile_find_type(tables->view.profile, "resident_space") >= 0;
    unsigned taken = 0;
    int first = -1, generation = -1;
    for (int part; (part = take_largest(figures, vital_of_part, MEMORY_PART_COUNT, &taken)) >= 0;) {
        screen_print(screen, INK_PLAIN, "%s%s +%s", first < 0 ? "  " : ", ",
                     memory_parts[part].title,
                     size_of(vitals_growth(figures, vital_of_part((unsigned)part))).text);
        generation = part == MEMORY_GC ? add_generations(screen, figures) : generation;
        first = first < 0 ? part : first;
    }
    if (first < 0 && has_native)
        return;
    if (first < 0)
        screen_print(screen, INK_PLAIN,
                     "  Its parts were not measured. `dotprof -e native -p %lld` shows which code "
                     "takes it.",
                     pid);
    else if (first == MEMORY_GC && generation == 0)
        screen_print(screen, INK_PLAIN, ". These are new objects, which the next GC may free.");
    else if (!has_native || strcmp(next_steps[first].command, NATIVE) != 0)
        screen_print(screen, INK_PLAIN, ". `%s -p %lld` %s.", next_steps[first].command, pid,
                     next_steps[first].rest);
    screen_end_line(screen);
}

static double percent_of_limit(const struct vitals *figures)
{
    return percent_of((double)figures->of[VITAL_CGROUP_MEMORY],
                      (double)figures->of[VITAL_MEMORY_LIMIT]);
}

static void add_process(struct tables *tables, const struct process_vitals *vitals,
                        const struct ranked_row *row)
{
    struct screen *screen = &tables->screen;
    const struct vitals *figures = &vitals->figures;
    bool has_grown = notable_growth(figures);
    tables_start_vitals(tables, row->key.tier ? INK_BOLD : INK_YELLOW, "Memory", vitals);
    screen_print(screen, INK_PLAIN, " %s from %s to %s", has_grown ? "grew" : "went",
                 size_of(figures->of[VITAL_RESIDENT_FIRST]).text,
                 size_of(figures->of[VITAL_RESIDENT]).text);
    if (figures->of[VITAL_MEMORY_LIMIT])
        screen_print(screen, INK_PLAIN, "; its cgroup uses %.0f%% of a limit of %s",
                     percent_of_limit(figures), size_of(figures->of[VITAL_MEMORY_LIMIT]).text);
    screen_end_line(screen);
    if (has_grown)
        add_parts(tables, figures,
                  view_label(&tables->view, vitals_subject(vitals), KEY_PID).number);
}

/* Those near their limit come first, then those that grew, then the largest. */
void tables_add_memory(struct tables *tables)
{
    const struct profile *profile = tables->view.profile;
    struct ranking ranking = {0};
    VECTOR_FOR_EACH (vitals, &profile->vitals) {
        const struct vitals *figures = &vitals->figures;
        int64_t index = vitals - profile->vitals.items, growth = notable_growth(figures);
        struct row_key key = {.tier = percent_of_limit(figures) >= CRITICAL_PERCENT ? 0
                                      : growth                                      ? 1
                                                                                    : 2,
                              .pid = index};
        if (vitals_have(figures, VITAL_RESIDENT_FIRST) && vitals_have(figures, VITAL_RESIDENT))
            ranking_add(&ranking, key, growth ? growth : figures->of[VITAL_RESIDENT])->parts[0] =
                index;
    }
    tables_add_vitals_lines(tables, &ranking, add_process);
}
