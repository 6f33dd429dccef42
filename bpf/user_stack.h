/*
 * Adds a user stack to a sample, with what awaits it. User space compiles this too, for threads
 * that do not run. Whoever includes it defines what unwinder.h and async/walk.h ask for, and:
 *   const struct unwind_process *unwind_process_of(__u32 pid)
 *   void copy_words(__u64 *to, const void *from, __u64 count)
 *   bool code_is_known(const struct sample_key *key, __u64 address)
 *   READS_ASYNC
 */
#pragma once

#include "bpf/unwind/registers.h"
#include "bpf/unwind/step.h"

#include "bpf/async/async.h"
#include "bpf/scratch.h"

UNWIND_FUNCTION int sample_add_user_frame(struct scratch *s)
{
    if (!s)
        return UNWIND_LOST;
    struct unwinder *u = &s->unwinder;
    __u64 address = unwind_frame_address(u), bp = u->bp;
    bool is_native = unwind_find_mapping(u, address);
    if (!s->is_urgent && !is_native && address != HIJACKED_ADDRESS)
        s->is_urgent = !code_is_known(&s->sample.key, address) ||
                       (s->async.is_seeking && s->async.summary.flags & ASYNC_THREAD_UNKNOWN);
    int result = unwind_step(u);
    if (READS_ASYNC && s->async.is_seeking && (!is_native || s->async.dispatcher) &&
        async_visit(&s->async, u, address, bp))
        address |= FRAME_PASSED;
    sample_add_word(s, address);
    s->sample.key.user_frames++;
    return result;
}

/* There is room for as many words as a kernel stack has. */
UNWIND_INLINE void sample_add_words(struct scratch *s, const void *words, __u64 count)
{
    copy_words(&s->words[s->word_count & (WORD_LIMIT - 1)], words, count & MAX_KERNEL_FRAMES);
    s->word_count += count;
}

UNWIND_FUNCTION int sample_add_async(struct scratch *s)
{
    if (!s || !async_end(&s->async))
        return false;
    const struct async_walk *w = &s->async;
    s->is_urgent |= w->has_new_type;
    sample_add_words(s, &w->summary, sizeof(w->summary) / sizeof(__u64));
    sample_add_words(s, w->awaiters, w->summary.awaiter_count);
    if (w->summary.flags & ASYNC_HAS_IDS)
        sample_add_words(s, w->ids, TRACE_ID_WORDS + SPAN_ID_WORDS);
    return true;
}

UNWIND_INLINE void sample_start_unwinder(struct scratch *s, const struct pt_regs *r)
{
    /* Field by field: a compound literal would take half of BPF's stack. */
    struct unwinder *u = &s->unwinder;
    __builtin_memset(u, 0, __builtin_offsetof(struct unwinder, recent));
    registers_start_unwinder(r, u);
    u->start_stack = s->sample.key.start_stack;
    u->interrupted = true;
    s->async.first_argument = ARGUMENT(r, 0);
}

/* Of a 32-bit thread, it takes only the leaf. */
UNWIND_INLINE enum unwind_result sample_walk_user_stack(struct scratch *s, bool is_64_bit)
{
    __u32 pid = s->sample.key.pid;
    const struct unwind_process *process = unwind_process_of(pid);
    if (process)
        s->unwinder.process = *process;
    bool has_async = READS_ASYNC && async_begin(&s->async, pid);

    int result = sample_add_user_frame(s);
    if (!is_64_bit)
        result = UNWIND_LOST;
    for (int i = 1; i < MAX_USER_FRAMES && result == UNWIND_GOES_ON; i++)
        result = sample_add_user_frame(s);
    if (result != UNWIND_COMPLETE)
        s->sample.key.flags |= SAMPLE_TRUNCATED;
    if (has_async)
        sample_add_async(s);
    return result;
}
