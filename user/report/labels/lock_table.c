/* The waits for locks, each with the code that held the lock meanwhile. */
#include "report/tables.h"

enum {
    PART_COUNT,
    PART_LONGEST,
    HOLDERS_SHOWN = 2,
};

struct locks {
    struct ranking waiters, holders; /* a holder's `kind` is the name of the waiting method */
    int count_type, caused_type;
};

static void add_sample(struct locks *locks, const struct view *view, uint32_t id, size_t type)
{
    const struct profile *profile = view->profile;
    const int64_t *values = profile_values(profile, id);
    int64_t count = locks->count_type < 0 ? 0 : values[locks->count_type];
    int64_t caused = values[locks->caused_type];
    if (!values[type] && !count && !caused)
        return;
    struct profile_sample sample = profile_sample(profile, id);
    struct row_key key = process_key(view, sample);
    key.detail = view_label(view, sample, KEY_TYPE).text;
    row_key_set_line(&key, profile, responsible_frame(view->frames, sample));
    key.kind = caused ? view_label(view, sample, KEY_WAITER).text : 0;
    struct ranked_row *row = caused ? ranking_add(&locks->holders, key, caused)
                                    : ranking_add(&locks->waiters, key, values[type]);
    int64_t longest = view_label(view, sample, KEY_LONGEST).number;
    row->parts[PART_COUNT] += count;
    row->parts[PART_LONGEST] =
        longest > row->parts[PART_LONGEST] ? longest : row->parts[PART_LONGEST];
    row->is_estimated |= view_label(view, sample, KEY_ESTIMATED).text != 0;
}

static bool holds_up(struct row_key holder, struct row_key waiter)
{
    return holder.kind == waiter.function && holder.detail == waiter.detail &&
           holder.pid == waiter.pid;
}

static void add_holders(struct tables *tables, const struct locks *locks, struct row_key waiter)
{
    const struct profile *profile = tables->view.profile;
    double total = 0;
    size_t shown = 0;
    VECTOR_FOR_EACH (row, &locks->holders.rows)
        total += holds_up(row->key, waiter) ? (double)row->value : 0;
    VECTOR_FOR_EACH (row, &locks->holders.rows) {
        double share = percent_of((double)row->value, total);
        if (!holds_up(row->key, waiter) || shown++ >= HOLDERS_SHOWN || (shown > 1 && share < 10))
            continue;
        SCOPED_BUFFER(figures);
        SCOPED_BUFFER(place);
        buffer_printf(&figures, "%30s%5.1f%% held by", "", share);
        row_key_add_place(row->key, profile, &place);
        screen_add_row(&tables->screen,
                       (struct screen_row){.figures = buffer_text(&figures),
                                           .function = profile_string(profile, row->key.function),
                                           .place = buffer_text(&place),
                                           .weight = shown > 1 ? share / 10 : share});
        tables_add_text(tables, "holds_up", profile_string(profile, waiter.function));
        tables_add_number(tables, "caused_delay", row->value);
        tables_add_json_row(tables, row->key);
        tables->screen.text.failed |= figures.failed || place.failed;
    }
}

bool tables_add_locks(struct tables *tables, size_t type)
{
    const struct view *view = &tables->view;
    struct locks locks = {.count_type = profile_find_type(view->profile, "contentions"),
                          .caused_type = profile_find_type(view->profile, "caused_delay")};
    if (locks.caused_type < 0 || !view->totals[type])
        return false;
    for (uint32_t id = 1; id <= intern_count(&view->profile->samples); id++)
        add_sample(&locks, view, id, type);
    ranking_sort(&locks.waiters);
    ranking_sort(&locks.holders);
    tables_start(tables, "lock_waits",
                 ranking_is_estimated(&locks.waiters) ? "Lock waits, estimated where marked ~"
                                                      : "Lock waits",
                 type, view->totals[type]);
    screen_end_line(&tables->screen);
    for (size_t i = 0; i < screen_row_limit(&tables->screen, USUAL_ROWS, locks.waiters.rows.count);
         i++) {
        const struct ranked_row *row = &locks.waiters.rows.items[i];
        long long count = row->parts[PART_COUNT];
        SCOPED_BUFFER(columns);
        if (count)
            buffer_printf(&columns, " %6lld wait%s", count, count == 1 ? ", " : "s,");
        else
            buffer_add_text(&columns, " from before,");
        buffer_printf(&columns, " longest %8s",
                      quantity_of((double)row->parts[PART_LONGEST], "nanoseconds").text);
        tables_add_number(tables, "count", count);
        tables_add_number(tables, "longest", row->parts[PART_LONGEST]);
        tables_add_row(tables, row, type, view->totals[type], buffer_text(&columns), 1);
        add_holders(tables, &locks, row->key);
        locks.waiters.failed |= columns.failed;
    }
    tables_end(tables, &locks.waiters);
    tables_end(tables, &locks.holders);
    return true;
}
