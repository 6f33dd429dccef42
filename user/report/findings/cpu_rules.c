/* The rules about CPU time. */
#include "report/findings/rule.h"

#include "base/clock.h"
#include "report/activity.h"
#include "report/short_name.h"
#include "report/time/bursts.h"
#include "report/time/range.h"

/* Of a process's CPU time. On many cores, a small share can be a whole core. */
#define JIT_SHARE 0.25
#define HOT_SHARE 0.4
#define HOT_SHARE_OF_A_CORE 0.2
#define REGEX "System.Text.RegularExpressions."

/* The busiest process stands for its cgroup. */
static bool is_busiest(const struct inquiry *inquiry, const struct ranked_row *process)
{
    int64_t cgroup = inquiry_vitals(inquiry, process->key)->of[VITAL_CPU_CGROUP];
    VECTOR_FOR_EACH (other, &inquiry->processes.rows)
        if ((other->value > process->value ||
             (other->value == process->value && other < process)) &&
            inquiry_vitals(inquiry, other->key)->of[VITAL_CPU_CGROUP] == cgroup)
            return false;
    return true;
}

void find_throttling(struct inquiry *inquiry)
{
    VECTOR_FOR_EACH (process, &inquiry->processes.rows) {
        const int64_t *of = inquiry_vitals(inquiry, process->key)->of;
        /* The kernel counts only the periods in which the cgroup runs. */
        double share = (double)of[VITAL_THROTTLED_PERIODS] * (double)of[VITAL_CPU_PERIOD] / SECOND /
                       inquiry->seconds;
        struct finding *finding =
            share >= inquiry->rule->least && is_busiest(inquiry, process)
                ? inquiry_raise(inquiry, (struct suspect){.key = process->key}, share)
                : NULL;
        if (finding)
            CLAIM(finding, "a limit of %.3g cores stopped it in %lld of %lld periods, for %s",
                  (double)of[VITAL_CPU_QUOTA] / (double)of[VITAL_CPU_PERIOD],
                  (long long)of[VITAL_THROTTLED_PERIODS], (long long)of[VITAL_PERIODS],
                  time_of(of[VITAL_THROTTLED_TIME]).text);
    }
}

void find_slow_starts(struct inquiry *inquiry)
{
    VECTOR_FOR_EACH (process, &inquiry->processes.rows) {
        int64_t jit = process->parts[PROCESS_JIT];
        struct finding *finding =
            (double)jit >= JIT_SHARE * (double)process->value
                ? inquiry_raise(inquiry, (struct suspect){.key = process->key, .value = jit},
                                (double)jit / SECOND)
                : NULL;
        if (finding)
            CLAIM(finding, "its threads waited %s for the JIT compiler, %.0f%% of its CPU time",
                  time_of(jit).text, percent_of((double)jit, (double)process->value));
    }
}

static bool is_first_throw(const struct inquiry *inquiry, struct profile_sample sample)
{
    return !view_label(inquiry->view, sample, KEY_RETHROWN).text;
}

void find_exceptions(struct inquiry *inquiry)
{
    SCOPED_SUSPECTS(suspects);
    inquiry_suspects(inquiry, (struct selection){VALUE_EXCEPTIONS, .keeps = is_first_throw},
                     &suspects);
    VECTOR_FOR_EACH (suspect, &suspects.all) {
        double rate = (double)suspect->value / inquiry->seconds;
        struct ranked_row process = inquiry_process(inquiry, suspect->key);
        double share = percent_of((double)process.parts[PROCESS_THROWING], (double)process.value);
        struct finding *finding = inquiry_raise(inquiry, *suspect, rate);
        if (!finding)
            continue;
        CLAIM(finding, "%s%.0f throws a second", suspect->is_estimated ? "about " : "", rate);
        claim_add_name(finding, inquiry, " of ", suspect->key.detail);
        if (share >= 5)
            CLAIM(finding, " (throwing takes %.0f%% of the CPU time)", share);
    }
}

/* GCs, the JIT and throws have rules of their own, and stop whichever code is running. */
static bool is_own_work(const struct inquiry *inquiry, struct profile_sample sample)
{
    const struct view *view = inquiry->view;
    return activity_of(view, sample) != ACTIVITY_GC && !sample_is_for_tiering(view, sample) &&
           !sample_waits_for_jit(view, sample) && !sample_is_throwing(view, sample);
}

static const struct selection own_work = {VALUE_CPU, is_own_work, .is_by_method = true};

