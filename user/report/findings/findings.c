#include "report/findings/rule.h"

#include "report/short_name.h"

#define HOLDERS "`dotprof heap -d 30s -p PID` shows who holds them."

/* They run in this order. docs/reference/findings.md gives the measure of each. */
// clang-format off
static const struct rule rules[RULE_COUNT] = {
    [RULE_DEADLOCK] = {"deadlock", "Deadlock", find_deadlocks, VALUE_DELAY, 1, 0, 100, 0,
        "Take the locks in one order everywhere. `dotprof threads -p PID` shows the whole cycle."},
    [RULE_MEMORY_LIMIT] = {"memory-limit", "Near the memory limit", find_memory_limits,
        VALUE_INUSE_SPACE, 0.9, 0.2, 95, 0,
        "Raise the limit, or see what fills the heap with `dotprof heap -p PID`."},
    [RULE_STARVATION] = {"starvation", "Thread pool starved", find_starvation, VALUE_OFF_CPU,
        0.05, 0.1, 95, 0, "Await this instead of blocking: other requests wait for these threads."},
    [RULE_THROTTLING] = {"throttling", "CPU throttled", find_throttling, VALUE_CPU,
        0.1, 0.1, 95, 0, "Raise the CPU limit, or do less work: all threads stop until the next period."},
    [RULE_LOCK] = {"lock-convoy", "Lock convoy", find_lock_convoys, VALUE_DELAY,
        0.5, 2, 85, RULE_BIT(DEADLOCK), "Move the slow work out of the lock, or split the lock."},
    [RULE_SYNC_OVER_ASYNC] = {"sync-over-async", "Sync over async", find_blocking, VALUE_OFF_CPU,
        0.5, 2, 85, RULE_BIT(STARVATION), "Await the task: under more load, this starves the thread pool."},
    [RULE_BLOCKING] = {"blocking", "Requests block threads", find_blocking, VALUE_OFF_CPU,
        0.5, 4, 75, RULE_BIT(STARVATION), "Use the async form of this call."},
    [RULE_SLOW_START] = {"slow-start", "Slow start", find_slow_starts, VALUE_CPU, 0.3, 0.5, 70, 0,
        "Publish with ReadyToRun, or warm it up before it takes requests. `dotprof -e jit` names the methods."},
    [RULE_HANDLER_LEAK] = {"handler-leak", "Event handlers pile up", find_handler_leaks,
        VALUE_INUSE_SPACE, 8, 16, 80, 0,
        "Remove each handler with -=: the event keeps its subscribers alive. " HOLDERS},
    [RULE_LEAK] = {"leak", "Objects pile up", find_leaks, VALUE_INUSE_SPACE, 8, 16, 75,
        RULE_BIT(HANDLER_LEAK), "Give their cache a size limit, or unsubscribe them. " HOLDERS},
    [RULE_NATIVE_LEAK] = {"native-leak", "Native memory piles up", find_native_leaks,
        VALUE_RESIDENT_SPACE, 8, 16, 75, 0,
        "Free it, or dispose of its owner. If it is freed, malloc may be keeping it for later."},
    [RULE_INDUCED_GCS] = {"induced-gcs", "Induced GCs", find_induced_gcs, VALUE_INDUCED_GCS,
        0.002, 0.05, 80, 0, "Remove the call: each collection stops all threads."},
    [RULE_LARGE_OBJECTS] = {"large-objects", "Large objects churn", find_large_objects,
        VALUE_LOH_SPACE, 10, 100, 70, RULE_BIT(LEAK),
        "Rent the buffer from ArrayPool, or stream the data: only a full GC frees these."},
    [RULE_GC_PRESSURE] = {"gc-pressure", "Too much time in GC", find_gc_pressure, VALUE_ALLOC_SPACE,
        0.1, 0.2, 75, 0, "Allocate less. `dotprof report --type alloc_space` lists who does, from `-e alloc`."},
    [RULE_LONG_PAUSE] = {"long-pause", "Long GC pause", find_long_pauses, VALUE_GC_PAUSE,
        0.25, 1, 70, 0, "A pause grows with the objects that are alive. `dotprof heap -p PID` lists them."},
    [RULE_GROWTH] = {"memory-growth", "Memory grows", find_growth, VALUE_INUSE_SPACE, 32, 100, 60, 0,
        "`dotprof -e live,native -d 1m -p PID` names the line, if it goes on growing."},
    [RULE_EXCEPTIONS] = {"exceptions", "Exceptions as control flow", find_exceptions,
        VALUE_EXCEPTIONS, 100, 500, 70, 0,
        "Check first, or use a Try method. If they are real errors, mend their cause."},
    [RULE_BURST] = {"burst", "CPU burst", find_bursts, VALUE_CPU, 0.3, 0.5, 55, 0, ""},
    [RULE_REGEX] = {"regex", "Slow regular expression", find_hot_spots, VALUE_CPU, 0.2, 0.4, 80, 0,
        "If it backtracks, remove nested repeats or use RegexOptions.NonBacktracking."},
    [RULE_HOT_SPOT] = {"hot-spot", "CPU hot spot", find_hot_spots, VALUE_CPU, 0.2, 0.4, 80,
        RULE_BIT(LOCK) | RULE_BIT(LARGE_OBJECTS) | RULE_BIT(EXCEPTIONS) | RULE_BIT(INDUCED_GCS), ""},
    [RULE_SEMAPHORE] = {"semaphore-queue", "Queue at a semaphore", find_awaits, VALUE_AWAIT_TIME,
        1, 4, 75, 0, "Give it more slots, or hold each slot for less time."},
    [RULE_SLOW_CALL] = {"slow-call", "Slow downstream call", find_awaits, VALUE_AWAIT_TIME,
        2, 8, 70, 0, "Look at the service that this calls, and give the call a time-out."},
    [RULE_LONG_AWAIT] = {"long-await", "Requests wait", find_awaits, VALUE_AWAIT_TIME, 2, 16, 60, 0,
        "Unless it is a long poll, see what completes it. `dotprof threads -p PID` lists the requests."},
};
// clang-format on

