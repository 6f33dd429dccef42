/*
 * Checks what BPF has found against the names of a sample's frames, and puts the awaiters in place
 * of the frames that resumed them. BPF passes over code that it was not taught, so only this check
 * makes a chain sure.
 */
#include "base/clock.h"
#include "base/text.h"
#include "runtimes/coreclr/async/reader.h"
#include "runtimes/known_frames.h"

#define LONGEST_READING SECOND /* a process can lay out its types so that each takes long */
#define RESUMPTION_STUB "stub: IL_STUB_AsyncResume"

struct reading {
    struct async_reader *reader;
    struct model *model;
    struct async_sample *sample;
    struct async_summary summary;
    bool is_async, has_missed;
};

static struct span name_at(const struct reading *reading, size_t index)
{
    const struct async_sample *sample = reading->sample;
    frame_id frame = index < sample->frame_count ? sample->frames[index] : 0;
    return model_text(reading->model, model_frame(reading->model, frame).name);
}

static bool has_trait_at(const struct reading *reading, size_t index, enum frame_trait trait,
                         frame_test *decide)
{
    return model_frame_has(reading->model, reading->sample->frames[index], trait, decide);
}

static bool is_managed(struct span name, struct span file)
{
    (void)name;
    return file_is_managed(file);
}

static bool is_managed_at(const struct reading *reading, size_t index)
{
    return has_trait_at(reading, index, TRAIT_MANAGED, is_managed);
}

/* The runtime has no record of the GC's threads, or of those that run only native code. */
static bool runs_managed_code(const struct reading *reading)
{
    for (size_t i = 0; i < reading->sample->frame_count; i++)
        if (is_managed_at(reading, i))
            return true;
    return false;
}

static bool is_dispatcher(struct span name)
{
    return span_starts_with(name, SERVICES "AsyncHelpers.RuntimeAsyncTask<") &&
           span_contains(name, "DispatchContinuations(");
}

/* Whether a frame resumes async code, whichever code its own caller belongs to. */
static bool is_resumer(struct span name)
{
    return is_dispatcher(name) ||
           (span_starts_with(name, SERVICES) && span_contains(name, "StateMachineBox<") &&
            (span_contains(name, ">.MoveNext(") ||
             span_contains(name, ">.ExecutionContextCallback(")));
}

static bool is_mark(struct span name, struct span file)
{
    (void)file;
    return async_name_may_have_role(name) || is_resumer(name) || span_is(name, "[hijacked]");
}

static void teach(struct reading *reading, uint64_t address, enum async_role role)
{
    struct async_reader *reader = reading->reader;
    if (reader->is_open && !async_reader_is_overdrawn(reader) && async_reader_has_time(reader))
        reader->has_met[async_methods_teach(reader, address, role)] = true;
}

/* Whether a frame that BPF has not recognised can be taken for an ordinary call. */
static bool pass_unknown(struct reading *reading, size_t index, enum async_role role)
{
    teach(reading, span_uint(reading->sample->addresses, index * 8, 8), role);
    bool is_called =
        role == ROLE_REQUEST_LOOP ||
        span_starts_with(name_at(reading, index + 1), SERVICES "AsyncMethodBuilderCore.Start<");
    reading->has_missed |= !is_called || role != ROLE_MACHINE;
    return is_called;
}

enum start {
    START_OF_THREAD, /* nothing was resumed */
    START_AT_ROOT,
    START_AT_RESUMER, /* of something that is not known, or that has not begun */
    START_UNKNOWN,
};

/* Where the stack's own frames end. */
static enum start find_start(struct reading *reading, size_t *index)
{
    const struct async_sample *sample = reading->sample;
    const struct async_summary *summary = &reading->summary;
    for (*index = 0; *index < sample->frame_count; ++*index) {
        if ((!summary->root || *index + 1 < summary->root_frame) &&
            !has_trait_at(reading, *index, TRAIT_ASYNC_MARK, is_mark))
            continue;
        struct span name = name_at(reading, *index);
        enum async_role role = async_role_of(reading->model, sample->frames[*index]);
        reading->is_async |= role;
        /* On arm64 a frame's own variables seem to be in its caller's. */
        if (summary->root == ROOT_DISPATCHER
                ? is_dispatcher(name) && summary->root_frame - *index <= 1
                : summary->root && summary->root_frame == *index)
            return START_AT_ROOT;
        if (is_resumer(name))
            return START_AT_RESUMER;
        bool was_passed = span_uint(sample->addresses, *index * 8, 8) & FRAME_PASSED;
        if (span_is(name, "[hijacked]") || (summary->root && *index > summary->root_frame) ||
            (role && !was_passed && !pass_unknown(reading, *index, role)))
            return START_UNKNOWN;
    }
    return summary->root ? START_UNKNOWN : START_OF_THREAD;
}

