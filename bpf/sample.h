/* Builds a sample in scratch memory, then counts it or sends it. */
#pragma once

#include "bpf/maps.h"
#include "bpf/scope.h"

static __always_inline bool unwind_read(__u64 address, void *to, __u32 size)
{
    return bpf_probe_read_user(to, size, (const void *)address) == 0;
}

/* 0 if it cannot be read. */
static __always_inline __u64 read_word(__u64 address)
{
    __u64 word = 0;
    unwind_read(address, &word, sizeof(word));
    return word;
}

static __always_inline const union unwind_page *unwind_page(__u32 index)
{
    return bpf_map_lookup_elem(&unwind_pages, &index);
}

static __always_inline __u64 *unwind_memo(__u32 hash)
{
    hash %= UNWIND_MEMOS;
    return bpf_map_lookup_elem(&unwind_memos, &hash);
}

#define UNWIND_FUNCTION __noinline
#include "bpf/unwind/registers.h"
#include "bpf/unwind/step.h"

#include "bpf/async/async.h"

enum {
    SCRATCH_SLOTS = 8,
    RING_HEADER_SIZE = 8,
    KEY_WORDS = sizeof(struct sample_key) / 8,
    /* A power of two above any sample, so that a mask proves an index to the verifier. */
    WORD_LIMIT = 1024,
    MAX_CHUNKS = WORD_LIMIT / CHUNK_WORDS + 1,
};

_Static_assert(KEY_WORDS + MAX_TYPE_WORDS + MAX_KERNEL_FRAMES + MAX_USER_FRAMES + MAX_ASYNC_WORDS <
                   WORD_LIMIT,
               "a sample fits the scratch");

struct scratch {
    __u64 users;
    __u64 last_id;
    __u64 word_count;
    __u64 words_left;     /* to be stored in chunks */
    struct pt_regs entry; /* at a probed function */
    struct unwinder unwinder;
    struct async_walk async;
    struct chunk_key chunk_key;
    struct sample_record sample;
    __u64 words[WORD_LIMIT + MAX_KERNEL_FRAMES];
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, SCRATCH_SLOTS);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct scratch));
} scratches SEC(".maps");

/* A uprobe's program can be preempted by another on its CPU, so each CPU has several slots. */
static __always_inline struct scratch *claim_scratch(__u32 pid)
{
    for (__u32 i = 0; i < SCRATCH_SLOTS; i++) {
        __u32 slot = i;
        struct scratch *s = bpf_map_lookup_elem(&scratches, &slot);
        if (!s)
            break;
        __sync_fetch_and_add(&s->users, 1);
        if (*(volatile __u64 *)&s->users == 1) {
            if (!s->last_id) /* each slot numbers chunks in a range of its own */
                s->last_id = ((__u64)bpf_get_smp_processor_id() * SCRATCH_SLOTS + i + 1) << 44;
            return s;
        }
        __sync_fetch_and_add(&s->users, -1);
    }
    lose_record(COUNTER_NO_SCRATCH, pid);
    return NULL;
}

/* 0 if the current task is not to be recorded. */
static __always_inline __u32 sample_pid(void)
{
    return recording ? current_pid_in_scope() : 0;
}

/* NULL for a pid of 0. Otherwise sample_end must follow. */
static __always_inline struct scratch *sample_begin(enum event_kind event, __u32 pid)
{
    struct scratch *s = pid ? claim_scratch(pid) : NULL;
    if (!s)
        return NULL;
    struct task_struct *task = bpf_get_current_task_btf();
    s->word_count = 0;
    __builtin_memset(&s->sample, 0, sizeof(s->sample));
    s->sample.epoch = epoch;
    s->sample.thread_id = (__u32)bpf_get_current_pid_tgid();
    s->sample.weights.count = 1;
    s->sample.key.pid = pid;
    s->sample.key.event = event;
    s->sample.key.start_time = task->group_leader->start_time;
    s->sample.key.start_stack = task->mm->start_stack; /* 0 without an mm */
    bpf_get_current_comm(s->sample.key.thread, sizeof(s->sample.key.thread));
    return s;
}

static __always_inline void sample_add_word(struct scratch *s, __u64 word)
{
    s->words[s->word_count++ & (WORD_LIMIT - 1)] = word;
}

