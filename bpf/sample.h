/* Builds a sample in scratch memory, then counts it or sends it. */
#pragma once

#include "bpf/maps.h"
#include "bpf/scope.h"

static __always_inline bool unwind_read(__u64 address, void *to, __u32 size)
{
    return bpf_probe_read_user(to, size, (const void *)address) == 0;
}

static __always_inline const union unwind_page *unwind_page(__u32 index)
{
    __u32 number = index / PAGES_PER_BLOCK, page = index % PAGES_PER_BLOCK;
    void *block = bpf_map_lookup_elem(&unwind_blocks, &number);
    return block ? bpf_map_lookup_elem(block, &page) : NULL;
}

static __always_inline __u64 *unwind_memo(__u32 hash)
{
    hash %= UNWIND_MEMOS;
    return bpf_map_lookup_elem(&unwind_memos, &hash);
}

static __always_inline const struct unwind_process *unwind_process_of(__u32 pid)
{
    return bpf_map_lookup_elem(&unwind_processes, &pid);
}

static __always_inline const struct async_process *async_process_of(__u32 pid)
{
    return bpf_map_lookup_elem(&async_processes, &pid);
}

static __always_inline const union async_fact *async_fact_of(const struct fact_key *key)
{
    return bpf_map_lookup_elem(&async_facts, key);
}

static __always_inline __u32 async_thread_number(void)
{
    return own_number(BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), thread_pid));
}

static __always_inline void copy_words(__u64 *to, const void *from, __u64 count)
{
    bpf_probe_read_kernel(to, count * sizeof(__u64), from);
}

static __always_inline bool code_is_known(const struct sample_key *key, __u64 address)
{
    __u64 tag = known_tag(key, address), granules = 0;
    const struct known_block *blocks = known_code[tag % KNOWN_BUCKETS];
    for (int i = 0; i < KNOWN_WAYS; i++)
        granules |= blocks[i].tag == tag ? blocks[i].granules : 0;
    return granules >> known_granule(address) & 1;
}

#define UNWIND_FUNCTION __noinline
#define READS_ASYNC settings.reads_async
#define READS_TRACE_IDS settings.reads_trace_ids
#include "bpf/user_stack.h"

enum {
    SCRATCH_TRIES = 12,
    RING_HEADER_SIZE = 8,
    MAX_CHUNKS = WORD_LIMIT / CHUNK_WORDS + 1,
};

