/* Adds to a sample what awaits its code, and for which request it runs. */
#pragma once

#include "bpf/async/chain.h"
#include "bpf/async/request.h"
#include "bpf/async/root.h"

UNWIND_INLINE bool async_is_in_pause(const struct async_process *process)
{
    return read_int(process->pause_flags[0]) || read_int(process->pause_flags[1]);
}

UNWIND_INLINE bool gc_is_in_pause(__u32 pid)
{
    const struct async_process *process = async_process_of(pid);
    return process && async_is_in_pause(process);
}

/* A thread's record may have been freed since it was taught. */
UNWIND_INLINE void async_find_thread(struct async_walk *w)
{
    __u32 id = async_thread_number();
    const union async_fact *fact = async_fact(w, FACT_THREAD, id);
    if (fact && read_int(fact->thread + w->process.thread_id) == id)
        w->thread = fact->thread;
    else
        w->summary.flags |= ASYNC_THREAD_UNKNOWN;
}

/* Before the first frame. Returns whether anything is known of the process. */
UNWIND_FUNCTION int async_begin(struct async_walk *w, __u32 pid)
{
    const struct async_process *process = async_process_of(pid);
    if (!w)
        return false;
    __builtin_memset(w, 0, __builtin_offsetof(struct async_walk, first_argument));
    if (!process)
        return false;
    w->pid = pid;
    w->process = *process;
    w->is_seeking = true;
    if (async_is_in_pause(&w->process)) {
        w->summary.flags = ASYNC_IN_PAUSE;
    } else if (w->process.dispatcher.count || w->process.locals.count) {
        async_find_thread(w);
        w->dispatcher = async_follow(&w->process.dispatcher, w->thread);
    }
    return true;
}

/* After the last frame. A GC that has begun since the first may have moved what was read. */
UNWIND_INLINE bool async_end(struct async_walk *w)
{
    struct async_summary *summary = &w->summary;
    if (!(summary->flags & ASYNC_IN_PAUSE)) {
        async_follow_chain(w);
        async_read_endpoint(w);
        if (READS_TRACE_IDS)
            async_read_ids(w);
    }
    bool has_read = summary->awaiter_count || summary->flags & (ASYNC_HAS_ENDPOINT | ASYNC_HAS_IDS);
    if (has_read && (summary->flags & ASYNC_IN_PAUSE || async_is_in_pause(&w->process))) {
        summary->flags = ASYNC_IN_PAUSE;
        summary->awaiter_count = summary->http_method = 0;
        summary->endpoint = summary->route_hash = 0;
    }
    return summary->root || summary->flags || summary->awaiter_count;
}
