#include "report/tables.h"

#include <math.h>

enum {
    NOTABLE_PERCENT = 15,
};

struct row_key process_key(const struct view *view, struct profile_sample sample)
{
    return (struct row_key){.process = view_label(view, sample, KEY_PROCESS).text,
                            .pid = view_label(view, sample, KEY_PID).number};
}

void tables_start(struct tables *tables, const char *title, size_t type, int64_t total)
{
    screen_add_gap(&tables->screen);
    screen_print(&tables->screen, INK_BOLD, "%s: %s", title,
                 quantity_of((double)total, type_unit(tables->view.profile, type)).text);
    tables->is_shown[type] = true;
}

void tables_add_row(struct tables *tables, const struct ranked_row *row, size_t type, int64_t total,
                    const char *columns, double weight)
{
    const struct profile *profile = tables->view.profile;
    double share = percent_of((double)row->value, (double)total);
    struct quantity value = quantity_of((double)row->value, type_unit(profile, type));
    SCOPED_BUFFER(figures);
    SCOPED_BUFFER(process);
    buffer_printf(&figures, "%*s%s %5.1f%%%s", 12 - (int)strnlen(value.text, 11),
                  row->is_estimated ? "~" : "", value.text, share, columns);
    bool is_only_process = !row->key.detail && !row->key.function;
    if ((row->key.process || row->key.pid) &&
        (is_only_process || tables->view.has_several_processes))
        add_process_name(&process, profile_string(profile, row->key.process), row->key.pid);
    bool is_notable = fabs(share) >= NOTABLE_PERCENT && weight >= 1;
    struct screen_row line = {.figures = buffer_text(&figures),
                              .detail = profile_string(profile, row->key.detail),
                              .function = profile_string(profile, row->key.function),
                              .process = buffer_text(&process),
                              .ink = is_notable ? INK_YELLOW : INK_PLAIN,
                              .weight = is_notable ? INFINITY : weight * fabs(share)};
    screen_add_row(&tables->screen, line);
    tables->screen.text.failed |= figures.failed || process.failed;
}

void tables_end(struct tables *tables, struct ranking *ranking)
{
    tables->screen.text.failed |= ranking->failed;
    ranking_free(ranking);
}
