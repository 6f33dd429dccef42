/* The rules about garbage collections. Whoever happens to start one is innocent. */
#include "report/findings/rule.h"

#include "base/clock.h"

#define HARM_OF_ONE 0.01 /* for each induced GC a second, beside its share of pauses */
#define NOTABLE_SHARE 0.25

static bool is_induced(const struct inquiry *inquiry, struct profile_sample sample)
{
    return span_starts_with(view_text(inquiry->view, sample, KEY_REASON), "induced");
}

static bool is_for_large(const struct inquiry *inquiry, struct profile_sample sample)
{
    return span_is(view_text(inquiry->view, sample, KEY_REASON), "alloc_large");
}

static bool is_full(const struct inquiry *inquiry, struct profile_sample sample)
{
    return span_is(view_text(inquiry->view, sample, KEY_GENERATION), "2");
}

static bool is_ordinary(const struct inquiry *inquiry, struct profile_sample sample)
{
    return !is_induced(inquiry, sample);
}

static double share_of_time(const struct inquiry *inquiry, int64_t time)
{
    return (double)time / SECOND / inquiry->seconds;
}

void find_induced_gcs(struct inquiry *inquiry)
{
    SCOPED_SUSPECTS(suspects);
    inquiry_suspects(inquiry, (struct selection){.type = VALUE_INDUCED_GCS}, &suspects);
    for (size_t i = 0; i < suspects.all.count && i < MOST_OF_A_RULE; i++) {
        const struct suspect *suspect = &suspects.all.items[i];
        int64_t paused = inquiry_sum(
            inquiry, (struct selection){VALUE_GC_PAUSE, .keeps = is_induced}, suspect->key);
        double share = share_of_time(inquiry, paused);
        /* One short GC may be a start's tidying up. */
        struct finding *finding =
            suspect->value > 1 || paused >= 100 * MILLISECOND
                ? inquiry_raise(inquiry, *suspect,
                                share + HARM_OF_ONE * (double)suspect->value / inquiry->seconds)
                : NULL;
        if (!finding)
            continue;
        CLAIM(finding, "%lld collection%s", (long long)suspect->value,
              suspect->value > 1 ? "s" : "");
        if (paused)
            CLAIM(finding, " paused the process for %s, %.1f%% of the time", time_of(paused).text,
                  100 * share);
    }
}

static bool is_large(const struct inquiry *inquiry, struct profile_sample sample)
{
    return span_is(view_text(inquiry->view, sample, KEY_HEAP), "loh");
}

void find_large_objects(struct inquiry *inquiry)
{
    SCOPED_SUSPECTS(suspects);
    bool is_exact = inquiry->types[VALUE_LOH_SPACE] >= 0;
    inquiry_suspects(
        inquiry,
        (struct selection){is_exact ? VALUE_LOH_SPACE : VALUE_ALLOC_SPACE, .keeps = is_large},
        &suspects);
    for (size_t i = 0; i < suspects.all.count && i < MOST_OF_A_RULE; i++) {
        const struct suspect *suspect = &suspects.all.items[i];
        double rate = (double)suspect->value / inquiry->seconds;
        int64_t gcs =
            inquiry_sum(inquiry, (struct selection){VALUE_GC_TRIGGERS, .keeps = is_for_large},
                        process_of(suspect->key));
        /* Without a GC to free them, they are being loaded, or they pile up. */
        bool are_freed = inquiry->types[VALUE_GCS] < 0 ||
                         inquiry_sum(inquiry, (struct selection){VALUE_GCS, .keeps = is_full},
                                     process_of(suspect->key)) > 1;
        struct finding *finding =
            are_freed ? inquiry_raise(inquiry, *suspect, rate / MEBIBYTE) : NULL;
        if (!finding)
            continue;
        CLAIM(finding, "%s%s a second", suspect->is_estimated || !is_exact ? "about " : "",
              quantity_of(rate, "bytes").text);
        claim_add_name(finding, inquiry, " of ", suspect->key.detail);
        if (gcs)
            CLAIM(finding, " (large objects caused %lld full GCs)", (long long)gcs);
    }
}

void find_gc_pressure(struct inquiry *inquiry)
{
    SCOPED_SUSPECTS(suspects);
    VECTOR_FOR_EACH (process, &inquiry->processes.rows) {
        if (share_of_time(inquiry, process->parts[PROCESS_PAUSED]) < inquiry->rule->least ||
            inquiry_found(inquiry, RULE_BIT(LARGE_OBJECTS), process->key))
            continue;
        if (!suspects.all.count)
            inquiry_suspects(inquiry, (struct selection){.type = VALUE_ALLOC_SPACE}, &suspects);
        struct suspect suspect = suspects_first_in(&suspects, process->key);
        double part = percent_of((double)suspect.value, (double)process->parts[PROCESS_ALLOCATED]);
        if (part < 100 * NOTABLE_SHARE)
            suspect = (struct suspect){.key = process->key};
        double share = share_of_time(
            inquiry, inquiry_sum(inquiry, (struct selection){VALUE_GC_PAUSE, .keeps = is_ordinary},
                                 process->key));
        struct finding *finding = inquiry_raise(inquiry, suspect, share);
        if (!finding)
            continue;
        CLAIM(finding, "the process is paused for %.0f%% of the time", 100 * share);
        if (suspect.value)
            CLAIM(finding, "; one line allocates %.0f%% of the bytes, about %s a second", part,
                  quantity_of((double)suspect.value / inquiry->seconds, "bytes").text);
    }
}

void find_long_pauses(struct inquiry *inquiry)
{
    VECTOR_FOR_EACH (process, &inquiry->processes.rows) {
        /* A CPU limit stops the GC's own threads too. */
        if ((double)process->parts[PROCESS_PAUSED] < inquiry->rule->least * SECOND ||
            inquiry_found(inquiry, RULE_BIT(THROTTLING), process->key))
            continue;
        int64_t longest =
            inquiry_highest(inquiry, (struct selection){VALUE_GC_PAUSE, .keeps = is_ordinary},
                            process->key, KEY_PAUSE);
        struct finding *finding =
            inquiry_raise(inquiry, (struct suspect){.key = process->key, .value = longest},
                          (double)longest / SECOND);
        if (finding)
            CLAIM(finding, "one collection stopped all threads for %s", time_of(longest).text);
    }
}
