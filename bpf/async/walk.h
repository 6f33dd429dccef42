/*
 * The state of one sample's look at async code, and its look-ups in what user space has taught.
 *
 * Like the unwinder, this folder compiles as BPF and as plain C. Whoever includes it also defines:
 *   const struct async_process *async_process_of(__u32 pid)
 *   const union async_fact *async_fact_of(const struct fact_key *key)
 *   __u32 async_thread_number(void), that of the sample's thread in its own namespace
 *   READS_TRACE_IDS
 */
#pragma once

#include "bpf/abi/async.h"
#include "bpf/unwind/unwinder.h"

enum {
    BOX_WINDOW = 32, /* words before a state machine, in which its box must start */
    MAX_BASES = 4,
    MAX_SCANNED = 64,
    AWAITER_LIMIT = 128, /* a power of two, for a mask */
};

struct async_walk {
    struct async_summary summary;
    __u64 is_seeking; /* the root */
    __u64 thread, dispatcher, connection;
    __u64 object, continuation; /* what the chain goes on with; the second comes first */
    __u64 found;                /* by the last search */
    __u64 has_new_type;
    /* A new walk clears all above. */
    __u64 first_argument; /* of the leaf, if it is still in its prologue */
    __u32 pid;
    struct async_process process;
    struct async_type type; /* the last one that was looked up */
    struct async_method method;
    __u64 window[BOX_WINDOW];
    __u64 awaiters[AWAITER_LIMIT];
    __u64 ids[TRACE_ID_WORDS + SPAN_ID_WORDS];
};

UNWIND_INLINE const union async_fact *async_fact(const struct async_walk *w, enum fact_kind kind,
                                                 __u64 id)
{
    struct fact_key key = {w->pid, kind, id};
    return async_fact_of(&key);
}

/* These give 0 for what cannot be read. */
UNWIND_INLINE __u64 read_word(__u64 address)
{
    __u64 word = 0;
    unwind_read(address, &word, sizeof(word));
    return word;
}

UNWIND_INLINE __u32 read_int(__u64 address)
{
    __u32 value = 0;
    unwind_read(address, &value, sizeof(value));
    return value;
}

UNWIND_INLINE __u64 async_follow(const struct async_path *path, __u64 address)
{
    for (int i = 0; i < MAX_PATH_STEPS && i < path->count && address; i++)
        address = read_word(address + path->offsets[i]);
    return path->count ? address : 0;
}

UNWIND_INLINE void async_add(struct async_walk *w, __u64 address, __u64 tag)
{
    __u64 count = w->summary.awaiter_count;
    w->has_new_type |= tag == AWAITER_NEW_TYPE || tag == AWAITER_LESSON;
    if (count >= MAX_AWAITERS) {
        w->summary.flags |= ASYNC_CUT;
        return;
    }
    w->awaiters[count & (AWAITER_LIMIT - 1)] = AWAITER_ADDRESS(address) | tag << AWAITER_TAG_SHIFT;
    w->summary.awaiter_count = count + 1;
}

/* Sets w->method. */
UNWIND_FUNCTION int async_find_method(struct async_walk *w, __u64 address)
{
    const union async_fact *fact = w ? async_fact(w, FACT_CODE, address / CODE_GRANULE) : NULL;
    __u64 offset = address % CODE_GRANULE;
    for (int i = 0; fact && i < METHODS_PER_GRANULE; i++) {
        if (offset >= fact->methods[i].begin && offset < fact->methods[i].end) {
            w->method = fact->methods[i];
            return true;
        }
    }
    return false;
}

UNWIND_INLINE bool async_recall_type(struct async_walk *w, __u64 handle)
{
    const union async_fact *fact = async_fact(w, FACT_TYPE, handle);
    if (fact)
        w->type = fact->type;
    return fact;
}

/* Types that share their code have one canonical form, to which the others point with a tag. */
UNWIND_INLINE __u64 async_canonical(const struct async_walk *w, __u64 handle)
{
    __u64 class = read_word(handle + w->process.type_class);
    return class & 3 ? class & ~3ULL : handle;
}

/* Sets w->type. If the type is not known it returns false, and the nearest base stands in. */
UNWIND_FUNCTION int async_find_type(struct async_walk *w, __u64 handle)
{
    if (!w)
        return false;
    w->type.kind = ASYNC_OTHER;
    if (!handle)
        return true;
    if (async_recall_type(w, handle) || async_recall_type(w, async_canonical(w, handle)))
        return true;
    if (w->process.type_row &&
        async_recall_type(w, DEFINITION_ID(read_word(handle + w->process.type_module),
                                           (__u16)read_int(handle + w->process.type_row))))
        return true;
    for (int i = 0; i < MAX_BASES; i++) {
        handle = read_word(handle + w->process.type_parent);
        if (!handle || async_recall_type(w, handle))
            break;
    }
    return false;
}

/* Sets w->found if a word refers to an object of this kind. */
UNWIND_FUNCTION int async_holds(struct async_walk *w, __u64 address, __u32 kind)
{
    __u64 object = read_word(address), handle = object ? read_word(object) : 0;
    if (!w || !handle)
        return false;
    bool is_known = async_find_type(w, handle);
    if (w->type.kind != kind)
        return false;
    if (!is_known)
        async_add(w, handle, AWAITER_LESSON);
    w->found = object;
    return true;
}

/* The same for the first of several words. */
UNWIND_FUNCTION int async_scan(struct async_walk *w, __u64 address, __u64 size, __u32 kind)
{
    for (__u64 at = 0; at < MAX_SCANNED * sizeof(__u64) && at < size; at += sizeof(__u64))
        if (async_holds(w, address + at, kind))
            return true;
    return false;
}

/* The nearest request counts. */
UNWIND_INLINE void async_seek_connection(struct async_walk *w, __u64 address, __u64 size)
{
    if (!w->connection && async_scan(w, address, size, ASYNC_CONNECTION))
        w->connection = w->found;
}

UNWIND_INLINE __u64 async_size_of(const struct async_walk *w, __u64 object)
{
    /* A type's size counts the word before an object too. */
    return read_int(read_word(object) + w->process.type_size) - sizeof(__u64);
}
