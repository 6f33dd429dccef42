/* Live objects and resident pages, by the application's line that took them. */
#include "report/activity.h"
#include "report/tables.h"

#include "model/event_table.h"

struct level_table {
    enum value_id type;
    const char *title;
    const char *subject; /* for "None seen"; or NULL */
    double weight;
};

static const struct level_table level_tables[] = {
    {VALUE_INUSE_SPACE, "Allocated in this time, and alive after a GC",
     "objects that survived a GC", 2},
    {VALUE_UNCOLLECTED_SPACE, "Allocated since the last GC, so it may be garbage", NULL, 0.1},
    {VALUE_RESIDENT_SPACE, "Native memory first touched in this time, and still resident",
     "new native memory", 2},
};

static bool was_followed(const struct profile *profile, const struct level_table *table)
{
    const char *subject = event_table[sample_types[table->type].event].subject;
    VECTOR_FOR_EACH (id, &profile->comments) {
        struct span comment = intern_get(&profile->strings, *id);
        if (span_contains(comment, subject) && (span_ends_with(comment, "[events-missing]") ||
                                                span_ends_with(comment, "[not-traced]")))
            return false;
    }
    return true;
}

static void add_rows(struct tables *tables, const struct level_table *table, size_t type,
                     const struct ranking *ranking)
{
    SCOPED_BUFFER(text);
    buffer_printf(&text, "%s%s", table->title, tables_certainty(tables, type, ranking));
    tables_start(tables, sample_types[table->type].name, buffer_text(&text), type,
                 tables->view.totals[type]);
    screen_end_line(&tables->screen);
    for (size_t i = 0; i < screen_row_limit(&tables->screen, USUAL_ROWS, ranking->rows.count); i++)
        tables_add_row(tables, &ranking->rows.items[i], type, tables->view.totals[type],
                       ranking->rows.items[i].key.kind ? "  JIT, for" : "", table->weight);
    tables->screen.text.failed |= text.failed;
}

static void add_table(struct tables *tables, const struct level_table *table, size_t type)
{
    const struct view *view = &tables->view;
    const struct profile *profile = view->profile;
    struct ranking ranking = {0};
    SAMPLES_FOR_EACH (id, profile, type) {
        struct profile_sample sample = profile_sample(profile, id);
        struct row_key key = process_key(view, sample);
        row_key_set_line(&key, profile, sample_taker(view, sample));
        key.detail = view_label(view, sample, KEY_TYPE).text;
        key.endpoint = view_label(view, sample, KEY_ENDPOINT).text;
        key.kind = activity_of(view, sample) == ACTIVITY_JIT;
        ranking_add(&ranking, key, profile_values(profile, id)[type])->is_estimated |=
            view_label(view, sample, KEY_ESTIMATED).text != 0;
    }
    ranking_sort(&ranking);
    if (ranking.rows.count)
        add_rows(tables, table, type, &ranking);
    else if (table->subject && was_followed(profile, table))
        tables_add_unseen(tables, table->subject);
    tables->is_shown[type] = true;
    tables_end(tables, &ranking);
}

static void add_pause_time(struct tables *tables)
{
    struct vitals all = {0};
    VECTOR_FOR_EACH (vitals, &tables->view.profile->vitals)
        vitals_merge(&all, &vitals->figures);
    if (!all.of[VITAL_FOLLOWING_TIME])
        return;
    screen_add_gap(&tables->screen);
    screen_print(&tables->screen, INK_PLAIN,
                 "Following objects added %s to GC pauses, and at most %s to one.",
                 quantity_of((double)all.of[VITAL_FOLLOWING_TIME], "nanoseconds").text,
                 quantity_of((double)all.of[VITAL_FOLLOWING_LONGEST], "nanoseconds").text);
    screen_end_line(&tables->screen);
}

void tables_add_levels(struct tables *tables, int only)
{
    const struct profile *profile = tables->view.profile;
    int objects = profile_find_type(profile, sample_types[VALUE_INUSE_OBJECTS].name);
    if (objects >= 0 && only != objects)
        tables->is_shown[objects] = true;
    for (const struct level_table *table = level_tables;
         table < level_tables + COUNT_OF(level_tables); table++) {
        int type = profile_find_type(profile, sample_types[table->type].name);
        if (type < 0 || (only >= 0 && only != type))
            continue;
        bool is_skipped =
            tables_skip_trivial(tables, table->subject ? table->subject : "uncollected objects",
                                (size_t)type, tables->view.totals[type]);
        if (!is_skipped)
            add_table(tables, table, (size_t)type);
        if (table->type == VALUE_UNCOLLECTED_SPACE)
            add_pause_time(tables);
        if (table->type == VALUE_RESIDENT_SPACE && tables->view.totals[type] && !is_skipped) {
            screen_print(&tables->screen, INK_PLAIN,
                         "  Freed memory counts until the allocator gives it back to the kernel.");
            screen_end_line(&tables->screen);
        }
    }
}
