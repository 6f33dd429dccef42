/* Reads the arguments of a probed function of the runtime into a sample. */
#pragma once

#include "bpf/events/allocation_flags.h"
#include "bpf/events/gc_settings.h"
#include "bpf/events/jit.h"

enum text_step {
    TEXT_GOES_ON,
    TEXT_ENDS,
    TEXT_UNREADABLE,
};

/* Adds the next four UTF-16 units of a string, with zeros after its end. */
__noinline int add_type_word(struct scratch *s, __u64 name)
{
    if (!s)
        return TEXT_UNREADABLE;
    __u64 address = name + (__u64)s->sample.key.type_words * 8;
    __u16 units[4] __attribute__((aligned(8)));
    bool whole = unwind_read(address, units, sizeof(units)), ended = false;
    for (__u64 i = 0; i < 4; i++) {
        if (ended)
            units[i] = 0;
        else if (!whole && !unwind_read(address + i * 2, &units[i], 2)) /* at a page's end */
            return TEXT_UNREADABLE;
        ended = units[i] == 0;
    }
    __u64 word;
    __builtin_memcpy(&word, units, sizeof(word));
    sample_add_word(s, word);
    s->sample.key.type_words++;
    return ended ? TEXT_ENDS : TEXT_GOES_ON;
}

static __always_inline void add_type_name(struct scratch *s, __u64 name)
{
    int step = TEXT_GOES_ON;
    for (int i = 0; i < MAX_TYPE_WORDS && step == TEXT_GOES_ON; i++)
        step = add_type_word(s, name);
    if (step == TEXT_GOES_ON)
        s->sample.key.flags |= SAMPLE_TYPE_CUT;
    if (step == TEXT_UNREADABLE) {
        count(COUNTER_EVENT_READ);
        s->word_count = s->sample.key.type_words = 0;
    }
}

enum {
    SUSPEND_FOR_GC = 1,
    SUSPEND_FOR_GC_PREPARATION = 6,
    GC_TYPE_BACKGROUND = 1,
    THROWN_AGAIN = 4,
    SAMPLING_DISTANCE = 100 * 1024, /* AllocationSampled's mean, in bytes */
};

static __always_inline void set_gc_step(struct sample_key *key, enum step step, __u32 generation,
                                        __u32 reason, bool is_background)
{
    key->step = step;
    key->generation = generation > 2 ? 2 : generation;
    key->detail = reason;
    key->flags |= is_background ? SAMPLE_BACKGROUND : 0;
}

/* `gc` is the address of the GC's settings, or 0. */
static __always_inline void read_gc_suspension(struct sample_key *key, __u32 reason, __u64 gc)
{
    set_gc_step(key, STEP_GC_SUSPEND, 0, 0, !gc || (__u32)read_word(gc + SETTINGS_IS_CONCURRENT));
    if (reason != SUSPEND_FOR_GC)
        key->flags |=
            reason == SUSPEND_FOR_GC_PREPARATION ? SAMPLE_IS_PREPARATION : SAMPLE_NOT_FOR_GC;
}

static __always_inline void set_allocation(struct scratch *s, __u32 heap, __u64 bytes, __u64 size)
{
    s->sample.key.detail = heap;
    s->sample.weights.bytes = bytes;
    if (size) /* rounded at random, so that sums are not biased */
        s->sample.weights.objects = (bytes + bpf_get_prandom_u32() % size) / size;
    else
        count(COUNTER_EVENT_READ);
}

static __always_inline void set_large_object(struct scratch *s, __u32 heap, __u64 size)
{
    s->sample.key.detail = heap;
    s->sample.key.object_size = s->sample.weights.bytes = size;
}

/* An object starts with its type and its length. A type starts with its flags and base size. */
static __always_inline void read_published(struct scratch *s, __u64 object)
{
    __u64 type = read_word(object), shape = read_word(type), size = shape >> 32;
    if (shape & 0x80000000)
        size += (shape & 0xffff) * (__u32)read_word(object + sizeof(type));
    if (!size)
        count(COUNTER_EVENT_READ);
    __u32 heap = size && size < LARGE_OBJECT_SIZE - 7 ? HEAP_PINNED : heap_of_allocation(s);
    set_large_object(s, heap, (size + 7) & ~7ULL);
    s->sample.key.type_handle = type;
}

/* The tick of a large object is passed over: that has a probe of its own. */
static __always_inline bool set_followed(struct scratch *s, __u32 heap, __u64 bytes)
{
    s->sample.key.step = STEP_FOLLOWED;
    s->sample.weights.bytes = bytes;
    return heap == HEAP_SMALL;
}

enum {
    /* An exception's record has these just before its stack walk. */
    WALK_TO_EXCEPTION = -16,
    WALK_TO_STATE = -8, /* a byte of flags, a byte for the pass, and at 4 the clause's index */
};

#define STATE_MASK 0xffffffff0000ff04
#define STATE_OF_RETHROW 0xffffffff00000104 /* the flag, in the first pass, with no clause yet */

