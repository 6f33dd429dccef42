#include "capture/self_check.h"

#include "base/buffer.h"
#include "model/observation.h"

#define REMEDY "run `dotprof doctor`, and try a newer dotprof"

/* A sign is a share of something, in one process. */
enum sign {
    SIGN_NO_TRIGGER, /* of induced GCs */
    SIGN_UNNAMED,    /* of the managed frames of CPU samples */
    SIGN_CUT,        /* of an event's stacks, in one file; one sign for each of `counted` */
};

enum {
    SMALLEST_PERCENT = 10,
    FEWEST_UNTRIGGERED = 3, /* one or two may have been asked for before the probes were on */
    FEWEST_UNNAMED = 100,
    FEWEST_CUT = 10,
};

static const enum value_id counted[] = {VALUE_SAMPLES, VALUE_GC_TRIGGERS, VALUE_LOH_OBJECTS,
                                        VALUE_EXCEPTIONS, VALUE_CONTENTIONS};

/* What one sample adds to a sign. */
struct evidence {
    unsigned sign;
    uint32_t file; /* a string's id, for a cut stack */
    uint64_t part, whole, fewest;
};

struct check {
    const struct profile *profile;
    struct notes *notes;
    struct id_map parts, wholes;
    struct id_map
        runtimes; /* the pids with a frame in an assembly: other JITs have no such names */
    struct profile_sample sample;
    uint64_t pid;
};

typedef void evidence_visitor(struct check *check, struct evidence evidence);

static struct span name_at(const struct profile *profile, uint32_t location)
{
    uint32_t function = profile_location(profile, location).function;
    return span_from(profile_string(profile, profile_function(profile, function).name));
}

static uint32_t file_at(const struct profile *profile, uint32_t location)
{
    return profile_mapping(profile, profile_location(profile, location).mapping).file;
}

static struct evidence count_unnamed(struct check *check, uint64_t samples)
{
    struct evidence evidence = {.sign = SIGN_UNNAMED, .fewest = FEWEST_UNNAMED};
    for (size_t i = 0; samples && i < check->sample.location_count; i++) {
        uint32_t location = check->sample.locations[i];
        struct span file =
            span_from(profile_string(check->profile, file_at(check->profile, location)));
        bool is_in_assembly = span_ends_with(file, ".dll");
        if (is_in_assembly)
            id_map_put(&check->runtimes, check->pid, true);
        if (!is_in_assembly && !span_is(file, "[jit]"))
            continue;
        evidence.whole += samples;
        evidence.part += span_starts_with(name_at(check->profile, location), "[") ? samples : 0;
    }
    return evidence;
}

static void visit_sample(struct check *check, struct values values, evidence_visitor *visit)
{
    size_t count = check->sample.location_count;
    struct span root = name_at(check->profile, count ? check->sample.locations[count - 1] : 0);
    uint64_t induced = (uint64_t)values.of[VALUE_INDUCED_GCS];
    visit(check, (struct evidence){.sign = SIGN_NO_TRIGGER,
                                   .part = span_is(root, "[no trigger seen]") ? induced : 0,
                                   .whole = induced,
                                   .fewest = FEWEST_UNTRIGGERED});
    visit(check, count_unnamed(check, (uint64_t)values.of[VALUE_SAMPLES]));
    /* A stack that is too deep ends anywhere. */
    uint32_t file = span_is(root, "[truncated]") && count >= 2 && count < MAX_USER_FRAMES
                        ? file_at(check->profile, check->sample.locations[count - 2])
                        : 0;
    for (unsigned i = 0; i < COUNT_OF(counted); i++) {
        uint64_t value = (uint64_t)values.of[counted[i]];
        visit(check, (struct evidence){SIGN_CUT + i, file, file ? value : 0, value, FEWEST_CUT});
    }
}

static void visit_samples(struct check *check, evidence_visitor *visit)
{
    const struct profile *profile = check->profile;
    int columns[VALUE_COUNT];
    for (size_t i = 0; i < VALUE_COUNT; i++)
        columns[i] = profile_find_type(profile, sample_types[i].name);
    for (uint32_t id = 1; id <= intern_count(&profile->samples); id++) {
        struct values values;
        for (size_t i = 0; i < VALUE_COUNT; i++)
            values.of[i] = columns[i] < 0 ? 0 : profile_values(profile, id)[columns[i]];
        check->sample = profile_sample(profile, id);
        check->pid = (uint64_t)profile_find_label(profile, check->sample, "pid").number;
        if (check->pid)
            visit_sample(check, values, visit);
    }
}

static uint64_t key_of(const struct check *check, unsigned sign, uint32_t file)
{
    return check->pid << 40 | (uint64_t)sign << 32 | file;
}

/* Without memory a sign is only missed. */
static void add_to(struct id_map *sums, uint64_t key, uint64_t value)
{
    if (value)
        id_map_put(sums, key, id_map_get(sums, key) + value);
}

static void add_up(struct check *check, struct evidence evidence)
{
    add_to(&check->parts, key_of(check, evidence.sign, evidence.file), evidence.part);
    add_to(&check->wholes, key_of(check, evidence.sign, 0), evidence.whole);
}

static void describe(const struct check *check, struct evidence evidence, struct buffer *out)
{
    if (evidence.sign == SIGN_NO_TRIGGER) {
        buffer_add_text(
            out,
            "induced GCs have no caller: dotprof did not see the call that started them; " REMEDY);
    } else if (evidence.sign == SIGN_UNNAMED) {
        buffer_add_text(
            out,
            "managed frames have no names, so the summary may point at the wrong code; " REMEDY);
    } else {
        buffer_printf(out,
                      "%s have stacks that end early, in %s: its unwind tables are unusable, or "
                      "came late for a new process; record for longer, or try a newer dotprof",
                      event_table[sample_types[counted[evidence.sign - SIGN_CUT]].event].subject,
                      profile_string(check->profile, evidence.file));
    }
}

static void judge(struct check *check, struct evidence evidence)
{
    static const enum note_code codes[] = {[SIGN_NO_TRIGGER] = NOTE_NO_TRIGGER,
                                           [SIGN_UNNAMED] = NOTE_MANY_UNNAMED,
                                           [SIGN_CUT] = NOTE_MANY_TRUNCATED};
    uint64_t key = key_of(check, evidence.sign, evidence.file);
    uint64_t part = evidence.part ? id_map_get(&check->parts, key) : 0;
    if (part < evidence.fewest ||
        (evidence.sign == SIGN_UNNAMED && !id_map_get(&check->runtimes, check->pid)))
        return;
    id_map_remove(&check->parts, key);
    uint64_t whole = id_map_get(&check->wholes, key_of(check, evidence.sign, 0));
    double percent = whole ? 100 * (double)part / (double)whole : 0;
    if (percent < SMALLEST_PERCENT)
        return;
    SCOPED_BUFFER(text);
    describe(check, evidence, &text);
    note_for(check->notes, codes[evidence.sign < SIGN_CUT ? evidence.sign : SIGN_CUT],
             (int)check->pid, "%s (pid %d): %.0f%% of its %s",
             profile_label_text(check->profile, check->sample, "process"), (int)check->pid, percent,
             buffer_text(&text));
}

void self_check_run(const struct profile *profile, struct notes *notes)
{
    struct check check = {.profile = profile, .notes = notes};
    visit_samples(&check, add_up);
    if (check.parts.count)
        visit_samples(&check, judge);
    id_map_free(&check.parts);
    id_map_free(&check.wholes);
    id_map_free(&check.runtimes);
}
