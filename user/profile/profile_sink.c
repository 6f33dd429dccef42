#include "profile/profile_sink.h"

#include "base/clock.h"

static const struct {
    enum event_kind event;
    const char *name, *unit;
} columns[COLUMN_COUNT] = {
    [COLUMN_SAMPLES] = {EVENT_CPU, "samples", "count"},
    [COLUMN_CPU] = {EVENT_CPU, "cpu", "nanoseconds"},
    [COLUMN_GC_TRIGGERS] = {EVENT_GC, "gc_triggers", "count"},
    [COLUMN_INDUCED_GCS] = {EVENT_GC, "induced_gcs", "count"},
    [COLUMN_ALLOC_OBJECTS] = {EVENT_ALLOC, "alloc_objects", "count"},
    [COLUMN_ALLOC_SPACE] = {EVENT_ALLOC, "alloc_space", "bytes"},
    [COLUMN_GCS] = {EVENT_GC, "gcs", "count"},
    [COLUMN_GC_PAUSES] = {EVENT_GC, "gc_pauses", "count"},
    [COLUMN_GC_PAUSE] = {EVENT_GC, "gc_pause", "nanoseconds"},
    [COLUMN_LOH_OBJECTS] = {EVENT_LOH, "loh_objects", "count"},
    [COLUMN_LOH_SPACE] = {EVENT_LOH, "loh_space", "bytes"},
    [COLUMN_EXCEPTIONS] = {EVENT_EXCEPTIONS, "exceptions", "count"},
    [COLUMN_CONTENTIONS] = {EVENT_CONTENTION, "contentions", "count"},
    [COLUMN_DELAY] = {EVENT_CONTENTION, "delay", "nanoseconds"},
    [COLUMN_OFF_CPU] = {EVENT_OFFCPU, "off_cpu", "nanoseconds"},
};

/* The default sample type, when an event is the first that was chosen. */
static const enum column leading_columns[EVENT_COUNT] = {
    [EVENT_CPU] = COLUMN_CPU,
    [EVENT_GC] = COLUMN_GC_TRIGGERS,
    [EVENT_ALLOC] = COLUMN_ALLOC_SPACE,
    [EVENT_LOH] = COLUMN_LOH_SPACE,
    [EVENT_EXCEPTIONS] = COLUMN_EXCEPTIONS,
    [EVENT_CONTENTION] = COLUMN_DELAY,
    [EVENT_OFFCPU] = COLUMN_OFF_CPU,
};

static bool has_column(const struct ledger *ledger, size_t column)
{
    return ledger->events >> columns[column].event & 1;
}

void ledger_open(struct ledger *ledger, struct profile *profile,
                 const struct capture_options *options)
{
    ledger->profile = profile;
    ledger->events = options->events;
    enum column leading = leading_columns[__builtin_ctz(options->events)];
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        if (!has_column(ledger, i))
            continue;
        struct profile_value_type type = {.name = profile_add_text(profile, columns[i].name)};
        type.unit = profile_add_text(profile, columns[i].unit);
        profile->types[profile->type_count++] = type;
        if (i == leading)
            profile->period_type = type;
    }
    profile->default_type = profile->period_type.name;
    profile->period = leading == COLUMN_CPU ? SECOND / options->frequency : 1;
}

uint32_t ledger_add(struct ledger *ledger, const struct stack *stack, const struct values *values)
{
    uint32_t sample = profile_add_sample(ledger->profile, stack_sample(stack));
    if (sample)
        ledger_add_to(ledger, sample, values);
    else
        ledger->dropped++;
    return sample;
}

void ledger_add_to(struct ledger *ledger, uint32_t sample, const struct values *values)
{
    int64_t *stored = profile_values(ledger->profile, sample);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        if (has_column(ledger, i)) {
            /* A process can claim any size: a sum may be wrong, but must not trap. */
            *stored = (int64_t)((uint64_t)*stored + (uint64_t)values->of[i]);
            stored++;
        }
}

struct values ledger_values(const struct ledger *ledger, uint32_t sample)
{
    struct values values = {0};
    const int64_t *stored = profile_values(ledger->profile, sample);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        if (has_column(ledger, i))
            values.of[i] = *stored++;
    return values;
}
