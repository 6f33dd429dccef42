/* The time off the CPU, by what threads waited for and where. */
#include "model/wait_kind.h"
#include "report/tables.h"
#include "runtimes/known_frames.h"

#define FEWEST_POOL_THREADS 0.05 /* on average, for a table of their own */

/* Where a sample's time is shown. */
enum place {
    PLACE_POOL,
    PLACE_MANAGED,
    PLACE_NATIVE,
    PLACE_RUNNABLE,
    PLACE_THROTTLED,
    PLACE_IDLE,
    PLACE_COUNT,
};

struct waits {
    struct ranking of_pool, of_others;
    int64_t totals[PLACE_COUNT];
    bool shows_pool, hides_native;
};

static enum place place_of(const struct view *view, struct profile_sample sample)
{
    struct span thread = view_text(view, sample, KEY_THREAD);
    enum wait_kind kind = wait_kind_named(view_text(view, sample, KEY_WAIT));
    if (kind == WAIT_IDLE || thread_is_for_sessions(thread))
        return PLACE_IDLE;
    if (kind == WAIT_RUNNABLE || kind == WAIT_THROTTLED)
        return kind == WAIT_RUNNABLE ? PLACE_RUNNABLE : PLACE_THROTTLED;
    if (thread_is_pool_worker(thread))
        return PLACE_POOL;
    return kind_is_managed(view->frames[responsible_frame(view->frames, sample)].kind)
               ? PLACE_MANAGED
               : PLACE_NATIVE;
}

static void add_sample(struct waits *waits, const struct view *view, struct profile_sample sample,
                       int64_t value)
{
    enum place place = place_of(view, sample);
    if (place > PLACE_NATIVE || (place == PLACE_NATIVE && waits->hides_native))
        return;
    uint32_t caller = responsible_frame(view->frames, sample);
    struct row_key key = process_key(view, sample);
    key.kind = wait_kind_named(view_text(view, sample, KEY_WAIT));
    /* Whichever code a pause stops is innocent. */
    if (key.kind != WAIT_GC && kind_is_managed(view->frames[caller].kind)) {
        row_key_set_line(&key, view->profile, caller);
        key.endpoint = view_label(view, sample, KEY_ENDPOINT).text;
    } else if (key.kind != WAIT_GC) {
        key.detail = view_label(view, sample, KEY_THREAD).text;
    }
    struct ranked_row *row = ranking_add(
        place == PLACE_POOL && waits->shows_pool ? &waits->of_pool : &waits->of_others, key, value);
    row->is_estimated |= view_label(view, sample, KEY_ESTIMATED).text != 0;
}

static double threads_in(const struct profile *profile, int64_t time)
{
    return profile->duration ? (double)time / (double)profile->duration : 0;
}

static void add_table(struct tables *tables, bool is_pool, const char *title, size_t type,
                      struct ranking *ranking)
{
    int64_t total = 0;
    const struct profile *profile = tables->view.profile;
    bool is_estimated = ranking_is_estimated(ranking);
    VECTOR_FOR_EACH (row, &ranking->rows)
        add_magnitude(&total, row->value);
    ranking_sort(ranking);
    if (tables_skip_trivial(tables, "blocked threads", type, total)) {
        ranking->rows.count = 0;
    } else if (total) {
        tables_start(tables, is_pool ? "blocked_pool" : "blocked", title, type, total);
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
        tables_add_text(tables, "wait", wait_kind_name(row->key.kind));
        tables_add_row(tables, row, type, total, buffer_text(&columns), 1);
        ranking->failed |= columns.failed;
    }
    tables_end(tables, ranking);
}

static void add_rest(struct tables *tables, const struct waits *waits, bool has_table)
{
    static const char *const texts[PLACE_COUNT] = {[PLACE_NATIVE] = "blocked outside managed code",
                                                   [PLACE_RUNNABLE] = "waiting for a CPU",
                                                   [PLACE_THROTTLED] = "held back by a CPU limit",
                                                   [PLACE_IDLE] = "idle"};
    const char *joint = NULL;
    for (int place = waits->hides_native ? PLACE_NATIVE : PLACE_RUNNABLE; place < PLACE_COUNT;
         place++) {
        if (!waits->totals[place])
            continue;
        if (!joint && !has_table)
            screen_add_gap(&tables->screen);
        if (!joint)
            screen_print(&tables->screen, INK_BOLD,
                         "%s off the CPU:", has_table ? "Other time" : "Time");
        screen_print(&tables->screen, INK_PLAIN, "%s %s %s", joint ? joint : "",
                     quantity_of((double)waits->totals[place], "nanoseconds").text, texts[place]);
        joint = ",";
    }
    if (joint)
        screen_end_line(&tables->screen);
}

bool tables_add_waits(struct tables *tables, size_t type)
{
    const struct view *view = &tables->view;
    const struct profile *profile = view->profile;
    struct waits waits = {0};
    SAMPLES_FOR_EACH (id, profile, type) {
        struct profile_sample sample = profile_sample(profile, id);
        if (!view_label(view, sample, KEY_WAIT).text)
            return false;
        add_magnitude(&waits.totals[place_of(view, sample)], profile_values(profile, id)[type]);
    }
    if (!view->totals[type])
        return false;
    waits.shows_pool = threads_in(profile, waits.totals[PLACE_POOL]) >= FEWEST_POOL_THREADS;
    /* Most threads of a host sleep, and only of .NET's does dotprof know which are idle. */
    waits.hides_native =
        view->has_several_processes &&
        (waits.totals[PLACE_IDLE] || waits.totals[PLACE_POOL] || waits.totals[PLACE_MANAGED]);
    SAMPLES_FOR_EACH (id, profile, type)
        add_sample(&waits, view, profile_sample(profile, id), profile_values(profile, id)[type]);
    bool has_table = waits.of_pool.rows.count || waits.of_others.rows.count;
    add_table(tables, true, "Blocked threads of the pool", type, &waits.of_pool);
    if (waits.totals[PLACE_MANAGED] + waits.totals[PLACE_NATIVE] < waits.totals[PLACE_POOL] / 100 &&
        waits.shows_pool && !tables->screen.options->top)
        waits.of_others.rows.count = 0;
    add_table(tables, false, waits.shows_pool ? "Other blocked threads" : "Blocked threads", type,
              &waits.of_others);
    add_rest(tables, &waits, has_table);
    tables->is_shown[type] = true;
    return true;
}
