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

void row_key_set_line(struct row_key *key, const struct profile *profile, uint32_t location)
{
    struct profile_location place = profile_location(profile, location);
    struct profile_function function = profile_function(profile, place.function);
    key->function = function.name;
    key->source = place.line ? function.file : 0;
    key->line = place.line;
}

void row_key_add_place(struct row_key key, const struct profile *profile, struct buffer *out)
{
    if (key.source)
        buffer_printf(out, "  %.*s:%u",
                      SPAN_ARGS(span_basename(intern_get(&profile->strings, key.source))),
                      key.line);
    if (key.endpoint)
        buffer_printf(out, "  %s", profile_string(profile, key.endpoint));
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
    SCOPED_BUFFER(place);
    row_key_add_place(row->key, profile, &place);
    buffer_printf(&figures, "%*s%s %5.1f%%%s", 12 - (int)strnlen(value.text, 11),
                  row->is_estimated ? "~" : "", value.text, share, columns);
    bool is_only_process = !row->key.detail && !row->key.function && !row->key.kind;
    if ((row->key.process || row->key.pid) &&
        (is_only_process || tables->view.has_several_processes))
        add_process_name(&process, profile_string(profile, row->key.process), row->key.pid);
    bool is_notable = fabs(share) >= NOTABLE_PERCENT && weight >= 1;
    struct screen_row line = {.figures = buffer_text(&figures),
                              .detail = profile_string(profile, row->key.detail),
                              .function = profile_string(profile, row->key.function),
                              .place = buffer_text(&place),
                              .process = buffer_text(&process),
                              .ink = is_notable ? INK_YELLOW : INK_PLAIN,
                              .weight = is_notable ? INFINITY : weight * fabs(share)};
    screen_add_row(&tables->screen, line);
    tables->screen.text.failed |= figures.failed || process.failed || place.failed;
}

void tables_end(struct tables *tables, struct ranking *ranking)
{
    tables->screen.text.failed |= ranking->failed;
    ranking_free(ranking);
}
