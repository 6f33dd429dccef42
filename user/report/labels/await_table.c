/* Awaited time by the application's line that awaits, with the kind of wait and the endpoint. */
#include "report/activity.h"
#include "report/tables.h"

#include "model/wait_kind.h"

/* Those of the second are in a table of their own, where loops that only sleep come last. */
enum tier {
    TIER_REQUEST,
    TIER_BACKGROUND,
    TIER_ASLEEP,
};

struct awaits {
    struct tables *tables;
    size_t type;
    struct ranking ranking;
    int64_t totals[2]; /* in requests, and outside */
};

static bool is_in_request(const struct view *view, struct profile_sample sample)
{
    return view_label(view, sample, KEY_ENDPOINT).text ||
           sample_passes(view, sample, "Microsoft.AspNetCore.Server.Kestrel.");
}

static void add_sample(struct awaits *awaits, uint32_t id)
{
    const struct view *view = &awaits->tables->view;
    const struct profile *profile = view->profile;
    struct profile_sample sample = profile_sample(profile, id);
    enum wait_kind wait =
        wait_kind_named(intern_get(&profile->strings, view_label(view, sample, KEY_WAIT).text));
    if (wait == WAIT_IDLE)
        return;
    struct row_key key = process_key(view, sample);
    row_key_set_line(&key, profile, responsible_frame(view->frames, sample));
    key.endpoint = view_label(view, sample, KEY_ENDPOINT).text;
    key.kind = wait;
    key.tier = is_in_request(view, sample) ? TIER_REQUEST
               : wait == WAIT_SLEEP        ? TIER_ASLEEP
                                           : TIER_BACKGROUND;
    int64_t value = profile_values(profile, id)[awaits->type];
    ranking_add(&awaits->ranking, key, value);
    add_magnitude(&awaits->totals[key.tier != TIER_REQUEST], value);
}

static void add_row(struct awaits *awaits, const struct ranked_row *row, double weight)
{
    struct tables *tables = awaits->tables;
    const struct profile *profile = tables->view.profile;
    SCOPED_BUFFER(columns);
    if (profile->duration > 0)
        buffer_printf(&columns, " %7.1f at once", (double)row->value / (double)profile->duration);
    buffer_printf(&columns, "  %-9s", wait_kind_name(row->key.kind));
    tables_add_text(tables, "wait", wait_kind_name(row->key.kind));
    tables_add_row(tables, row, awaits->type, awaits->totals[row->key.tier != TIER_REQUEST],
                   buffer_text(&columns), weight);
    tables->screen.text.failed |= columns.failed;
}

static void add_table(struct awaits *awaits, bool is_background, const char *title)
{
    struct screen *screen = &awaits->tables->screen;
    size_t count = 0;
    if (!awaits->totals[is_background] ||
        tables_skip_trivial(awaits->tables, is_background ? "awaits outside requests" : "awaits",
                            awaits->type, awaits->totals[is_background]))
        return;
    tables_start(awaits->tables, is_background ? "other_awaits" : "awaits", title, awaits->type,
                 awaits->totals[is_background]);
    screen_end_line(screen);
    VECTOR_FOR_EACH (row, &awaits->ranking.rows) {
        bool is_minor = row->key.tier == TIER_ASLEEP || (is_background && awaits->totals[0]);
        if ((row->key.tier != TIER_REQUEST) == is_background &&
            count++ < screen_row_limit(screen, USUAL_ROWS, SIZE_MAX))
            add_row(awaits, row, is_minor ? 0.05 : 2);
    }
}

static bool was_read(const struct profile *profile)
{
    VECTOR_FOR_EACH (id, &profile->comments)
        if (span_ends_with(intern_get(&profile->strings, *id), "[awaits-missing]"))
            return false;
    return true;
}

void tables_add_awaits(struct tables *tables, int only)
{
    const struct profile *profile = tables->view.profile;
    int type = profile_find_type(profile, "await_time");
    if (type < 0 || (only >= 0 && only != type))
        return;
    struct awaits awaits = {tables, .type = (size_t)type};
    SAMPLES_FOR_EACH (id, profile, type)
        add_sample(&awaits, id);
    ranking_sort(&awaits.ranking);
    add_table(&awaits, false, "Awaited in requests, estimated");
    bool has_work = false;
    VECTOR_FOR_EACH (row, &awaits.ranking.rows)
        has_work |= row->key.tier == TIER_BACKGROUND;
    if (has_work || !awaits.totals[0] || only >= 0)
        add_table(&awaits, true, "Awaited outside requests, estimated");
    if (!awaits.ranking.rows.count && was_read(profile))
        tables_add_unseen(tables, "awaited time");
    tables->is_shown[type] = true;
    tables_end(tables, &awaits.ranking);
}
