#include "report/tables.h"

#include "report/short_name.h"

#define NOTABLE_SHARE 0.02 /* of all, for a callee to stand for its callers */
#define OWN_SHARE 0.1      /* of all, outside such callees, is too much for a wrapper */
#define WRAPPED_SHARE 0.75 /* of a wrapper's total is in such callees */

enum {
    SELF_ROWS = 10,
    KEPT_ROWS = 3, /* however full the screen is, if they have KEPT_PERCENT */
    KEPT_PERCENT = 3,
    NAMED_WRAPPERS = 3,
};

enum sum {
    SUM_SELF,
    SUM_TOTAL,
    SUM_COUNT,
};

struct function_sums {
    int64_t of[SUM_COUNT];
    struct row_key lines[SUM_COUNT]; /* the heaviest */
    int64_t in_callees;              /* that are notable */
    uint32_t last_sample;            /* so that recursion counts once */
    bool is_application;
};

enum function_order {
    BY_SELF,
    BY_TOTAL,
    BY_TOTAL_IN_APPLICATION,
};

struct functions {
    struct tables *tables;
    size_t type;
    const char *subject;
    struct function_sums *by_name;
    int64_t (*by_location)[SUM_COUNT];
};

static void add_sample(struct functions *functions, uint32_t id)
{
    const struct view *view = &functions->tables->view;
    struct profile_sample sample = profile_sample(view->profile, id);
    int64_t value = profile_values(view->profile, id)[functions->type];
    uint32_t entry = 0, shown = 0;
    for (size_t i = sample.location_count; i-- > 0;) {
        shown = frame_charged(&entry, sample.locations[i], view->frames[sample.locations[i]]);
        for (uint32_t location = shown; location; location = view->frames[location].inlined_into) {
            struct frame_facts frame = view->frames[location];
            struct function_sums *function = &functions->by_name[frame.name];
            if (function->last_sample != id) {
                function->of[SUM_TOTAL] += value;
                functions->by_location[location][SUM_TOTAL] += value;
            }
            function->last_sample = id;
            function->is_application |= frame.kind == KIND_APPLICATION && frame.is_named;
        }
    }
    if (shown) {
        functions->by_name[view->frames[shown].name].of[SUM_SELF] += value;
        functions->by_location[shown][SUM_SELF] += value;
    }
}

static void find_lines(struct functions *functions, enum sum sum)
{
    const struct profile *profile = functions->tables->view.profile;
    struct ranking lines = {0};
    for (uint32_t id = 1; id <= intern_count(&profile->locations); id++) {
        struct row_key key = {0};
        if (functions->by_location[id][sum])
            row_key_set_line(&key, profile, id);
        if (key.line)
            ranking_add(&lines, key, functions->by_location[id][sum]);
    }
    ranking_sort(&lines);
    for (size_t i = lines.rows.count; i-- > 0;)
        functions->by_name[lines.rows.items[i].key.function].lines[sum] = lines.rows.items[i].key;
    tables_end(functions->tables, &lines);
}

static bool is_listed(const struct function_sums *function, enum function_order order)
{
    return order != BY_TOTAL_IN_APPLICATION || function->is_application;
}

/* Where a function calls itself, its innermost frame decides. */
static void find_wrappers(struct functions *functions, enum function_order order)
{
    const struct view *view = &functions->tables->view;
    double notable = NOTABLE_SHARE * (double)view->totals[functions->type];
    for (uint32_t name = 0; name <= intern_count(&view->profile->strings); name++)
        functions->by_name[name].last_sample = functions->by_name[name].in_callees = 0;
    SAMPLES_FOR_EACH (id, view->profile, functions->type) {
        struct profile_sample sample = profile_sample(view->profile, id);
        bool has_notable = false;
        FRAMES_FOR_EACH (location, view, sample) {
            struct frame_facts frame = view->frames[location];
            struct function_sums *function = &functions->by_name[frame.name];
            if (has_notable && function->last_sample != id)
                function->in_callees += profile_values(view->profile, id)[functions->type];
            function->last_sample = id;
            has_notable |= is_listed(function, order) && frame.is_named &&
                           frame.kind != KIND_KERNEL && (double)function->of[SUM_TOTAL] >= notable;
        }
    }
}

static bool is_wrapper(const struct functions *functions, const struct function_sums *function)
{
    double total = (double)function->of[SUM_TOTAL], wrapped = (double)function->in_callees;
    return wrapped > 0 && wrapped >= WRAPPED_SHARE * total &&
           total - wrapped < OWN_SHARE * (double)functions->tables->view.totals[functions->type];
}

