#include "capture/vitals/throttle_watch.h"

#include "base/clock.h"

#define SEEK_INTERVAL (30 * SECOND)
#define READ_INTERVAL SECOND /* a cgroup may be removed with its last process */

static void add_reading(struct throttle_count *count, struct cpu_limit now)
{
    struct vitals *figures = &count->figures;
    struct cpu_limit before = count->last.id == now.id ? count->last : now;
    vitals_add(figures, VITAL_CPU_CGROUP, (int64_t)now.id);
    vitals_add(figures, VITAL_CPU_QUOTA, now.quota);
    vitals_add(figures, VITAL_CPU_PERIOD, now.period);
    vitals_add(figures, VITAL_PERIODS, now.periods - before.periods);
    vitals_add(figures, VITAL_THROTTLED_PERIODS, now.throttled_periods - before.throttled_periods);
    vitals_add(figures, VITAL_THROTTLED_TIME, now.throttled_time - before.throttled_time);
    count->last = now;
}

static void read_all(struct throttle_watch *watch)
{
    struct cpu_limit limit;
    for (size_t i = 0; i < watch->limits.count; i++)
        if (cpu_limits_read(&watch->limits, i, &limit))
            add_reading(&watch->counts[i], limit);
    watch->read_at = clock_now();
}

void throttle_watch_poll(struct throttle_watch *watch, struct process *process, bool is_urgent)
{
    if (is_urgent || clock_now() - watch->read_at >= READ_INTERVAL)
        read_all(watch);
    if (!process || (watch->sought_at && clock_now() - watch->sought_at < SEEK_INTERVAL))
        return;
    limited_cgroups_close(&watch->limits);
    cpu_limits_open(&watch->limits, process);
    watch->sought_at = clock_now();
    read_all(watch);
}

void throttle_watch_take(struct throttle_watch *watch, struct vitals *figures)
{
    const struct vitals *worst = &watch->counts[0].figures;
    for (size_t i = 1; i < MAX_LIMITED_CGROUPS; i++)
        if (watch->counts[i].figures.of[VITAL_THROTTLED_TIME] > worst->of[VITAL_THROTTLED_TIME])
            worst = &watch->counts[i].figures;
    vitals_merge(figures, worst);
    for (size_t i = 0; i < MAX_LIMITED_CGROUPS; i++)
        watch->counts[i].figures = (struct vitals){0};
}

void throttle_watch_close(struct throttle_watch *watch)
{
    limited_cgroups_close(&watch->limits);
}
