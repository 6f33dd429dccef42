#include "report/tables.h"

enum pause_part {
    PART_COUNT,
    PART_MEASURED, /* the pauses whose length is known */
};

static const struct {
    const char *key;
    int percent;
} quantiles[] = {{"p50", 50}, {"p99", 99}, {"longest", 100}};

struct pause {
    uint32_t process; /* its row's arrival */
    int64_t length, count;
};

struct pauses {
    VECTOR(struct pause) all; /* by process, then by length */
    struct ranking processes;
};

static int compare_pauses(const void *left, const void *right)
{
    const struct pause *a = left, *b = right;
    return a->process != b->process ? COMPARE(a->process, b->process)
                                    : COMPARE(a->length, b->length);
}

static void collect(const struct view *view, size_t type, struct pauses *pauses)
{
    const struct profile *profile = view->profile;
    int count_type = profile_find_type(profile, "gc_pauses");
    SAMPLES_FOR_EACH (id, profile, type) {
        struct profile_sample sample = profile_sample(profile, id);
        const int64_t *values = profile_values(profile, id);
        struct ranked_row *row =
            ranking_add(&pauses->processes, process_key(view, sample), values[type]);
        struct pause pause = {row->arrival, view_label(view, sample, KEY_PAUSE).number,
                              count_type >= 0 ? values[count_type] : 0};
        row->is_estimated |= view_label(view, sample, KEY_ESTIMATED).text != 0;
        row->parts[PART_COUNT] += pause.count;
        if (pause.length > 0 && pause.count > 0) {
            row->parts[PART_MEASURED] += pause.count;
            pauses->processes.failed |= !VECTOR_PUSH(&pauses->all, pause);
        }
    }
    VECTOR_SORT(&pauses->all, compare_pauses);
    ranking_sort(&pauses->processes);
}

/* By nearest rank: the shortest pause that so many percent of them do not exceed; or 0. */
static int64_t quantile(const struct pauses *pauses, const struct ranked_row *row, int percent)
{
    __int128 seen = 0;
    VECTOR_FOR_EACH (pause, &pauses->all) {
        seen += pause->process == row->arrival ? pause->count : 0;
        if (seen && seen * 100 >= (__int128)row->parts[PART_MEASURED] * percent)
            return pause->length;
    }
    return 0;
}

void tables_add_pauses(struct tables *tables, size_t type)
{
    struct pauses pauses = {0};
    collect(&tables->view, type, &pauses);
    int64_t total = tables->view.totals[type], duration = tables->view.profile->duration;
    tables_start(tables, "gc_pauses", "GC pauses by process", type, total);
    screen_end_line(&tables->screen);
    screen_print(&tables->screen, INK_FAINT, "%19s %7s %8s %8s %8s%s", "", "pauses", "p50", "p99",
                 "longest", duration ? "  paused" : "");
    screen_end_line(&tables->screen);
    size_t count = screen_row_limit(&tables->screen, USUAL_ROWS, pauses.processes.rows.count);
    for (size_t i = 0; i < count; i++) {
        const struct ranked_row *row = &pauses.processes.rows.items[i];
        SCOPED_BUFFER(columns);
        buffer_printf(&columns, " %7lld", (long long)row->parts[PART_COUNT]);
        tables_add_number(tables, "count", row->parts[PART_COUNT]);
        for (size_t each = 0; each < COUNT_OF(quantiles); each++) {
            int64_t length = quantile(&pauses, row, quantiles[each].percent);
            buffer_printf(&columns, " %8s", length ? time_of(length).text : "?");
            if (length)
                tables_add_number(tables, quantiles[each].key, length);
        }
        if (duration)
            buffer_printf(&columns, " %6.1f%%", percent_of((double)row->value, (double)duration));
        tables_add_row(tables, row, type, total, buffer_text(&columns), 2);
        pauses.processes.failed |= columns.failed;
    }
    VECTOR_FREE(&pauses.all);
    tables_end(tables, &pauses.processes);
}