/* Adds the frame that a word stands for, if any. False if the chain is not sure beyond it. */
static bool add_awaiter(struct reading *reading, uint64_t word)
{
    struct async_sample *sample = reading->sample;
    uint64_t tag = word >> AWAITER_TAG_SHIFT, address = AWAITER_ADDRESS(word);
    struct type_facts facts = {.is_as_base = true};
    bool may_change = false;
    frame_id frame;
    if (tag == AWAITER_CODE) {
        frame = async_suspended_frame(reading->reader, sample, address);
        if (!(reading->summary.flags & ASYNC_HAS_ENDPOINT) &&
            async_role_of(reading->model, frame) == ROLE_REQUEST_LOOP)
            teach(reading, address, ROLE_REQUEST_LOOP);
    } else if (!async_reader_type(reading->reader, address, &facts, &may_change)) {
        return tag == AWAITER_LESSON;
    } else if (tag == AWAITER_LESSON || !facts.machine) {
        return tag != AWAITER_NEW_TYPE || facts.is_as_base;
    } else if (facts.lacks_field) {
        return false; /* once it is taught, BPF does not report it either */
    } else {
        frame = async_awaiter_frame(reading->reader, word, &facts, may_change);
    }
    sample->may_change |= may_change;
    if (frame)
        sample->awaiters[sample->awaiter_count++] = frame;
    /* Until it is taught, BPF does not know that the connection is there. */
    reading->has_missed |= tag == AWAITER_NEW_TYPE && facts.type.connection;
    return frame && (tag != AWAITER_NEW_TYPE || facts.is_as_base);
}

static void add_awaiters(struct reading *reading, struct span words)
{
    struct async_sample *sample = reading->sample;
    bool is_sure = true;
    for (struct cursor cursor = cursor_over(words); cursor_left(&cursor);) {
        size_t count = sample->awaiter_count;
        bool goes_on = add_awaiter(reading, cursor_u64(&cursor)); /* which teaches its type */
        sample->awaiter_count = is_sure ? sample->awaiter_count : count;
        is_sure &= goes_on;
    }
    reading->has_missed |= !is_sure;
    sample->is_cut = !is_sure || reading->summary.flags & ASYNC_CUT;
}

/* Whether the first awaiter is the root's own box. If so, takes it out. */
static bool take_own_box(struct reading *reading, size_t root, struct span words)
{
    struct async_sample *sample = reading->sample;
    uint64_t first = span_uint(words, 0, 8);
    struct type_facts facts;
    if (!sample->awaiter_count || model_frame(reading->model, sample->awaiters[0]).name !=
                                      model_frame(reading->model, sample->frames[root]).name)
        return false;
    /* Of a state machine that is a new object, BPF could not tell whether it was resumed. */
    if (first >> AWAITER_TAG_SHIFT == AWAITER_NEW_TYPE &&
        async_reader_type(reading->reader, AWAITER_ADDRESS(first), &facts, &sample->may_change) &&
        facts.machine == AWAITER_ADDRESS(first))
        return false;
    memmove(sample->awaiters, sample->awaiters + 1, --sample->awaiter_count * sizeof(frame_id));
    return true;
}

static bool is_plumbing(struct span name, struct span file)
{
    (void)file;
    return span_is(name, RESUMPTION_STUB) || is_resumer(name) ||
           (text_starts_with_any(name, "System.Threading.Tasks.Task. System.Threading.Tasks.Task< "
                                       "System.Threading.ExecutionContext.") &&
            !span_ends_with(name, " [async]"));
}

static bool is_plumbing_at(const struct reading *reading, size_t index)
{
    return has_trait_at(reading, index, TRAIT_PLUMBING, is_plumbing);
}