/* The spare ones, and then one for each CPU. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct scratch));
} scratches SEC(".maps");

/* A timer's program can interrupt another, and a uprobe's can be preempted: then a spare serves. */
static __always_inline struct scratch *claim_scratch(__u32 pid)
{
    __u32 cpu = bpf_get_smp_processor_id(), spares = settings.spare_scratches;
    for (__u32 i = 0; i < SCRATCH_TRIES; i++) {
        __u32 slot = i ? (cpu + i) % spares : spares + cpu, key = slot;
        struct scratch *s = bpf_map_lookup_elem(&scratches, &key);
        if (!s)
            break;
        __sync_fetch_and_add(&s->users, 1);
        if (*(volatile __u64 *)&s->users == 1) {
            if (!s->last_id) /* each slot numbers chunks in a range of its own */
                s->last_id = ((__u64)slot + 1) << 44;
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
    return recording ? pid_in_scope(bpf_get_current_task()) : 0;
}

/* For a zeroed sample. */
static __always_inline void sample_describe(struct sample_record *sample, struct task_struct *task,
                                            enum event_kind event, __u32 pid)
{
    sample->epoch = epoch;
    sample->thread_id = task->pid;
    sample->weights.count = 1;
    sample->key.pid = pid;
    sample->key.event = event;
    sample->key.start_time = task->group_leader->start_time;
    sample->key.start_stack = task->mm->start_stack; /* 0 without an mm */
    bpf_core_read_str(sample->key.thread, sizeof(sample->key.thread), &task->comm);
}

/* NULL for a pid of 0. Otherwise sample_end must follow. */
static __always_inline struct scratch *sample_begin(enum event_kind event, __u32 pid)
{
    struct scratch *s = pid ? claim_scratch(pid) : NULL;
    if (!s)
        return NULL;
    s->word_count = 0;
    s->is_urgent = has_urgent; /* then its code needs no check */
    __builtin_memset(&s->sample, 0, sizeof(s->sample));
    sample_describe(&s->sample, bpf_get_current_task_btf(), event, pid);
    return s;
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
        bpf_probe_read_kernel(&r, sizeof(r), (void *)bpf_task_pt_regs(task)) || !r.REGISTER_PC)
        return USER_MODE_NONE;
    r.REGISTER_PC = pc_before_copy(task, r.REGISTER_PC);
    sample_start_unwinder(s, &r);
    return registers_are_64_bit(&r) ? USER_MODE_64_BIT : USER_MODE_32_BIT;
}

static __always_inline void sample_add_user_stack(struct scratch *s)
{
    int mode = load_user_registers(s);
    if (mode != USER_MODE_NONE &&
        sample_walk_user_stack(s, mode == USER_MODE_64_BIT) == UNWIND_UNREADABLE)
        count(COUNTER_STACK_READ);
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

static __always_inline __u64 bytes_in_ring(void)
{
    return bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA);
}

/* Waking is an interrupt, and costs the reader more than many records do. */
static __always_inline bool send_record(struct sample_record *record, __u64 word_count,
                                        bool is_urgent, bool may_wake)
{
    __u64 size = sizeof(*record) + word_count * sizeof(__u64);
    record->time = bpf_ktime_get_ns();
    if (!has_sent)
        has_sent = true;
    if (!has_urgent && (is_urgent || bytes_in_ring() >= settings.urgent_size))
        has_urgent = true;
    bool has_quota = take_ring_quota(record->key.pid, size); /* also a barrier, on x86-64 */
    bool wakes = has_quota && may_wake && reader_sleep > (has_urgent ? SLEEP_NONE : SLEEP_LIGHT);
    if (wakes)
        reader_sleep = SLEEP_NONE;
    if (has_quota && bpf_ringbuf_output(&records, record, size,
                                        wakes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) == 0)
        return true;
    lose_record(COUNTER_RING_FULL, record->key.pid);
    return false;
}

/* What a handle or an address stands for has to be read while it is there. */
__noinline int sample_send(struct scratch *s)
{
    if (!s)
        return false;
    const struct sample_key *key = &s->sample.key;
    bool is_urgent = s->is_urgent || key->type_handle || key->step >= STEP_FOLLOWED;
    /* dotprof keeps off the CPUs until a GC's pause is over. */
    return send_record(&s->sample, s->word_count & (WORD_LIMIT - 1), is_urgent,
                       !step_is_in_pause(key->step));
}

/* False if the map is full. */
__noinline int count_repeat(struct scratch *s, __u64 stack_id)
{
    if (!s)
        return false;
    __u64 end = bpf_ktime_get_ns() - recording_since, duration = s->sample.duration;
    struct repeat_key key = {stack_id, end / settings.time_step, 0, s->sample.epoch};
    key.steps_before = key.step - (end > duration ? end - duration : 0) / settings.time_step;
    struct weights *sums = bpf_map_lookup_elem(&repeats, &key);
    if (!sums) {
        if (bpf_map_update_elem(&repeats, &key, &(struct weights){0}, BPF_NOEXIST) == 0)
            __sync_fetch_and_add(&repeats_stored, 1);
        sums = bpf_map_lookup_elem(&repeats, &key);
    }
    if (!sums) {
        count(COUNTER_STACKS_FULL);
        return false;
    }
    __sync_fetch_and_add(&sums->count, s->sample.weights.count);
    for (int i = 0; i < WAIT_PARTS; i++) /* or the bytes and the objects */
        if (s->sample.weights.times[i])
            __sync_fetch_and_add(&sums->times[i], s->sample.weights.times[i]);
    return true;
}

static __always_inline void sample_count(struct scratch *s)
{
    /* The timer's rate has a bound, and user space finds a repeat sooner. */
    bool has_room = s->sample.key.event == EVENT_CPU && bytes_in_ring() < settings.backlog_size;
    bool is_counted = !settings.sends_every_sample && !has_room &&
                      s->sample.epoch >= quota_of(s->sample.key.pid)->uncounted_until;
    struct chunk *chunk = is_counted ? store_sample(s) : NULL;
    __u64 id = chunk ? chunk->id : 0;
    if (chunk && chunk->was_sent && !bpf_map_lookup_elem(&uncounted, &id) && count_repeat(s, id))
        return;
    s->sample.stack_id = id;
    if (sample_send(s) && chunk)
        chunk->was_sent = true;
}

static __always_inline void sample_end(struct scratch *s)
{
    __sync_fetch_and_add(&s->users, -1);
}
