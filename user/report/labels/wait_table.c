/* The time off the CPU, by what threads waited for and where. */
#include "model/wait_kind.h"
#include "report/tables.h"
#include "runtimes/known_frames.h"

struct waits {
    struct ranking of_pool, of_others;
    int64_t pool_total, other_total, by_kind[WAIT_KIND_COUNT];
};

static struct span label_of(const struct view *view, struct profile_sample sample,
                            enum label_key key)
{
    return span_from(profile_string(view->profile, view_label(view, sample, key).text));
}

static void add_sample(struct waits *waits, const struct view *view, struct profile_sample sample,
                       int64_t value)
{
    struct span thread = label_of(view, sample, KEY_THREAD);
    enum wait_kind kind = thread_is_for_sessions(thread)
                              ? WAIT_IDLE
                              : wait_kind_named(label_of(view, sample, KEY_WAIT));
    add_magnitude(&waits->by_kind[kind], value);
    if (kind == WAIT_IDLE || kind == WAIT_RUNNABLE || kind == WAIT_THROTTLED)
        return;
    uint32_t caller = responsible_frame(view->frames, sample);
    struct row_key key = process_key(view, sample);
    key.kind = kind;
    /* Whichever code a pause stops is innocent. */
    if (kind != WAIT_GC && kind_is_managed(view->frames[caller].kind)) {
        row_key_set_line(&key, view->profile, caller);
        key.endpoint = view_label(view, sample, KEY_ENDPOINT).text;
    } else if (kind != WAIT_GC) {
        key.detail = view_label(view, sample, KEY_THREAD).text;
    }
    bool is_pool = thread_is_pool_worker(thread);
    struct ranked_row *row = ranking_add(is_pool ? &waits->of_pool : &waits->of_others, key, value);
    row->is_estimated |= view_label(view, sample, KEY_ESTIMATED).text != 0;
    add_magnitude(is_pool ? &waits->pool_total : &waits->other_total, value);
}

static double threads_in(const struct profile *profile, int64_t time)
{
    return profile->duration ? (double)time / (double)profile->duration : 0;
}

static void add_table(struct tables *tables, const char *title, size_t type,
                      struct ranking *ranking, int64_t total)
{
    const struct profile *profile = tables->view.profile;
    bool is_estimated = false;
    VECTOR_FOR_EACH (row, &ranking->rows)
        is_estimated |= row->is_estimated;
    ranking_sort(ranking);
    if (total) {
        tables_start(tables, title, type, total);
        screen_print(&tables->screen, INK_PLAIN, ", %.1f threads on average%s",
                     threads_in(profile, total), is_estimated ? "; estimated where marked ~" : "");
        screen_end_line(&tables->screen);
    }
    for (size_t i = 0; i < screen_row_limit(&tables->screen, USUAL_ROWS, ranking->rows.count);
         i++) {
        const struct ranked_row *row = &ranking->rows.items[i];
        SCOPED_BUFFER(columns);
        buffer_printf(&columns, " %6.1f threads  %-9s%s", threads_in(profile, row->value),
                      wait_kind_name(row->key.kind),
                      row->key.detail            ? "  threads named"
                      : row->key.kind == WAIT_GC ? "  stopped by garbage collections"
                                                 : "");
        tables_add_row(tables, row, type, total, buffer_text(&columns), 1);
        ranking->failed |= columns.failed;
    }
    tables_end(tables, ranking);
}

static void add_unblocked(struct tables *tables, const struct waits *waits)
{
    static const struct {
        enum wait_kind kind;
        const char *text;
    } parts[] = {{WAIT_RUNNABLE, "waiting for a CPU"},
                 {WAIT_THROTTLED, "held back by a CPU limit"},
                 {WAIT_IDLE, "idle"}};
    const char *joint = NULL;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        int64_t time = waits->by_kind[parts[i].kind];
        if (!time)
            continue;
        if (!joint && !waits->pool_total && !waits->other_total)
            screen_add_gap(&tables->screen);
        if (!joint)
            screen_print(&tables->screen, INK_BOLD, "Off the CPU, but not blocked:");
        screen_print(&tables->screen, INK_PLAIN, "%s %s %s", joint ? joint : "",
                     quantity_of((double)time, "nanoseconds").text, parts[i].text);
        joint = ",";
    }
    if (joint)
        screen_end_line(&tables->screen);
}

bool tables_add_waits(struct tables *tables, size_t type)
{
    const struct view *view = &tables->view;
    struct waits waits = {0};
    if (!view->totals[type])
        return false;
    SAMPLES_FOR_EACH (id, view->profile, type)
        if (!view_label(view, profile_sample(view->profile, id), KEY_WAIT).text)
            return false;
    SAMPLES_FOR_EACH (id, view->profile, type)
        add_sample(&waits, view, profile_sample(view->profile, id),
                   profile_values(view->profile, id)[type]);
    add_table(tables, "Blocked threads of the pool", type, &waits.of_pool, waits.pool_total);
    add_table(tables, waits.pool_total ? "Other blocked threads" : "Blocked threads", type,
              &waits.of_others, waits.other_total);
    add_unblocked(tables, &waits);
    return true;
}