static __always_inline bool read_rethrow(struct scratch *s)
{
    __u64 walk = ARGUMENT(&s->entry, 0);
    if ((__u32)ARGUMENT(&s->entry, 1) || (__u32)ARGUMENT(&s->entry, 2) ||
        (read_word(walk + WALK_TO_STATE) & STATE_MASK) != STATE_OF_RETHROW)
        return false;
    s->sample.key.type_handle = read_word(read_word(walk + WALK_TO_EXCEPTION)) & ~7ULL;
    return true;
}

/* `gc` is the address of the GC's settings, or 0. Returns whether the call is an event. */
__noinline int read_runtime_event(struct scratch *s, __u32 kind, __u64 gc)
{
    if (!s)
        return false;
    struct sample_key *key = &s->sample.key;
    const struct pt_regs *r = &s->entry;
    __u64 first = ARGUMENT(r, 0), second = ARGUMENT(r, 1), third = ARGUMENT(r, 2);
    __u64 fourth = ARGUMENT(r, 3), type_name = 0;
    switch ((enum probe_kind)kind) {
    case PROBE_GC_REQUEST:
        set_gc_step(key, STEP_GC_REQUEST, second, third, false);
        break;
    case PROBE_GC_BARE_REQUEST:
        set_gc_step(key, STEP_GC_REQUEST, first, second, false);
        break;
    case PROBE_GC_TRIGGERED:
        set_gc_step(key, STEP_GC_REQUEST, 0, first, false);
        break;
    case PROBE_GC_INDUCING:
        set_gc_step(key, STEP_GC_REQUEST, (__u32)first ? 2 : 0, GC_REASON_INDUCED, false);
        break;
    case PROBE_GC_INDUCED:
        set_gc_step(key, STEP_GC_AT_ONCE, (__u32)first ? 2 : 0, GC_REASON_INDUCED, false);
        break;
    case PROBE_GC_HERE:
        set_gc_step(key, STEP_GC_AT_ONCE, first, second, (__u32)third);
        break;
    case PROBE_GC_SUSPEND:
        read_gc_suspension(key, first, gc);
        break;
    case PROBE_GC_BEGIN:
        set_gc_step(key, STEP_GC_START, read_word(gc + SETTINGS_GENERATION),
                    read_word(gc + SETTINGS_REASON), (__u32)read_word(gc + SETTINGS_IS_CONCURRENT));
        break;
    case PROBE_GC_START:
        set_gc_step(key, STEP_GC_START, second, third, (__u32)fourth == GC_TYPE_BACKGROUND);
        break;
    case PROBE_GC_RESTART:
        key->step = STEP_GC_RESTART;
        break;
    case PROBE_ALLOCATION_TICK:
        set_allocation(s, second, fourth, read_word(ARGUMENT_ADDRESS(r, 8)));
        type_name = ARGUMENT(r, 5);
        break;
    case PROBE_SIZELESS_TICK:
        key->detail = second;
        s->sample.weights.bytes = fourth;
        type_name = ARGUMENT(r, 5);
        break;
    case PROBE_ALLOCATION_SAMPLED:
        /* Bytes are sampled up to an object's first; those behind it are known for sure. */
        set_allocation(s, first, SAMPLING_DISTANCE + ARGUMENT(r, 5) - SEVENTH_ARGUMENT(r),
                       ARGUMENT(r, 5));
        type_name = fourth;
        break;
    case PROBE_ALLOCATION:
        set_allocation(s, fourth, second, third);
        key->type_handle = first;
        break;
    case PROBE_LIVE_TICK:
        key->type_handle = ARGUMENT(r, 4);
        key->object_size = read_word(ARGUMENT_ADDRESS(r, 8));
        s->sample.weights.place = EIGHTH_ARGUMENT(r);
        return set_followed(s, second, fourth);
    case PROBE_LIVE_SAMPLED:
        key->type_handle = third;
        key->object_size = ARGUMENT(r, 5);
        s->sample.weights.place = ARGUMENT(r, 4);
        return set_followed(s, first, SAMPLING_DISTANCE + ARGUMENT(r, 5) - SEVENTH_ARGUMENT(r));
    case PROBE_WEAK_SCAN:
        return false;
    case PROBE_LIVE_PUBLISH:
        key->step = STEP_FOLLOWED;
        s->sample.weights.place = second;
        __attribute__((fallthrough));
    case PROBE_PUBLISH:
        read_published(s, second);
        break;
    case PROBE_LARGE_OBJECT:
        set_large_object(s, HEAP_LARGE, second);
        key->type_handle = first;
        break;
    case PROBE_THROW:
        key->detail = (ARGUMENT(r, 4) & THROWN_AGAIN) != 0;
        type_name = first;
        break;
    case PROBE_THROW_HANDLE:
        key->type_handle = first;
        break;
    case PROBE_RETHROW:
        key->detail = true;
        return read_rethrow(s);
    case PROBE_COMPILE:
        learn_jit_caller(s);
        return false;
    case PROBE_WAIT_BEGIN:
        key->step = STEP_WAIT_BEGIN;
        break;
    case PROBE_LOCK_WAIT:
        key->step = STEP_WAIT_BEGIN;
        key->lock = third;
        s->sample.weights.locked = fourth;
        key->type_handle = read_word(fourth) & ~7ULL;
        break;
    case PROBE_WAIT_END:
        key->step = STEP_WAIT_END;
        break;
    }
    if (type_name)
        add_type_name(s, type_name);
    return true;
}