static __always_inline void sample_add_kernel_stack(struct scratch *s, void *context)
{
    long size = bpf_get_stack(context, &s->words[s->word_count & (WORD_LIMIT - 1)],
                              MAX_KERNEL_FRAMES * sizeof(__u64), 0);
    if (size < 0) {
        count(COUNTER_KERNEL_STACK);
        return;
    }
    s->sample.key.kernel_frames = (__u64)size / sizeof(__u64);
    s->word_count += s->sample.key.kernel_frames;
}

__noinline int sample_add_user_frame(struct scratch *s)
{
    if (!s)
        return UNWIND_LOST;
    struct unwinder *u = &s->unwinder;
    __u64 address = unwind_frame_address(u), bp = u->bp;
    int result = unwind_step(u);
    if (settings.reads_async && s->async.is_seeking && async_visit(&s->async, u, address, bp))
        address |= FRAME_PASSED;
    sample_add_word(s, address);
    s->sample.key.user_frames++;
    return result;
}

/* There is room for as many words as a kernel stack has. */
static __always_inline void sample_add_words(struct scratch *s, const void *words, __u64 count)
{
    bpf_probe_read_kernel(&s->words[s->word_count & (WORD_LIMIT - 1)],
                          (count & MAX_KERNEL_FRAMES) * sizeof(__u64), words);
    s->word_count += count;
}

__noinline int sample_add_async(struct scratch *s)
{
    if (!s || !async_end(&s->async))
        return false;
    const struct async_walk *w = &s->async;
    sample_add_words(s, &w->summary, sizeof(w->summary) / sizeof(__u64));
    sample_add_words(s, w->awaiters, w->summary.awaiter_count);
    if (w->summary.flags & ASYNC_HAS_IDS)
        sample_add_words(s, w->ids, TRACE_ID_WORDS + SPAN_ID_WORDS);
    return true;
}

enum {
    LONGEST_INSTRUCTION = 15,
};

enum user_mode {
    USER_MODE_NONE,
    USER_MODE_32_BIT,
    USER_MODE_64_BIT,
};

/* The kernel steps through a copy of a probed instruction. Gives the place of the original. */
static __always_inline __u64 pc_before_copy(struct task_struct *task, __u64 pc)
{
    if (!bpf_core_field_exists(task->utask) || !task->utask)
        return pc;
    __u64 offset = pc - task->utask->xol_vaddr;
    return offset <= LONGEST_INSTRUCTION ? task->utask->vaddr + offset : pc;
}

/* Starts the unwinder from the current task's user-mode registers, if it has any. */
__noinline int load_user_registers(struct scratch *s)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct pt_regs r;
    if (!s || task->flags & PF_KTHREAD || !s->sample.key.start_stack ||
        bpf_probe_read_kernel(&r, sizeof(r), (void *)bpf_task_pt_regs(task)) || !registers_pc(&r))
        return USER_MODE_NONE;
    /* Field by field: a compound literal would take half of BPF's stack. */
    struct unwinder *u = &s->unwinder;
    __builtin_memset(u, 0, __builtin_offsetof(struct unwinder, recent));
    registers_start_unwinder(&r, u);
    u->pc = pc_before_copy(task, u->pc);
    u->start_stack = s->sample.key.start_stack;
    u->interrupted = true;
    s->async.first_argument = ARGUMENT(&r, 0);
    return registers_are_64_bit(&r) ? USER_MODE_64_BIT : USER_MODE_32_BIT;
}

static __always_inline void sample_add_user_stack(struct scratch *s)
{
    int mode = load_user_registers(s);
    if (mode == USER_MODE_NONE)
        return;
    __u32 pid = s->sample.key.pid;
    const struct unwind_process *process = bpf_map_lookup_elem(&unwind_processes, &pid);
    if (process)
        s->unwinder.process = *process;
    bool has_async = settings.reads_async && async_begin(&s->async, pid);

    int result = sample_add_user_frame(s);
    if (mode != USER_MODE_64_BIT)
        result = UNWIND_LOST;
    for (int i = 1; i < MAX_USER_FRAMES && result == UNWIND_GOES_ON; i++)
        result = sample_add_user_frame(s);
    if (result == UNWIND_UNREADABLE)
        count(COUNTER_STACK_READ);
    if (result != UNWIND_COMPLETE)
        s->sample.key.flags |= SAMPLE_TRUNCATED;
    if (has_async)
        sample_add_async(s);
}