static void add_wrappers(const struct functions *functions, struct ranking *wrappers)
{
    struct tables *tables = functions->tables;
    const struct profile *profile = tables->view.profile;
    size_t count = wrappers->rows.count;
    SCOPED_BUFFER(names);
    ranking_sort(wrappers);
    for (size_t i = 0; i < screen_row_limit(&tables->screen, NAMED_WRAPPERS, count); i++) {
        const struct ranked_row *row = &wrappers->rows.items[i];
        if (i < NAMED_WRAPPERS) {
            buffer_add_text(&names, i ? ", " : "");
            short_name_add_brief(&names, profile_string(profile, row->key.function));
        }
        tables_add_number(tables, "value", row->value);
        tables_add_number(tables, "self", row->parts[0]);
        tables_add_text(tables, "kind", "wrapper");
        tables_add_json_row(tables, row->key);
    }
    if (count > NAMED_WRAPPERS)
        buffer_printf(&names, " and %zu more", count - NAMED_WRAPPERS);
    if (count) {
        screen_print(&tables->screen, INK_FAINT, "  Folded, as they mostly call other methods: %s",
                     buffer_text(&names));
        screen_end_line(&tables->screen);
    }
    wrappers->failed |= names.failed;
    tables_end(tables, wrappers);
}

static void rank(struct functions *functions, enum function_order order, bool folds,
                 struct ranking *rows, struct ranking *wrappers)
{
    enum sum first = order == BY_SELF ? SUM_SELF : SUM_TOTAL;
    if (folds)
        find_wrappers(functions, order);
    for (uint32_t name = 1; name <= intern_count(&functions->tables->view.profile->strings);
         name++) {
        const struct function_sums *function = &functions->by_name[name];
        struct row_key key = function->lines[first];
        key.function = name;
        if (function->of[first] && is_listed(function, order))
            ranking_add(folds && is_wrapper(functions, function) ? wrappers : rows, key,
                        function->of[first])
                ->parts[0] = function->of[!first];
    }
    ranking_sort(rows);
}

/* False if it has no row. */
static bool add_table(struct functions *functions, enum function_order order, bool folds)
{
    static const struct {
        const char *name, *title, *second;
    } kinds[] = {
        [BY_SELF] = {"functions_by_self", "by function, self and total", "total"},
        [BY_TOTAL] = {"functions_by_total", "by function, total and self", "self"},
        [BY_TOTAL_IN_APPLICATION] = {"application_methods", "by application method, total and self",
                                     "self"},
    };
    struct tables *tables = functions->tables;
    struct ranking ranking = {0}, wrappers = {0};
    rank(functions, order, folds, &ranking, &wrappers);
    int64_t total = tables->view.totals[functions->type];
    size_t usual = order == BY_SELF || tables->view.is_foreign ? SELF_ROWS : USUAL_ROWS;
    size_t count = screen_row_limit(&tables->screen, usual, ranking.rows.count);
    SCOPED_BUFFER(text);
    if (count) {
        buffer_printf(&text, "%s %s", functions->subject, kinds[order].title);
        tables_start(tables, kinds[order].name, buffer_text(&text), functions->type, total);
        screen_end_line(&tables->screen);
    }
    for (size_t i = 0; i < count; i++) {
        const struct ranked_row *row = &ranking.rows.items[i];
        buffer_truncate(&text, 0);
        buffer_printf(&text, " %5.1f%%", percent_of((double)row->parts[0], (double)total));
        tables->keeps_row =
            i < KEPT_ROWS && percent_of((double)row->value, (double)total) >= KEPT_PERCENT;
        double weight = order == BY_SELF ? 3 : 0.9;
        tables_add_number(tables, kinds[order].second, row->parts[0]);
        tables_add_row(tables, row, functions->type, total, buffer_text(&text), weight);
    }
    wrappers.rows.count *= count > 0;
    add_wrappers(functions, &wrappers);
    ranking.failed |= text.failed;
    tables_end(tables, &ranking);
    return count > 0;
}

void tables_add_functions(struct tables *tables, size_t type, const char *title, bool has_self)
{
    const struct profile *profile = tables->view.profile;
    struct functions functions = {
        tables, type, title,
        calloc(intern_count(&profile->strings) + 1, sizeof(*functions.by_name)),
        calloc(intern_count(&profile->locations) + 1, sizeof(*functions.by_location))};
    bool is_whole = tables->screen.options->type || tables->view.is_foreign;
    if (functions.by_name && functions.by_location) {
        SAMPLES_FOR_EACH (id, profile, type)
            add_sample(&functions, id);
        find_lines(&functions, SUM_SELF);
        find_lines(&functions, SUM_TOTAL);
        if (has_self)
            add_table(&functions, BY_SELF, false);
        if (!add_table(&functions, BY_TOTAL_IN_APPLICATION, true) ||
            (has_self && tables->screen.options->type))
            add_table(&functions, BY_TOTAL, !is_whole);
    } else {
        tables->screen.text.failed = true;
    }
    free(functions.by_name);
    free(functions.by_location);
}
