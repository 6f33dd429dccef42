/* Follows the objects from a resumed method to those that await it. */
#pragma once

#include "bpf/async/walk.h"

enum {
    MAX_HOPS = 3 * MAX_AWAITERS,
    LIST_ITEMS_TRIED = 4,
    STATE_RUNNING = -1,
    MAX_STATE = 0xffff - AWAITER_WAITING,
};

/* `machine` is where the offset of the state counts from. Returns the state. */
UNWIND_INLINE __s32 async_add_machine(struct async_walk *w, __u64 handle, __u64 machine)
{
    __s32 state = w->type.state ? (__s32)read_int(machine + w->type.state) : STATE_RUNNING;
    async_add(w, handle,
              state >= 0 && state <= MAX_STATE ? AWAITER_WAITING + state : AWAITER_RUNNING);
    return state;
}

UNWIND_INLINE void async_enter_box(struct async_walk *w, __u64 handle, __u64 box)
{
    bool is_root = !w->summary.awaiter_count && w->summary.root == ROOT_MACHINE;
    __s32 state = async_add_machine(w, handle, box);
    /* Once the root has awaited or ended, another thread may be at the next request. */
    if (w->type.connection && (is_root ? state == STATE_RUNNING : state >= STATE_RUNNING))
        async_seek_connection(w, box + w->type.connection, sizeof(__u64));
}

UNWIND_FUNCTION int async_enter_machine(struct async_walk *w, __u64 machine)
{
    __u64 handle = read_word(machine);
    if (!w || !handle)
        return false;
    if (!async_find_type(w, handle)) {
        async_add(w, handle, AWAITER_NEW_TYPE);
        return true;
    }
    async_add_machine(w, handle, machine);
    if (w->type.kind == ASYNC_ITERATOR)
        w->object = read_word(machine + w->type.next);
    return true;
}

/* Of several that wait for one task, the first has most likely started it. */
UNWIND_FUNCTION int async_choose_item(struct async_walk *w, __u64 array)
{
    if (!w)
        return false;
    __u32 length = read_int(array + ARRAY_LENGTH);
    w->object = 0;
    for (__u64 i = 0; i < LIST_ITEMS_TRIED && i < length; i++) {
        __u64 item = read_word(array + ARRAY_ITEMS + i * sizeof(__u64));
        if (item && (!async_find_type(w, read_word(item)) || w->type.kind != ASYNC_OTHER)) {
            w->object = item;
            return true;
        }
    }
    return false;
}

UNWIND_INLINE bool async_leave_continuation(struct async_walk *w)
{
    __u64 continuation = w->continuation;
    __u64 code = async_follow(&w->process.continuation_code, continuation);
    w->continuation = read_word(continuation + w->process.continuation_next);
    if (!code) /* the runtime's own */
        return true;
    async_add(w, code, AWAITER_CODE);
    __u64 data = w->process.continuation_data;
    if (!w->connection && async_find_method(w, code) && w->method.role == ROLE_REQUEST_LOOP)
        async_seek_connection(w, continuation + data, async_size_of(w, continuation) - data);
    return true;
}

/* False at the chain's end. */
UNWIND_FUNCTION int async_hop(struct async_walk *w)
{
    if (!w)
        return false;
    if (w->continuation)
        return async_leave_continuation(w);
    __u64 object = w->object, handle = object ? read_word(object) : 0;
    if (!handle)
        return false;
    bool is_known = async_find_type(w, handle);
    enum async_kind kind = w->type.kind;
    if (kind == ASYNC_OTHER || kind == ASYNC_MACHINE || kind > ASYNC_RUNTIME_TASK)
        w->object = 0;
    else
        w->object = read_word(object + w->type.next);
    if (!is_known)
        async_add(w, handle, AWAITER_NEW_TYPE);
    else if (kind == ASYNC_BOX)
        async_enter_box(w, handle, object);
    else if (kind == ASYNC_OBJECT_BOX)
        async_enter_machine(w, read_word(object + w->type.machine));
    else if (kind == ASYNC_ITERATOR)
        async_add_machine(w, handle, object);
    else if (kind == ASYNC_LIST)
        async_choose_item(w, w->object);
    else if (kind == ASYNC_RUNTIME_TASK)
        w->continuation = read_word(object + w->type.machine);
    return true;
}

UNWIND_INLINE void async_follow_chain(struct async_walk *w)
{
    for (int i = 0; i < MAX_HOPS; i++)
        if (!async_hop(w))
            return;
    w->summary.flags |= ASYNC_CUT;
}