/* Takes the next chunk from the root end, so that stacks share their callers. */
__noinline int store_next_chunk(struct scratch *s)
{
    if (!s)
        return false;
    struct chunk_key *key = &s->chunk_key;
    __u64 words = s->words_left;
    if (words > CHUNK_WORDS)
        words = CHUNK_WORDS;
    s->words_left -= words;
    if (!s->words_left)
        key->generation = quota_of(s->sample.key.pid)->generation;
    __builtin_memset(key->words, 0, sizeof(key->words));
    bpf_probe_read_kernel(key->words, words * sizeof(__u64),
                          (__u64 *)&s->sample.key + (s->words_left & (WORD_LIMIT - 1)));

    struct chunk_key copy = *key; /* older verifiers take keys only from the stack or a map */
    struct chunk *chunk = bpf_map_lookup_elem(&stacks, &copy);
    if (!chunk) {
        struct chunk first = {.id = ++s->last_id};
        if (bpf_map_update_elem(&stacks, &copy, &first, BPF_NOEXIST) == 0)
            __sync_fetch_and_add(&chunks_stored, 1);
        chunk = bpf_map_lookup_elem(&stacks, &copy); /* another CPU's may have won */
    }
    if (chunk && s->words_left)
        key->parent_id = chunk->id;
    return chunk != NULL;
}

/* The entry that counts this sample's repeats; NULL if the map is full. */
static __always_inline struct chunk *store_sample(struct scratch *s)
{
    s->chunk_key.parent_id = 0;
    s->chunk_key.epoch = s->sample.epoch;
    s->chunk_key.generation = 0;
    s->words_left = KEY_WORDS + s->word_count;
    for (int i = 0; i < MAX_CHUNKS && store_next_chunk(s); i++)
        if (!s->words_left)
            return bpf_map_lookup_elem(&stacks, &s->chunk_key);
    count(COUNTER_STACKS_FULL);
    return NULL;
}

static __always_inline bool take_ring_quota(__u32 pid, __u32 size)
{
    struct process_quota *quota = quota_of(pid);
    if (quota->reading != ring_readings) {
        quota->reading = ring_readings;
        quota->bytes = 0;
    }
    if (quota->bytes >= settings.ring_quota)
        return false;
    __sync_fetch_and_add(&quota->bytes, size + RING_HEADER_SIZE);
    return true;
}

/* Waking is an interrupt, which costs more than the rest of a sample: only a sleeper gets one. */
static __always_inline bool send_record(struct sample_record *record, __u64 word_count,
                                        bool may_wake)
{
    __u64 size = sizeof(*record) + word_count * sizeof(__u64);
    record->time = bpf_ktime_get_ns();
    bool wakes = may_wake && is_reader_asleep;
    if (wakes)
        is_reader_asleep = false;
    if (!has_sent)
        has_sent = true;
    if (take_ring_quota(record->key.pid, size) &&
        bpf_ringbuf_output(&records, record, size,
                           wakes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) == 0)
        return true;
    lose_record(COUNTER_RING_FULL, record->key.pid);
    return false;
}

static __always_inline bool sample_send(struct scratch *s)
{
    /* dotprof keeps off the CPUs until a GC's pause is over. */
    return send_record(&s->sample, s->word_count & (WORD_LIMIT - 1),
                       !step_is_in_pause(s->sample.key.step));
}

static __always_inline void sample_count(struct scratch *s)
{
    bool is_counted = s->sample.epoch >= quota_of(s->sample.key.pid)->uncounted_until;
    struct chunk *chunk = is_counted ? store_sample(s) : NULL;
    __u64 id = chunk ? chunk->id : 0;
    if (chunk && chunk->was_sent && !bpf_map_lookup_elem(&uncounted, &id)) {
        __sync_fetch_and_add(&chunk->repeats.count, s->sample.weights.count);
        __sync_fetch_and_add(&chunk->repeats.bytes, s->sample.weights.bytes);
        __sync_fetch_and_add(&chunk->repeats.objects, s->sample.weights.objects);
        return;
    }
    s->sample.stack_id = id;
    if (sample_send(s) && chunk)
        chunk->was_sent = true;
}

static __always_inline void sample_end(struct scratch *s)
{
    __sync_fetch_and_add(&s->users, -1);
}
