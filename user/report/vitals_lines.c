/* Says which processes were throttled, and which thread pools grew or queued work. */
#include "report/tables.h"

#define FIGURE(vitals, id) ((vitals)->figures.of[VITAL_##id])

enum {
    USUAL_LINES = 3,
    /* Of a row. */
    PART_INDEX = 0,
    PART_MEMBERS,
    PART_CPU,
};

static void add_name(struct buffer *out, const struct profile *profile,
                     const struct process_vitals *vitals)
{
    struct profile_sample subject = vitals_subject(vitals);
    add_process_name(out, profile_label_text(profile, subject, "process"),
                     profile_find_label(profile, subject, "pid").number);
}

void tables_start_vitals(struct tables *tables, enum ink ink, const char *title,
                         const struct process_vitals *vitals)
{
    SCOPED_BUFFER(name);
    add_name(&name, tables->view.profile, vitals);
    if (!tables->has_vitals)
        screen_add_gap(&tables->screen);
    tables->has_vitals = true;
    screen_print(&tables->screen, ink, "%s:", title);
    screen_print(&tables->screen, INK_PLAIN, " %s", buffer_text(&name));
    tables->screen.text.failed |= name.failed;
}

static void add_throttling(struct tables *tables, const struct process_vitals *vitals,
                           const struct ranked_row *row)
{
    int64_t others = row->parts[PART_MEMBERS] - 1;
    struct screen *screen = &tables->screen;
    tables_start_vitals(tables, INK_YELLOW, "CPU throttled", vitals);
    if (others)
        screen_print(screen, INK_PLAIN, " and %lld more in its cgroup", (long long)others);
    screen_print(screen, INK_PLAIN, " in %lld of %lld periods, for %s; the limit is %.3g cores",
                 (long long)FIGURE(vitals, THROTTLED_PERIODS), (long long)FIGURE(vitals, PERIODS),
                 time_of(FIGURE(vitals, THROTTLED_TIME)).text,
                 percent_of((double)FIGURE(vitals, CPU_QUOTA), (double)FIGURE(vitals, CPU_PERIOD)) /
                     100);
    screen_end_line(screen);
}

static bool pool_is_notable(const struct process_vitals *vitals)
{
    int64_t most = FIGURE(vitals, POOL_THREADS_MOST);
    return FIGURE(vitals, POOL_QUEUED_MOST) || FIGURE(vitals, POOL_STARVED_TIME) ||
           (most > FIGURE(vitals, POOL_THREADS_FIRST) && most > FIGURE(vitals, POOL_MINIMUM));
}

static void add_pool(struct tables *tables, const struct process_vitals *vitals,
                     const struct ranked_row *row)
{
    (void)row;
    struct screen *screen = &tables->screen;
    long long first = FIGURE(vitals, POOL_THREADS_FIRST), most = FIGURE(vitals, POOL_THREADS_MOST);
    int64_t starved = FIGURE(vitals, POOL_STARVED_TIME);
    tables_start_vitals(tables, starved ? INK_YELLOW : INK_BOLD,
                        starved ? "Thread pool starved" : "Thread pool", vitals);
    if (most > first)
        screen_print(screen, INK_PLAIN, " grew from %lld to %lld threads", first, most);
    else
        screen_print(screen, INK_PLAIN, " had %lld thread%s", most, most == 1 ? "" : "s");
    if (FIGURE(vitals, POOL_QUEUED_MOST))
        screen_print(screen, INK_PLAIN, "; work items queued: up to %lld, and %lld at the end",
                     (long long)FIGURE(vitals, POOL_QUEUED_MOST),
                     (long long)FIGURE(vitals, POOL_QUEUED));
    screen_end_line(screen);
    if (!starved)
        return;
    screen_print(screen, INK_PLAIN, "  Work waited for %s behind up to %lld blocked threads.%s",
                 time_of(starved).text, (long long)FIGURE(vitals, POOL_BLOCKED_MOST),
                 profile_find_type(tables->view.profile, "off_cpu") < 0
                     ? " `dotprof -e offcpu` names the line."
                     : "");
    screen_end_line(screen);
}

/* The CPU time of each process, by its pid. */
static void rank_by_cpu(const struct view *view, struct id_map *times)
{
    int type = profile_find_type(view->profile, "cpu");
    if (type < 0)
        return;
    SAMPLES_FOR_EACH (id, view->profile, type) {
        uint64_t pid =
            (uint64_t)view_label(view, profile_sample(view->profile, id), KEY_PID).number;
        id_map_put(times, pid,
                   id_map_get(times, pid) + (uint64_t)profile_values(view->profile, id)[type]);
    }
}

/* One row for each cgroup, under the name of its busiest process. */
static void rank_throttled(const struct view *view, struct ranking *ranking)
{
    const struct profile *profile = view->profile;
    struct id_map times = {0};
    VECTOR_FOR_EACH (vitals, &profile->vitals) {
        if (!FIGURE(vitals, THROTTLED_PERIODS))
            continue;
        if (!ranking->rows.count)
            rank_by_cpu(view, &times);
        struct ranked_row *row =
            ranking_add(ranking, (struct row_key){.pid = FIGURE(vitals, CPU_CGROUP)}, 0);
        int64_t cpu = (int64_t)id_map_get(
            &times, (uint64_t)view_label(view, vitals_subject(vitals), KEY_PID).number);
        if (!row->parts[PART_MEMBERS]++ || cpu > row->parts[PART_CPU]) {
            row->value = FIGURE(vitals, THROTTLED_TIME);
            row->parts[PART_INDEX] = vitals - profile->vitals.items;
            row->parts[PART_CPU] = cpu;
        }
    }
    id_map_free(&times);
}

static void rank_pools(const struct profile *profile, struct ranking *ranking)
{
    VECTOR_FOR_EACH (vitals, &profile->vitals) {
        int64_t index = vitals - profile->vitals.items, starved = FIGURE(vitals, POOL_STARVED_TIME);
        if (pool_is_notable(vitals))
            ranking_add(ranking, (struct row_key){.tier = !starved, .pid = index},
                        starved ? starved : FIGURE(vitals, POOL_QUEUED_MOST))
                ->parts[PART_INDEX] = index;
    }
}

void tables_add_vitals_lines(struct tables *tables, struct ranking *ranking, vitals_writer *write)
{
    size_t count = ranking->rows.count,
           limit = screen_row_limit(&tables->screen, USUAL_LINES, count);
    ranking_sort(ranking);
    for (const struct ranked_row *row = ranking->rows.items; limit-- > 0; row++, count--)
        write(tables, &tables->view.profile->vitals.items[row->parts[PART_INDEX]], row);
    if (count) {
        screen_print(&tables->screen, INK_PLAIN,
                     "  and %zu more; `dotprof report --top %zu` lists them", count,
                     ranking->rows.count);
        screen_end_line(&tables->screen);
    }
    tables_end(tables, ranking);
}

void tables_add_vitals(struct tables *tables)
{
    struct ranking throttled = {0}, pools = {0};
    rank_throttled(&tables->view, &throttled);
    rank_pools(tables->view.profile, &pools);
    tables_add_vitals_lines(tables, &throttled, add_throttling);
    tables_add_vitals_lines(tables, &pools, add_pool);
    tables_add_memory(tables);
}