/* Without the frames that only lead to the resumed code, unless they are all that it has. */
static size_t count_kept(const struct reading *reading, size_t start)
{
    size_t index = start;
    while (index > 0 && is_plumbing_at(reading, index))
        index--;
    return 1 + (is_managed_at(reading, index) && !is_plumbing_at(reading, index) ? index : start);
}

/* Between two methods, a dispatcher may have handed its chain to another thread. */
static bool runs_a_method(const struct reading *reading, size_t dispatcher)
{
    struct span callee = name_at(reading, dispatcher - 1);
    return span_is(callee, RESUMPTION_STUB) || span_ends_with(callee, " [async]") ||
           span_ends_with(name_at(reading, dispatcher - 2), " [async]");
}

/* Returns whether the request that BPF has found is this sample's. */
static bool read_stack(struct reading *reading, struct span words)
{
    struct async_sample *sample = reading->sample;
    const struct async_summary *summary = &reading->summary;
    size_t index;
    enum start start = find_start(reading, &index);
    bool is_dispatched = start != START_UNKNOWN && is_dispatcher(name_at(reading, index));
    if (summary->flags & ASYNC_IN_PAUSE) {
        sample->is_in_pause = start == START_AT_ROOT || start == START_AT_RESUMER;
        sample->kept = sample->is_in_pause ? count_kept(reading, index) : sample->kept;
        reading->has_missed = false;
        return false;
    }
    add_awaiters(reading, words);
    reading->is_async |= start != START_OF_THREAD;
    bool is_sure =
        start == START_AT_ROOT &&
        (is_dispatched ? runs_a_method(reading, index)
                       : summary->root == ROOT_TASK || take_own_box(reading, index, words));
    if (is_sure && (summary->root != ROOT_TASK || sample->awaiter_count)) {
        sample->kept = count_kept(reading, index);
        return true;
    }
    sample->awaiter_count = sample->is_cut = 0;
    if (is_dispatched ? start == START_AT_RESUMER && runs_a_method(reading, index)
                      : start == START_UNKNOWN || (start == START_AT_ROOT && !is_sure))
        reading->has_missed = true;
    else if (is_dispatched || (start == START_AT_RESUMER && summary->root))
        sample->kept = index + 1;
    return start == START_OF_THREAD;
}

static void add_id(struct span units, char *id)
{
    for (struct cursor cursor = cursor_over(units); cursor_left(&cursor);) {
        uint16_t unit = cursor_u16(&cursor);
        if (unit > 0x7f || hex_digit_value(unit) < 0) {
            id[0] = '\0';
            return;
        }
        id[cursor.at / 2 - 1] = (char)unit;
    }
}

void async_read_sample(struct process_names *names, struct async_sample *sample)
{
    struct reading reading = {async_reader_of(names), names->context->model, sample, {0}, 0, 0};
    struct async_reader *reader = reading.reader;
    if (!reader)
        return;
    struct cursor trailer = cursor_over(sample->trailer);
    struct span summary = cursor_take(&trailer, sizeof(reading.summary));
    if (summary.size)
        memcpy(&reading.summary, summary.data, summary.size);
    struct span words =
        span_head(cursor_take(&trailer, reading.summary.awaiter_count * 8UL), MAX_AWAITERS * 8UL);
    if (reading.summary.root && async_reader_is_overdrawn(reader)) {
        reader->missed[sample->event]++;
        return;
    }
    int64_t started = async_reader_begin(reader, LONGEST_READING);
    if (read_stack(&reading, words) && reading.summary.flags & ASYNC_HAS_ENDPOINT &&
        !async_endpoint_name(reader, &reading.summary, sample))
        reading.has_missed = sample->may_change = true;
    add_id(cursor_take(&trailer, TRACE_ID_WORDS * 8UL), sample->trace_id);
    add_id(cursor_take(&trailer, SPAN_ID_WORDS * 8UL), sample->span_id);
    async_reader_charge(reader, started);

    bool is_new_thread =
        reading.summary.flags & ASYNC_THREAD_UNKNOWN && runs_managed_code(&reading);
    reader->wants_threads |= is_new_thread;
    reader->read[sample->event] += reading.is_async;
    reader->missed[sample->event] += reading.has_missed;
    async_reader_follow(reader, reading.has_missed || is_new_thread);
}
