/* The rules about memory that grows. */
#include "report/findings/rule.h"

#include "base/clock.h"
#include "report/activity.h"

#define LEAST_GROWTH 0.05  /* of what the process had, at one line */
#define LEAST_UNPLACED 0.2 /* likewise, when no line is known */
#define COMBINERS "System.Delegate.Combine System.MulticastDelegate."

void find_memory_limits(struct inquiry *inquiry)
{
    VECTOR_FOR_EACH (process, &inquiry->processes.rows) {
        const int64_t *of = inquiry_vitals(inquiry, process->key)->of;
        int64_t limit = of[VITAL_MEMORY_LIMIT];
        double share = percent_of((double)of[VITAL_CGROUP_MEMORY], (double)limit) / 100;
        struct finding *finding =
            of[VITAL_RESIDENT] >= limit / 2
                ? inquiry_raise(inquiry, (struct suspect){.key = process->key}, share)
                : NULL;
        if (finding)
            CLAIM(finding, "its cgroup uses %.0f%% of %s, and it has %s itself", 100 * share,
                  size_of(limit).text, size_of(of[VITAL_RESIDENT]).text);
    }
}

/* A process that starts fills its caches. */
static bool is_warming_up(struct ranked_row process)
{
    return process.parts[PROCESS_JIT] > process.value / 10 &&
           process.parts[PROCESS_JIT] >= SECOND / 4;
}

/* Memory that others have given back is no growth. */
static bool is_growth(const struct inquiry *inquiry, const struct suspect *suspect, int64_t size)
{
    const struct vitals *vitals = inquiry_vitals(inquiry, suspect->key);
    return !is_warming_up(inquiry_process(inquiry, suspect->key)) &&
           (double)size >= LEAST_GROWTH * (double)vitals->of[VITAL_RESIDENT_FIRST] &&
           (!vitals_have(vitals, VITAL_RESIDENT_FIRST) ||
            vitals_growth(vitals, VITAL_RESIDENT) >= size / 4);
}

static bool is_handler(const struct inquiry *inquiry, struct profile_sample sample)
{
    struct span type = view_text(inquiry->view, sample, KEY_TYPE);
    return sample_passes(inquiry->view, sample, COMBINERS) ||
           span_ends_with(span_head(type, span_find(type, "<")), "EventHandler");
}

/* The compiler writes an event's accessor. */
static uint32_t subscriber_of(const struct view *view, struct profile_sample sample)
{
    for (size_t i = 0; i + 1 < sample.location_count; i++) {
        if (view->frames[sample.locations[i]].kind != KIND_APPLICATION)
            continue;
        if (span_contains(span_from(frame_name(view->profile, sample.locations[i])), ".add_")) {
            sample.locations += i + 1;
            sample.location_count -= i + 1;
        }
        break;
    }
    return responsible_frame(view->frames, sample);
}

/* Handlers are small, and keep what their method, or their request, has allocated. */
static struct suspect kept_by(const struct suspects *objects, const struct suspect *handlers)
{
    VECTOR_FOR_EACH (suspect, &objects->all)
        if (is_same_process(suspect->key, handlers->key) &&
            (suspect->key.function == handlers->key.function ||
             (suspect->key.endpoint && suspect->key.endpoint == handlers->key.endpoint)))
            return *suspect;
    return *handlers;
}

void find_handler_leaks(struct inquiry *inquiry)
{
    SCOPED_SUSPECTS(handlers);
    SCOPED_SUSPECTS(objects);
    inquiry_suspects(inquiry,
                     (struct selection){VALUE_INUSE_SPACE, is_handler, .charge = subscriber_of},
                     &handlers);
    if (handlers.all.count)
        inquiry_suspects(inquiry, (struct selection){VALUE_INUSE_SPACE, .charge = subscriber_of},
                         &objects);
    for (size_t i = 0; i < handlers.all.count && i < MOST_OF_A_RULE; i++) {
        const struct suspect *suspect = &handlers.all.items[i];
        struct suspect kept = kept_by(&objects, suspect);
        /* One sample may be a handler that is removed when its request ends. */
        struct finding *finding =
            (double)suspect->value >= MEBIBYTE / 8 && is_growth(inquiry, suspect, kept.value)
                ? inquiry_raise(inquiry, *suspect, (double)kept.value / MEBIBYTE)
                : NULL;
        if (!finding)
            continue;
        CLAIM(finding, "new handlers stay alive, and so do about %s of new objects",
              size_of(kept.value).text);
        if (kept.key.function != suspect->key.function || kept.key.line != suspect->key.line)
            finding->related = kept.key;
        finding->relation = "Those come from";
    }
}

