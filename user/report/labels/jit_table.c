#include "report/activity.h"
#include "report/tables.h"

enum {
    LEAST_PERCENT = 2, /* of the CPU time, for the tables to take room from other events */
    CPU_TYPES = 2,
};

struct compilations {
    struct ranking methods;
    int64_t total;
};

static void add_table(struct tables *tables, struct compilations *compilations, const char *name,
                      const char *title, size_t type)
{
    struct ranking *ranking = &compilations->methods;
    ranking_sort(ranking);
    if (compilations->total) {
        tables_start(tables, name, title, type, compilations->total);
        screen_print(&tables->screen, INK_PLAIN, ", %zu method%s sampled", ranking->rows.count,
                     ranking->rows.count == 1 ? "" : "s");
        screen_end_line(&tables->screen);
    }
    /* Its rows matter as much as the JIT does in the whole profile. */
    double weight = 3 * (double)compilations->total / (double)tables->view.totals[type];
    for (size_t i = 0; i < screen_row_limit(&tables->screen, USUAL_ROWS, ranking->rows.count); i++)
        tables_add_row(tables, &ranking->rows.items[i], type, compilations->total, "", weight);
    tables_end(tables, ranking);
}

static bool is_worth_room(const struct tables *tables, int64_t time, size_t type)
{
    const struct report_options *options = tables->screen.options;
    return options->top || options->type || tables->view.profile->type_count <= CPU_TYPES ||
           percent_of((double)time, (double)tables->view.totals[type]) >= LEAST_PERCENT;
}

void tables_add_compilations(struct tables *tables, size_t type)
{
    const struct view *view = &tables->view;
    const struct profile *profile = view->profile;
    struct compilations waited = {0}, background = {0};
    int64_t unknown = 0;
    if (!view->keys[KEY_COMPILING])
        return;
    SAMPLES_FOR_EACH (id, profile, type) {
        struct profile_sample sample = profile_sample(profile, id);
        int64_t value = profile_values(profile, id)[type];
        struct row_key key = process_key(view, sample);
        key.function = view_label(view, sample, KEY_COMPILING).text;
        struct compilations *part = sample_is_for_tiering(view, sample) ? &background : &waited;
        if (key.function) {
            ranking_add(&part->methods, key, value);
            add_magnitude(&part->total, value);
        } else if (activity_of(view, sample) == ACTIVITY_JIT) {
            unknown += value;
        }
    }
    int64_t known = waited.total + background.total;
    if (!known || !is_worth_room(tables, known, type)) {
        tables_end(tables, &waited.methods);
        tables_end(tables, &background.methods);
        return;
    }
    add_table(tables, &waited, "jit", "JIT time that the application waited for, by method", type);
    add_table(tables, &background, "background_jit",
              "JIT time in the background, for tier-up, by method", type);
    if (!unknown)
        return;
    screen_print(&tables->screen, INK_PLAIN, "The method is not known for another %s of JIT time.",
                 quantity_of((double)unknown, type_unit(profile, type)).text);
    screen_end_line(&tables->screen);
}
