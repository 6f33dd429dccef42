/* Looks at each frame of a stack, from the leaf up, until it finds one that was resumed. */
#pragma once

#include "bpf/async/walk.h"

enum {
    /* A state machine that has not awaited yet lies in a frame just above its own. */
    STACK_REACH = 32 * 1024,
    REQUEST_MACHINE_SIZE = 128, /* its references come first */
};

/* A real type's class points back to it. */
UNWIND_FUNCTION int async_is_type(struct async_walk *w, __u64 handle)
{
    if (!w || !handle || handle % sizeof(__u64))
        return false;
    __u64 canonical = async_canonical(w, handle);
    return read_word(read_word(canonical + w->process.type_class) + w->process.class_type) ==
           canonical;
}

/* Whether the object around a state machine starts so many words before it. */
UNWIND_FUNCTION int async_starts_object(struct async_walk *w, __u64 words, int is_thorough)
{
    if (!w)
        return false;
    __u64 handle = w->window[(BOX_WINDOW - 1 - words) & (BOX_WINDOW - 1)];
    __u64 distance = words * sizeof(__u64);
    if (is_thorough)
        return async_is_type(w, handle) && read_int(handle + w->process.type_size) > distance;
    if (!handle || !async_recall_type(w, handle))
        return false;
    return w->type.kind == ASYNC_BOX ? w->type.machine == distance : !distance;
}

/* Sets w->found to the box that a state machine is in, or to itself if it is an object; or to 0. */
UNWIND_FUNCTION int async_find_object(struct async_walk *w, __u64 machine)
{
    if (!w)
        return false;
    w->found = 0;
    /* Where the heap starts, the page before may not be there. */
    __u64 start = machine - (BOX_WINDOW - 1) * sizeof(__u64);
    if (!unwind_read(start, w->window, sizeof(w->window))) {
        __u64 missing = -start & (sizeof(w->window) - 1);
        unwind_read(start + missing, (char *)w->window + (missing & (sizeof(w->window) - 1)),
                    sizeof(w->window) - missing);
    }
    for (__u64 i = 0; i < 2 * BOX_WINDOW; i++) {
        if (async_starts_object(w, i % BOX_WINDOW, i >= BOX_WINDOW)) {
            w->found = machine - i % BOX_WINDOW * sizeof(__u64);
            return true;
        }
    }
    return false;
}

/* Whether a state machine that is not on the stack was resumed. If so, sets w->object. */
UNWIND_INLINE bool async_machine_was_resumed(struct async_walk *w, __u64 machine)
{
    if (w->summary.flags & ASYNC_IN_PAUSE)
        return true;
    async_find_object(w, machine);
    __u64 object = w->found;
    if (object == machine && async_find_type(w, read_word(machine)) &&
        (w->type.kind == ASYNC_MACHINE || w->type.kind == ASYNC_ITERATOR)) {
        __u64 next = read_word(machine + w->type.next);
        if (!next)
            return false;
        object = w->type.kind == ASYNC_MACHINE ? next : machine;
    }
    w->object = object;
    return true;
}

/* A task that nothing waits for may be run by the very thread that needs it. */
UNWIND_INLINE bool async_task_is_awaited(struct async_walk *w, __u64 task)
{
    if (w->summary.flags & ASYNC_IN_PAUSE)
        return true;
    async_find_type(w, read_word(task));
    w->object = w->type.kind == ASYNC_LINK ? read_word(task + w->type.next) : 0;
    return w->object;
}

UNWIND_INLINE void async_set_root(struct async_walk *w, const struct unwinder *u,
                                  enum async_root root)
{
    w->summary.root = root;
    w->summary.root_frame = u->depth - 1;
    w->is_seeking = false;
}

UNWIND_INLINE void async_enter_dispatcher(struct async_walk *w)
{
    __u64 task = read_word(w->dispatcher + w->process.dispatcher_task);
    w->continuation = read_word(w->dispatcher + w->process.dispatcher_next);
    async_find_type(w, task ? read_word(task) : 0);
    w->object = w->type.kind == ASYNC_OTHER ? 0 : read_word(task + w->type.next);
}

/* For a frame of w->method. Returns which kind of root it is. */
UNWIND_INLINE enum async_root async_look_at(struct async_walk *w, __u64 this, __u64 frame)
{
    enum async_role role = w->method.role;
    if (role == ROLE_TASK)
        return async_task_is_awaited(w, this) ? ROOT_TASK : ROOT_NONE;
    if (role == ROLE_REQUEST_LOOP) {
        async_find_type(w, read_word(this));
        if (!w->connection && w->type.kind == ASYNC_CONNECTION)
            w->connection = this;
    } else if (this - frame >= STACK_REACH) {
        return async_machine_was_resumed(w, this) ? ROOT_MACHINE : ROOT_NONE;
    } else if (role == ROLE_REQUEST_MACHINE) {
        async_seek_connection(w, this, REQUEST_MACHINE_SIZE);
    }
    return ROOT_NONE;
}

/*
 * For the frame that the unwinder has just left, which had this address and frame pointer. Returns
 * whether it is of async code that its physical caller has really called.
 */
UNWIND_FUNCTION int async_visit(struct async_walk *w, struct unwinder *u, __u64 address, __u64 bp)
{
    if (!w || !u)
        return false;
    if (w->dispatcher && w->dispatcher < u->sp) {
        async_enter_dispatcher(w);
        async_set_root(w, u, ROOT_DISPATCHER);
        return false;
    }
    bool is_leaf = u->depth == 1;
    if (!async_find_method(w, address) || (is_leaf && frame_pointer_is_restored(address)))
        return false;
    if (w->method.is_replacement)
        bp = u->sp - 2 * sizeof(__u64);
    __u64 this = read_word(bp + (__u64)(w->method.slot * (__s64)sizeof(__u64)));
    if (address % CODE_GRANULE < w->method.stored) {
        if (!is_leaf)
            return false;
        this = w->first_argument;
        bp = u->sp;
    }
    enum async_root root = async_look_at(w, this, bp);
    if (root)
        async_set_root(w, u, root);
    return !root;
}