/* A burst is no finding if its method is as busy at other times, or does a little of everything. */
static void add_burst(struct inquiry *inquiry, const struct bursts *bursts,
                      const struct burst *burst)
{
    struct suspect suspect = burst->suspect;
    if (!suspect.key.function || !suspect_is_concentrated(&suspect) ||
        inquiry_found(inquiry, RULE_BIT(BURST), suspect.key) ||
        inquiry_found(inquiry, RULE_BIT(SLOW_START), process_of(suspect.key)))
        return;
    int64_t in_bursts = 0, count = 0, total = inquiry_sum(inquiry, own_work, suspect.key);
    VECTOR_FOR_EACH (other, &bursts->all) {
        bool is_same = is_same_process(other->suspect.key, suspect.key) &&
                       other->suspect.key.function == suspect.key.function;
        in_bursts += is_same ? other->suspect.value : 0;
        count += is_same;
    }
    struct finding *finding = total >= in_bursts / 2 && in_bursts >= total / 3
                                  ? inquiry_raise(inquiry, suspect, (double)total / SECOND)
                                  : NULL;
    if (!finding)
        return;
    int64_t start = inquiry->view->profile->start_time;
    finding->from = burst->start > start ? burst->start : start;
    finding->to = burst->end;
    CLAIM(finding, "%.1f cores for %s, from %.1f s on (%s UTC)%s",
          (double)burst->value / (double)(burst->end - burst->start),
          time_of(burst->end - burst->start).text, (double)(finding->from - start) / SECOND,
          time_of_day(finding->from).text, count > 1 ? ", and at other times too" : "");
    buffer_printf(&finding->advice,
                  "Make this work cheaper, or spread it out. `dotprof report --from %s --to %s` "
                  "shows only that time.",
                  time_of_day(finding->from).text, time_of_day(finding->to).text);
}

void find_bursts(struct inquiry *inquiry)
{
    struct bursts bursts = {0};
    if (inquiry->types[VALUE_CPU] >= 0)
        bursts_find(&bursts, inquiry->view, (size_t)inquiry->types[VALUE_CPU]);
    VECTOR_FOR_EACH (burst, &bursts.all)
        add_burst(inquiry, &bursts, burst);
    inquiry->findings->failed |= bursts.failed;
    VECTOR_FREE(&bursts.all);
}

/* Below the application's nearest frame: a callback is the application's own work. */
static bool is_in_regex(const struct inquiry *inquiry, struct profile_sample sample)
{
    const struct view *view = inquiry->view;
    struct profile_sample below = sample;
    for (below.location_count = 0;
         below.location_count < sample.location_count &&
         view->frames[sample.locations[below.location_count]].kind != KIND_APPLICATION;)
        below.location_count++;
    return sample_passes(view, below, REGEX) && !sample_passes(view, below, REGEX "Regex..ctor") &&
           is_own_work(inquiry, sample);
}

static void advise_on_hot_spot(struct finding *finding, const struct profile *profile)
{
    SCOPED_BUFFER(name);
    short_name_add_brief(&name, profile_string(profile, finding->key.function));
    /* A name can hold anything, and people paste commands. */
    bool is_plain = strspn(buffer_text(&name), "abcdefghijklmnopqrstuvwxyz0123456789_.:"
                                               "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == name.size;
    if (finding->key.line)
        buffer_printf(
            &finding->advice,
            "Do this work less often, or faster. `dotprof report --list %s` shows its lines.",
            is_plain ? buffer_text(&name) : "METHOD");
    else
        buffer_add_text(&finding->advice, "Do this work less often, or faster. For its line, put "
                                          "its PDB or debug file on --symbol-path.");
}

void find_hot_spots(struct inquiry *inquiry)
{
    SCOPED_SUSPECTS(suspects);
    bool is_regex = inquiry_is_for(inquiry, RULE_REGEX);
    inquiry_suspects(inquiry,
                     is_regex ? (struct selection){VALUE_CPU, .keeps = is_in_regex} : own_work,
                     &suspects);
    VECTOR_FOR_EACH (suspect, &suspects.all) {
        double cores = (double)suspect->value / SECOND / inquiry->seconds;
        double whole = (double)inquiry_process(inquiry, suspect->key).value;
        if ((double)suspect->value <
                (cores < 1 && !is_regex ? HOT_SHARE : HOT_SHARE_OF_A_CORE) * whole ||
            (!is_regex && !suspect_is_concentrated(suspect)) ||
            inquiry_found(inquiry, RULE_BIT(BURST) | RULE_BIT(REGEX), suspect->key))
            continue;
        struct finding *finding = inquiry_raise(inquiry, *suspect, cores);
        if (!finding)
            continue;
        CLAIM(finding, "%.1f cores, %.0f%% of the process's CPU time", cores,
              percent_of((double)suspect->value, whole));
        if (is_regex)
            continue;
        claim_add_name(finding, inquiry, ", in ", suspect->callee);
        advise_on_hot_spot(finding, inquiry->view->profile);
    }
}
