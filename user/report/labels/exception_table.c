/* For profiles that tell first throws from rethrows, and the CPU time that both take. */
#include "report/activity.h"
#include "report/tables.h"

enum {
    RETHROWS_OF_TYPE, /* parts of a row */
    IS_RETHROW_SITE,
};

static bool is_rethrow(const struct view *view, struct profile_sample sample)
{
    return view_label(view, sample, KEY_RETHROWN).text;
}

static struct row_key type_key(struct row_key key)
{
    key.function = key.source = key.line = 0;
    return key;
}

struct counts {
    struct ranking origins, rethrow_sites;
    struct ranking types; /* first throws; and rethrows, as a part */
    int64_t total, rethrows;
    bool is_estimated;
};

static void count(const struct view *view, size_t type, struct counts *counts)
{
    SAMPLES_FOR_EACH (id, view->profile, type) {
        struct profile_sample sample = profile_sample(view->profile, id);
        int64_t value = profile_values(view->profile, id)[type];
        bool is_again = is_rethrow(view, sample);
        bool is_estimated = view_label(view, sample, KEY_ESTIMATED).text;
        struct row_key key = process_key(view, sample);
        key.detail = view_label(view, sample, KEY_TYPE).text;
        ranking_add(&counts->types, key, is_again ? 0 : value)->parts[RETHROWS_OF_TYPE] +=
            is_again ? value : 0;
        row_key_set_line(&key, view->profile, responsible_frame(view->frames, sample));
        ranking_add(is_again ? &counts->rethrow_sites : &counts->origins, key, value)
            ->is_estimated |= is_estimated;
        add_magnitude(is_again ? &counts->rethrows : &counts->total, value);
        counts->is_estimated |= is_estimated;
    }
}

/*
 * A place that rethrows a type far more often than it is thrown gets it from elsewhere, as from
 * Task.FromException. The busiest such place stands for its origin.
 */
static void add_unthrown(struct counts *counts)
{
    ranking_sort(&counts->rethrow_sites);
    VECTOR_FOR_EACH (site, &counts->rethrow_sites.rows) {
        struct ranked_row *type = ranking_add(&counts->types, type_key(site->key), 0);
        if (type->parts[IS_RETHROW_SITE] || site->value <= 0 || type->value < 0 ||
            site->value - type->value <= type->value)
            continue;
        type->parts[IS_RETHROW_SITE] = true;
        type->parts[RETHROWS_OF_TYPE] -= site->value;
        struct ranked_row *origin = ranking_add(&counts->origins, site->key, site->value);
        origin->parts[IS_RETHROW_SITE] = true;
        origin->is_estimated |= site->is_estimated;
        counts->total += site->value;
        counts->rethrows -= site->value;
    }
}

/* A rethrow does not tell its origin, so those of a type stand beside the type's first row. */
static void add_origin(struct tables *tables, struct counts *counts, const struct ranked_row *row,
                       size_t type)
{
    SCOPED_BUFFER(column);
    struct ranked_row *of_type = ranking_add(&counts->types, type_key(row->key), 0);
    int64_t rethrows = of_type->parts[RETHROWS_OF_TYPE];
    of_type->parts[RETHROWS_OF_TYPE] = 0;
    buffer_printf(&column, " %9s%s", rethrows ? quantity_of((double)rethrows, "count").text : "",
                  row->parts[IS_RETHROW_SITE] ? " *" : "  ");
    tables_add_number(tables, "rethrows", rethrows);
    tables_add_row(tables, row, type, counts->total, buffer_text(&column), 1);
    tables->screen.text.failed |= column.failed;
}

static void add_table(struct tables *tables, struct counts *counts, size_t type)
{
    struct screen *screen = &tables->screen;
    add_unthrown(counts);
    ranking_sort(&counts->origins);
    tables_start(tables, "exceptions",
                 counts->is_estimated ? "Exceptions by origin, estimated where marked ~"
                                      : "Exceptions by origin",
                 type, counts->total);
    if (counts->rethrows)
        screen_print(screen, INK_PLAIN, ", and %s rethrow%s",
                     quantity_of((double)counts->rethrows, "count").text,
                     counts->rethrows == 1 ? "" : "s");
    screen_end_line(screen);
    screen_print(screen, INK_FAINT, "%21s%s", "", "rethrows of the type");
    screen_end_line(screen);
    bool has_unthrown = false;
    size_t rows = screen_row_limit(screen, USUAL_ROWS, counts->origins.rows.count);
    for (size_t i = 0; i < rows; i++) {
        add_origin(tables, counts, &counts->origins.rows.items[i], type);
        has_unthrown |= counts->origins.rows.items[i].parts[IS_RETHROW_SITE];
    }
    if (has_unthrown) {
        screen_print(screen, INK_FAINT,
                     "  * raised here by an await or a rethrow, with few or no first throws seen");
        screen_end_line(screen);
    }
}

bool tables_add_exception_origins(struct tables *tables, size_t type)
{
    struct counts counts = {0};
    count(&tables->view, type, &counts);
    bool has_rethrows = counts.rethrows;
    if (has_rethrows)
        add_table(tables, &counts, type);
    tables_end(tables, &counts.origins);
    tables_end(tables, &counts.rethrow_sites);
    tables_end(tables, &counts.types);
    return has_rethrows;
}

/* Without a name for the runtime's own function, only a part of that time could be found. */
static bool names_thrower(const struct view *view)
{
    for (uint32_t id = 1; id <= intern_count(&view->profile->locations); id++)
        if (view->frames[id].is_thrower)
            return true;
    return false;
}

void tables_add_throwing_time(struct tables *tables)
{
    const struct view *view = &tables->view;
    int cpu = profile_find_type(view->profile, "cpu");
    if (cpu < 0 || !view->totals[cpu] || !names_thrower(view))
        return;
    int64_t time = 0;
    SAMPLES_FOR_EACH (id, view->profile, cpu)
        if (sample_is_throwing(view, profile_sample(view->profile, id)))
            time += profile_values(view->profile, id)[cpu];
    if (!time)
        return;
    screen_print(&tables->screen, INK_BOLD, "CPU time spent on throwing:");
    screen_print(&tables->screen, INK_PLAIN, " %s, %.1f%% of all",
                 quantity_of((double)time, type_unit(view->profile, (size_t)cpu)).text,
                 percent_of((double)time, (double)view->totals[cpu]));
    screen_end_line(&tables->screen);
}
