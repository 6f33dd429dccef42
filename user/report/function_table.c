#include "report/tables.h"

enum {
    SELF_ROWS = 10,
};

struct function_sums {
    int64_t self, total;
    uint32_t last_sample; /* so that recursion counts once */
    bool is_application;
};

static void add_total(struct function_sums *function, struct frame_facts frame, uint32_t sample,
                      int64_t value)
{
    function->total += function->last_sample == sample ? 0 : value;
    function->last_sample = sample;
    function->is_application |= frame.kind == KIND_APPLICATION && frame.is_named;
}

/* By the id of each function's name; NULL when out of memory. */
static struct function_sums *add_up(const struct view *view, size_t type)
{
    const struct profile *profile = view->profile;
    struct function_sums *sums = calloc(intern_count(&profile->strings) + 1, sizeof(*sums));
    if (!sums)
        return NULL;
    SAMPLES_FOR_EACH (id, profile, type) {
        struct profile_sample sample = profile_sample(profile, id);
        int64_t value = profile_values(profile, id)[type];
        uint32_t entry = 0, shown = 0;
        for (size_t i = sample.location_count; i-- > 0;) {
            shown = frame_charged(&entry, sample.locations[i], view->frames[sample.locations[i]]);
            for (uint32_t location = shown; location;
                 location = view->frames[location].inlined_into)
                add_total(&sums[view->frames[location].name], view->frames[location], id, value);
        }
        if (shown)
            sums[view->frames[shown].name].self += value;
    }
    return sums;
}

enum function_order {
    BY_SELF,
    BY_TOTAL,
    BY_TOTAL_IN_APPLICATION,
};

/* False if it has no row. */
static bool add_table(struct tables *tables, const struct function_sums *sums, size_t type,
                      const char *subject, enum function_order order)
{
    static const char *const titles[] = {
        [BY_SELF] = "by function, self and total",
        [BY_TOTAL] = "by function, total and self",
        [BY_TOTAL_IN_APPLICATION] = "by application method, total and self",
    };
    struct ranking ranking = {0};
    for (uint32_t name = 1; name <= intern_count(&tables->view.profile->strings); name++) {
        int64_t value = order == BY_SELF ? sums[name].self : sums[name].total;
        if (value && (order != BY_TOTAL_IN_APPLICATION || sums[name].is_application))
            ranking_add(&ranking, (struct row_key){.function = name}, value)->parts[0] =
                order == BY_SELF ? sums[name].total : sums[name].self;
    }
    ranking_sort(&ranking);
    int64_t total = tables->view.totals[type];
    size_t usual = order == BY_SELF || tables->view.is_foreign ? SELF_ROWS : USUAL_ROWS;
    size_t count = screen_row_limit(&tables->screen, usual, ranking.rows.count);
    SCOPED_BUFFER(text);
    if (count) {
        buffer_printf(&text, "%s %s", subject, titles[order]);
        tables_start(tables, buffer_text(&text), type, total);
        screen_end_line(&tables->screen);
    }
    for (size_t i = 0; i < count; i++) {
        const struct ranked_row *row = &ranking.rows.items[i];
        buffer_truncate(&text, 0);
        buffer_printf(&text, " %5.1f%%", percent_of((double)row->parts[0], (double)total));
        /* Totals overlap, so each further one says less. */
        double weight = order == BY_SELF ? 3 : 0.5 / (double)(i + 1);
        tables_add_row(tables, row, type, total, buffer_text(&text), weight);
    }
    ranking.failed |= text.failed;
    tables_end(tables, &ranking);
    return count > 0;
}

void tables_add_functions(struct tables *tables, size_t type, const char *title, bool has_self)
{
    struct function_sums *sums = add_up(&tables->view, type);
    if (!sums) {
        tables->screen.text.failed = true;
        return;
    }
    if (has_self)
        add_table(tables, sums, type, title, BY_SELF);
    if (!add_table(tables, sums, type, title, BY_TOTAL_IN_APPLICATION) ||
        (has_self && tables->screen.options->type))
        add_table(tables, sums, type, title, BY_TOTAL);
    free(sums);
}