/* Buffers are kept for each thread, as ArrayPool does, so new threads explain as many objects. */
static bool comes_with_threads(const struct inquiry *inquiry, const struct suspect *suspect)
{
    const int64_t *of = inquiry_vitals(inquiry, suspect->key)->of;
    int64_t threads = of[VITAL_POOL_THREADS_MOST] - of[VITAL_POOL_THREADS_FIRST];
    return threads > 0 &&
           inquiry_sum(inquiry, (struct selection){.type = VALUE_INUSE_OBJECTS}, suspect->key) /
                   2 <=
               threads;
}

void find_leaks(struct inquiry *inquiry)
{
    SCOPED_SUSPECTS(suspects);
    inquiry_suspects(inquiry, (struct selection){.type = VALUE_INUSE_SPACE}, &suspects);
    for (size_t i = 0; i < suspects.all.count && i < MOST_OF_A_RULE; i++) {
        const struct suspect *suspect = &suspects.all.items[i];
        struct finding *finding =
            is_growth(inquiry, suspect, suspect->value) && !comes_with_threads(inquiry, suspect)
                ? inquiry_raise(inquiry, *suspect, (double)suspect->value / MEBIBYTE)
                : NULL;
        if (!finding)
            continue;
        CLAIM(finding, "about %s", size_of(suspect->value).text);
        claim_add_name(finding, inquiry, " of ", suspect->key.detail);
        CLAIM(finding, " that came in %s stayed alive",
              time_of(inquiry->view->profile->duration).text);
    }
}

/* The GC's tables grow with its heap, whoever touches them first. So does what the runtime
 * takes with no managed code on the stack, as when it starts. */
static bool is_taken_by_code(const struct inquiry *inquiry, struct profile_sample sample)
{
    enum activity activity = activity_of(inquiry->view, sample);
    return activity != ACTIVITY_GC && activity != ACTIVITY_JIT &&
           inquiry->view->frames[sample_taker(inquiry->view, sample)].kind != KIND_RUNTIME;
}

void find_native_leaks(struct inquiry *inquiry)
{
    SCOPED_SUSPECTS(suspects);
    inquiry_suspects(
        inquiry, (struct selection){VALUE_RESIDENT_SPACE, is_taken_by_code, .charge = sample_taker},
        &suspects);
    VECTOR_FOR_EACH (suspect, &suspects.all) {
        struct finding *finding =
            is_growth(inquiry, suspect, suspect->value)
                ? inquiry_raise(inquiry, *suspect, (double)suspect->value / MEBIBYTE)
                : NULL;
        if (finding)
            CLAIM(finding, "about %s that was first used in these %s is still resident",
                  size_of(suspect->value).text, time_of(inquiry->view->profile->duration).text);
    }
}

/* The youngest generation, and the room that the GC keeps ready, fill up in any process. The
 * kernel can take the pages of files back. */
static int64_t lasting_growth(const struct vitals *vitals)
{
    int64_t all = vitals_growth(vitals, VITAL_RESIDENT),
            heap = vitals_growth(vitals, VITAL_GC_BYTES);
    if (!vitals_have(vitals, VITAL_GC_BYTES))
        return 0;
    double old = 0;
    for (unsigned generation = 1; generation < GENERATION_COUNT; generation++)
        old += (double)vitals_growth(vitals, vital_of_generation(generation));
    double lasting = (double)all - (double)heap - (double)vitals_growth(vitals, VITAL_FILES_BYTES) +
                     (old < (double)heap ? old : (double)heap);
    return lasting < 0 ? 0 : lasting < (double)all ? (int64_t)lasting : all;
}

void find_growth(struct inquiry *inquiry)
{
    const unsigned causes =
        RULE_BIT(HANDLER_LEAK) | RULE_BIT(LEAK) | RULE_BIT(NATIVE_LEAK) | RULE_BIT(LARGE_OBJECTS);
    VECTOR_FOR_EACH (process, &inquiry->processes.rows) {
        const struct vitals *vitals = inquiry_vitals(inquiry, process->key);
        double growth = (double)lasting_growth(vitals);
        struct finding *finding =
            growth >= LEAST_UNPLACED * (double)vitals->of[VITAL_RESIDENT_FIRST] &&
                    !is_warming_up(*process) && !inquiry_found(inquiry, causes, process->key)
                ? inquiry_raise(inquiry, (struct suspect){.key = process->key}, growth / MEBIBYTE)
                : NULL;
        if (!finding)
            continue;
        CLAIM(finding, "from %s to %s in %s", size_of(vitals->of[VITAL_RESIDENT_FIRST]).text,
              size_of(vitals->of[VITAL_RESIDENT]).text,
              time_of(inquiry->view->profile->duration).text);
        if (inquiry->types[VALUE_INUSE_SPACE] >= 0 && inquiry->types[VALUE_RESIDENT_SPACE] >= 0)
            buffer_add_text(&finding->advice, "No one line stands out. `dotprof heap -d 1m -p PID` "
                                              "shows what grows, and who holds it.");
    }
}
