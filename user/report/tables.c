#include "report/tables.h"

#include "base/json_fields.h"

#include <math.h>

enum {
    NOTABLE_PERCENT = 15,
    TRIVIAL_SIZE = 1 << 20,
    TRIVIAL_FRACTION = 200, /* of the profile's length */
};

/* The JSON ends in the open list of a table's rows. */
void tables_start_plain(struct tables *tables, const char *name, const char *title)
{
    struct buffer *json = &tables->json;
    screen_add_gap(&tables->screen);
    screen_print(&tables->screen, INK_BOLD, "%s:", title);
    if (tables->screen.options->is_json) {
        buffer_add_text(json, json->size ? "]},{" : "{");
        json_add_text_field(json, "name", name);
        json_add_text_field(json, "title", title);
        buffer_add(json, buffer_span(&tables->fields));
        buffer_add_text(json, ",\"rows\":[");
    }
    buffer_truncate(&tables->fields, 0);
}

void tables_start(struct tables *tables, const char *name, const char *title, size_t type,
                  int64_t total)
{
    const struct profile *profile = tables->view.profile;
    tables_add_text(tables, "type", type_name(profile, type));
    tables_add_text(tables, "unit", type_unit(profile, type));
    tables_add_number(tables, "total", total);
    tables_start_plain(tables, name, title);
    screen_print(&tables->screen, INK_BOLD, " %s",
                 quantity_of((double)total, type_unit(profile, type)).text);
    tables->is_shown[type] = true;
}

bool tables_skip_trivial(struct tables *tables, const char *title, size_t type, int64_t total)
{
    const struct profile *profile = tables->view.profile;
    const char *unit = type_unit(profile, type);
    int64_t least = strcmp(unit, "bytes") == 0         ? TRIVIAL_SIZE
                    : strcmp(unit, "nanoseconds") == 0 ? profile->duration / TRIVIAL_FRACTION
                                                       : 0;
    if (!tables->drops_trivial || !total || total >= least)
        return false;
    buffer_printf(&tables->trivial, "%s%s (%s)", tables->trivial.size ? ", " : "", title,
                  quantity_of((double)total, unit).text);
    tables->is_shown[type] = true;
    return true;
}

void tables_add_unseen(struct tables *tables, const char *subject)
{
    buffer_printf(&tables->unseen, "%s%s", tables->unseen.size ? ", " : "", subject);
}

const char *tables_certainty(const struct tables *tables, size_t type,
                             const struct ranking *ranking)
{
    return type_is_estimated(type_name(tables->view.profile, type)) ? ", estimated"
           : ranking_is_estimated(ranking)                          ? ", estimated where marked ~"
                                                                    : "";
}

static void add_key(struct tables *tables, const char *key)
{
    buffer_add_byte(&tables->fields, ',');
    json_add_string(&tables->fields, span_from(key));
    buffer_add_byte(&tables->fields, ':');
}

void tables_add_number(struct tables *tables, const char *key, int64_t number)
{
    add_key(tables, key);
    buffer_printf(&tables->fields, "%lld", (long long)number);
}

void tables_add_text(struct tables *tables, const char *key, const char *text)
{
    add_key(tables, key);
    json_add_string(&tables->fields, span_from(text));
}

void tables_add_json_row(struct tables *tables, struct row_key key)
{
    struct buffer *json = &tables->json;
    if (tables->screen.options->is_json) {
        json_separate(json);
        buffer_printf(json, "{%.*s", SPAN_ARGS(span_after(buffer_span(&tables->fields), 1)));
        row_key_add_json(key, tables->view.profile, json);
        buffer_add_byte(json, '}');
    }
    buffer_truncate(&tables->fields, 0);
}

void tables_add_line(struct tables *tables, struct row_key key, struct screen_row line)
{
    const struct profile *profile = tables->view.profile;
    SCOPED_BUFFER(process);
    SCOPED_BUFFER(place);
    row_key_add_place(key, profile, &place);
    bool is_only_process = !key.detail && !key.function && !key.kind;
    if ((key.process || key.pid) && (is_only_process || tables->view.has_several_processes))
        add_process_name(&process, profile_string(profile, key.process), key.pid);
    line.detail = profile_string(profile, key.detail);
    line.function = profile_string(profile, key.function);
    line.place = buffer_text(&place);
    line.process = buffer_text(&process);
    screen_add_row(&tables->screen, line);
    tables_add_json_row(tables, key);
    tables->screen.text.failed |= process.failed || place.failed;
}

void tables_add_row(struct tables *tables, const struct ranked_row *row, size_t type, int64_t total,
                    const char *columns, double weight)
{
    const struct profile *profile = tables->view.profile;
    double share = percent_of((double)row->value, (double)total);
    struct quantity value = quantity_of((double)row->value, type_unit(profile, type));
    SCOPED_BUFFER(figures);
    buffer_printf(&figures, "%*s%s %5.1f%%%s", 12 - (int)strnlen(value.text, 11),
                  row->is_estimated ? "~" : "", value.text, share, columns);
    bool is_notable = fabs(share) >= NOTABLE_PERCENT && weight >= 1;
    tables_add_number(tables, "value", row->value);
    if (row->is_estimated || type_is_estimated(type_name(profile, type)))
        buffer_add_text(&tables->fields, ",\"estimated\":true");
    tables_add_line(tables, row->key,
                    (struct screen_row){.figures = buffer_text(&figures),
                                        .ink = is_notable ? INK_YELLOW : INK_PLAIN,
                                        .weight = is_notable || tables->keeps_row
                                                      ? INFINITY
                                                      : weight * fabs(share)});
    tables->keeps_row = false;
    tables->screen.text.failed |= figures.failed;
}

void tables_end(struct tables *tables, struct ranking *ranking)
{
    tables->screen.text.failed |= ranking->failed;
    ranking_free(ranking);
}
