#include "report/tables.h"

#include <math.h>

enum {
    MAX_COLUMNS = 3,
    KEPT_ROWS = 3, /* however full the screen is */
    SHARE_SCALE = 1000000,
};

_Static_assert((int)MAX_COLUMNS <= (int)MAX_ROW_PARTS, "a row has a part for each column");

struct column {
    const char *title;
    size_t type;
    int64_t total;
};

struct endpoints {
    struct column columns[MAX_COLUMNS];
    size_t column_count;
    struct ranking ranking;
    int64_t unlabelled[MAX_COLUMNS];
};

static bool add_column(struct endpoints *endpoints, const struct view *view, int type,
                       const char *title)
{
    if (type < 0 || !view->totals[type])
        return false;
    endpoints->columns[endpoints->column_count++] =
        (struct column){title, (size_t)type, view->totals[type]};
    return true;
}

static void choose_columns(struct endpoints *endpoints, const struct view *view, int only)
{
    const struct profile *profile = view->profile;
    if (only >= 0) {
        add_column(endpoints, view, only, type_name(profile, (size_t)only));
        return;
    }
    add_column(endpoints, view, profile_find_type(profile, "cpu"), "CPU");
    if (!add_column(endpoints, view, profile_find_type(profile, "alloc_space"), "allocated"))
        add_column(endpoints, view, profile_find_type(profile, "loh_space"), "large, pinned");
    add_column(endpoints, view, profile_find_type(profile, "exceptions"),
               view->keys[KEY_RETHROWN] ? "throws, rethrows" : "exceptions");
}

/* A row's value is its largest share, so that the worst endpoint by each column comes early. */
static void rank(struct endpoints *endpoints, const struct view *view)
{
    const struct profile *profile = view->profile;
    for (size_t i = 0; i < endpoints->column_count; i++) {
        size_t type = endpoints->columns[i].type;
        SAMPLES_FOR_EACH (id, profile, type) {
            struct profile_sample sample = profile_sample(profile, id);
            struct row_key key = process_key(view, sample);
            key.detail = view_label(view, sample, KEY_ENDPOINT).text;
            int64_t *parts = key.detail ? ranking_add(&endpoints->ranking, key, 0)->parts
                                        : endpoints->unlabelled;
            parts[i] += profile_values(profile, id)[type];
        }
    }
    VECTOR_FOR_EACH (row, &endpoints->ranking.rows)
        for (size_t i = 0; i < endpoints->column_count; i++) {
            double share = fabs((double)row->parts[i]) / (double)endpoints->columns[i].total;
            int64_t scaled = (int64_t)(share * SHARE_SCALE);
            row->value = scaled > row->value ? scaled : row->value;
        }
    ranking_sort(&endpoints->ranking);
}

static void add_figures(const struct endpoints *endpoints, const struct profile *profile,
                        const int64_t *parts, struct buffer *out)
{
    for (size_t i = 0; i < endpoints->column_count; i++) {
        const struct column *column = &endpoints->columns[i];
        buffer_printf(out, "%12s %5.1f%%",
                      quantity_of((double)parts[i], type_unit(profile, column->type)).text,
                      percent_of((double)parts[i], (double)column->total));
    }
}

static void add_endpoint(struct tables *tables, const struct endpoints *endpoints,
                         const struct ranked_row *row)
{
    SCOPED_BUFFER(line);
    const struct profile *profile = tables->view.profile;
    add_figures(endpoints, profile, row->parts, &line);
    buffer_printf(&line, "  %s", profile_string(profile, row->key.detail));
    if (tables->view.has_several_processes) {
        buffer_add_text(&line, "  in  ");
        add_process_name(&line, profile_string(profile, row->key.process), row->key.pid);
    }
    double weight = row < endpoints->ranking.rows.items + KEPT_ROWS
                        ? INFINITY
                        : 3 * percent_of((double)row->value, SHARE_SCALE);
    screen_add_row(&tables->screen,
                   (struct screen_row){.figures = buffer_text(&line), .weight = weight});
    for (size_t i = 0; i < endpoints->column_count; i++)
        tables_add_number(tables, type_name(profile, endpoints->columns[i].type), row->parts[i]);
    struct row_key key = process_of(row->key);
    key.endpoint = row->key.detail;
    tables_add_json_row(tables, key);
    tables->screen.text.failed |= line.failed;
}

static void add_table(struct tables *tables, const struct endpoints *endpoints)
{
    struct screen *screen = &tables->screen;
    size_t count = endpoints->ranking.rows.count;
    tables_start_plain(tables, "endpoints", "By endpoint");
    screen_print(screen, INK_BOLD, " %zu endpoint%s", count, count == 1 ? "" : "s");
    screen_end_line(screen);
    for (size_t i = 0; i < endpoints->column_count; i++)
        screen_print(screen, INK_FAINT, "%19s", endpoints->columns[i].title);
    screen_end_line(screen);
    for (size_t i = 0; i < screen_row_limit(screen, USUAL_ROWS, count); i++)
        add_endpoint(tables, endpoints, &endpoints->ranking.rows.items[i]);
    SCOPED_BUFFER(rest);
    add_figures(endpoints, tables->view.profile, endpoints->unlabelled, &rest);
    screen_print(screen, INK_PLAIN, "%s  no endpoint", buffer_text(&rest));
    screen_end_line(screen);
    screen->text.failed |= rest.failed;
}

void tables_add_endpoints(struct tables *tables, int only)
{
    struct endpoints endpoints = {0};
    if (!tables->view.keys[KEY_ENDPOINT])
        return;
    choose_columns(&endpoints, &tables->view, only);
    rank(&endpoints, &tables->view);
    if (endpoints.ranking.rows.count)
        add_table(tables, &endpoints);
    tables_end(tables, &endpoints.ranking);
}