_Static_assert(RULE_COUNT <= 32, "each has a bit");

bool inquiry_is_for(const struct inquiry *inquiry, enum rule_id rule)
{
    return inquiry->rule == &rules[rule];
}

static bool is_among(const struct finding *finding, unsigned set)
{
    return set >> (finding->rule - rules) & 1;
}

const struct finding *inquiry_found(const struct inquiry *inquiry, unsigned set, struct row_key key)
{
    const struct finding *worst = NULL;
    VECTOR_FOR_EACH (finding, &inquiry->findings->all)
        if (is_among(finding, set) && is_same_process(finding->key, key) &&
            (!key.function || finding->key.function == key.function) &&
            (!worst || finding->harm > worst->harm))
            worst = finding;
    return worst;
}

static bool is_at(struct row_key place, struct row_key key)
{
    return key.function && place.function == key.function && place.line == key.line;
}

struct finding *inquiry_raise(struct inquiry *inquiry, struct suspect suspect, double measure)
{
    const struct rule *rule = inquiry->rule;
    struct findings *findings = inquiry->findings;
    size_t count = 0;
    if (!(measure >= rule->least))
        return NULL;
    VECTOR_FOR_EACH (other, &findings->all) {
        count += other->rule == rule;
        if (is_among(other, rule->explained_by) && is_same_process(other->key, suspect.key) &&
            (is_at(other->key, suspect.key) || is_at(other->related, suspect.key)))
            return NULL;
    }
    struct finding finding = {.rule = rule,
                              .harm = rule->worst * measure / (measure + rule->at_half_harm),
                              .key = suspect.key,
                              .value = suspect.value};
    if (count == MOST_OF_A_RULE)
        return NULL;
    if (VECTOR_PUSH(&findings->all, finding))
        return &findings->all.items[findings->all.count - 1];
    findings->failed = true;
    return NULL;
}

void claim_add_name(struct finding *finding, const struct inquiry *inquiry, const char *text,
                    uint32_t name)
{
    if (!name)
        return;
    buffer_add_text(&finding->claim, text);
    short_name_add_brief(&finding->claim, profile_string(inquiry->view->profile, name));
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    return a->harm != b->harm         ? COMPARE(b->harm, a->harm)
           : a->rule != b->rule       ? COMPARE(a->rule, b->rule)
           : a->key.pid != b->key.pid ? COMPARE(a->key.pid, b->key.pid)
                                      : COMPARE(a->key.line, b->key.line);
}

static void finding_free(struct finding *finding)
{
    buffer_free(&finding->claim);
    buffer_free(&finding->advice);
}

static void keep_worst(struct findings *findings, const char *type)
{
    const struct sample_type *wanted = type ? sample_type_named(type) : NULL;
    size_t kept = 0;
    VECTOR_SORT(&findings->all, compare_findings);
    VECTOR_FOR_EACH (finding, &findings->all) {
        findings->failed |= finding->claim.failed || finding->advice.failed;
        if (kept < MAX_FINDINGS &&
            (!type || (wanted && wanted->event == sample_types[finding->rule->type].event)))
            findings->all.items[kept++] = *finding;
        else
            finding_free(finding);
    }
    findings->all.count = kept;
}

void findings_find(struct findings *findings, const struct view *view, const char *type)
{
    struct inquiry inquiry;
    if (view->is_foreign || view->has_negatives || !view->profile->duration)
        return;
    inquiry_open(&inquiry, view, findings);
    for (inquiry.rule = rules; inquiry.rule < rules + RULE_COUNT; inquiry.rule++)
        inquiry.rule->find(&inquiry);
    findings->failed |= inquiry.processes.failed;
    ranking_free(&inquiry.processes);
    keep_worst(findings, type);
}

void findings_free(struct findings *findings)
{
    VECTOR_FOR_EACH (finding, &findings->all)
        finding_free(finding);
    VECTOR_FREE(&findings->all);
}
