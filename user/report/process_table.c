#include "report/tables.h"

#include "report/activity.h"

_Static_assert((int)ACTIVITY_COUNT <= (int)MAX_ROW_PARTS, "a row has a part for each activity");

static const char *const activity_names[] = {"managed", "GC", "JIT", "native", "kernel"};
static const char *const activity_keys[] = {"managed", "gc", "jit", "native", "kernel"};

static void add_process(struct tables *tables, const struct ranked_row *row, size_t type)
{
    SCOPED_BUFFER(columns);
    for (size_t i = 0; i < ACTIVITY_COUNT; i++) {
        buffer_printf(&columns, " %6.0f%%", percent_of((double)row->parts[i], (double)row->value));
        tables_add_number(tables, activity_keys[i], row->parts[i]);
    }
    tables_add_row(tables, row, type, tables->view.totals[type], buffer_text(&columns), 2);
    tables->screen.text.failed |= columns.failed;
}

static void add_title(struct tables *tables, size_t type, size_t process_count)
{
    const struct profile *profile = tables->view.profile;
    struct screen *screen = &tables->screen;
    int64_t total = tables->view.totals[type];
    tables_start(tables, "cpu_by_process", "CPU by process", type, total);
    if (profile->duration && strcmp(type_unit(profile, type), "nanoseconds") == 0)
        screen_print(screen, INK_PLAIN, ", %.2f cores", (double)total / (double)profile->duration);
    if (process_count > 1)
        screen_print(screen, INK_PLAIN, ", %zu processes", process_count);
    screen_end_line(screen);
    screen_print(screen, INK_FAINT, "%19s", "");
    for (size_t i = 0; i < ACTIVITY_COUNT; i++)
        screen_print(screen, INK_FAINT, "%8s", activity_names[i]);
    screen_end_line(screen);
}

void tables_add_processes(struct tables *tables, size_t type)
{
    const struct view *view = &tables->view;
    struct ranking ranking = {0};
    int64_t activities[ACTIVITY_COUNT] = {0};
    SAMPLES_FOR_EACH (id, view->profile, type) {
        struct profile_sample sample = profile_sample(view->profile, id);
        int64_t value = profile_values(view->profile, id)[type];
        enum activity activity = activity_of(view, sample);
        ranking_add(&ranking, process_key(view, sample), value)->parts[activity] += value;
        activities[activity] += value;
    }
    ranking_sort(&ranking);
    add_title(tables, type, ranking.rows.count);
    for (size_t i = 0; i < screen_row_limit(&tables->screen, USUAL_ROWS, ranking.rows.count); i++)
        add_process(tables, &ranking.rows.items[i], type);
    screen_print(&tables->screen, INK_BOLD, "CPU by activity:");
    for (size_t i = 0; i < ACTIVITY_COUNT; i++)
        screen_print(&tables->screen, INK_PLAIN, "%s %.1f%%  %s", i ? "," : "",
                     percent_of((double)activities[i], (double)view->totals[type]),
                     activity_names[i]);
    screen_end_line(&tables->screen);
    tables_end(tables, &ranking);
}
