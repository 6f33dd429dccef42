/* The memory in which a sample is built. */
#pragma once

#include "bpf/abi/registers.h"
#include "bpf/async/walk.h"
#include "bpf/unwind/unwinder.h"

enum {
    KEY_WORDS = sizeof(struct sample_key) / 8,
    /* A power of two above any sample, so that a mask proves an index to the verifier. */
    WORD_LIMIT = 1024,
};

_Static_assert(KEY_WORDS + MAX_TYPE_WORDS + MAX_KERNEL_FRAMES + MAX_USER_FRAMES + MAX_ASYNC_WORDS <
                   WORD_LIMIT,
               "a sample fits the scratch");

struct scratch {
    __u64 users;
    __u64 last_id;
    __u64 word_count;
    __u64 words_left;     /* to be stored in chunks */
    __u64 is_urgent;      /* user space has to see it soon */
    struct pt_regs entry; /* at a probed function */
    struct unwinder unwinder;
    struct async_walk async;
    struct chunk_key chunk_key;
    struct sample_record sample;
    __u64 words[WORD_LIMIT + MAX_KERNEL_FRAMES];
};

UNWIND_INLINE void sample_add_word(struct scratch *s, __u64 word)
{
    s->words[s->word_count++ & (WORD_LIMIT - 1)] = word;
}
