/*
 * What user space teaches BPF of a process's async code, and what BPF then adds to its samples.
 * docs/internals/async.md has the method. Offsets are in bytes, and 0 is one that is not known.
 */
#pragma once

#include "bpf/abi/types.h"

enum {
    MAX_PATH_STEPS = 5,
    CODE_GRANULE = 1024,
    METHODS_PER_GRANULE = 5,
    MAX_AWAITERS = 96,
    MAX_ROUTE_WORDS = 64, /* four UTF-16 units each */
    TRACE_ID_WORDS = 8,
    SPAN_ID_WORDS = 4,
    ARRAY_LENGTH = 8,
    ARRAY_ITEMS = 16,
};

/* Each step adds an offset and reads a pointer. One without steps leads nowhere. */
struct async_path {
    __u16 count, offsets[MAX_PATH_STEPS];
};

struct async_process {
    __u64 pause_flags[2]; /* of the workstation and the server GC: set while objects may move */
    __u64 endpoint_type;
    __u16 type_size, type_parent, type_class, class_type;
    __u16 type_row, type_module;
    __u16 string_length, string_units;
    __u16 thread_id;                        /* in the runtime's record of a thread */
    struct async_path dispatcher, locals;   /* from there */
    __u16 dispatcher_next, dispatcher_task; /* in the record of a runtime-async dispatcher */
    __u16 continuation_next, continuation_data;
    struct async_path continuation_code;
    __u16 endpoint, http_method; /* in a connection */
    struct async_path route;     /* from an endpoint */
    __u16 trace_id, span_id;     /* in an Activity */
};

/* What a method's `this` is. */
enum async_role {
    ROLE_NONE,
    ROLE_MACHINE,         /* a state machine */
    ROLE_REQUEST_MACHINE, /* that of the server's loop over a connection's requests */
    ROLE_REQUEST_LOOP,    /* the connection, where that loop has no state machine */
    ROLE_TASK,            /* the Task whose delegate it runs */
};

/* The part of a method's code that is in one granule. */
struct async_method {
    __u16 begin, end;
    __u16 stored; /* from here `this` is in its slot; before, in the first argument's register */
    __s16 slot;   /* in words from the frame pointer */
    __u8 role;
    __u8 is_replacement; /* on the stack: the slot is in the frame that it took over */
};

enum async_kind {
    ASYNC_OTHER,
    ASYNC_LINK,         /* `next` is what waits for it */
    ASYNC_BOX,          /* the same, and it has a state machine at `machine` */
    ASYNC_OBJECT_BOX,   /* the same, where `machine` refers to an object */
    ASYNC_MACHINE,      /* such an object; `next` is its box */
    ASYNC_ITERATOR,     /* such an object; `next` is what waits for its next item */
    ASYNC_LIST,         /* `next` is an array of what waits */
    ASYNC_RUNTIME_TASK, /* a link, with a list of suspended methods at `machine` */
    ASYNC_CONNECTION,
    ASYNC_LOCALS,       /* it holds the values of AsyncLocals */
    ASYNC_LOCALS_ARRAY, /* its array `next` does */
    ASYNC_ACTIVITY,
};

struct async_type {
    __u16 kind, next, machine;
    __u16 state;      /* of its state machine */
    __u16 connection; /* in the box of ROLE_REQUEST_MACHINE */
};

enum fact_kind {
    FACT_CODE,   /* by granule */
    FACT_TYPE,   /* by handle, or by DEFINITION_ID */
    FACT_THREAD, /* by the id that it has in its own namespace */
    FACT_KINDS,
};

/* For a generic type whose fields are in the same places, whatever its arguments are. */
#define DEFINITION_ID(module, row) ((module) | (__u64)(row) << 48)

struct fact_key {
    __u32 pid, kind;
    __u64 id;
};

union async_fact {
    struct async_method methods[METHODS_PER_GRANULE];
    struct async_type type;
    __u64 thread;
};

/* The innermost frame that something resumed, so that its physical callers mean nothing. */
enum async_root {
    ROOT_NONE,
    ROOT_MACHINE, /* the first awaiter is its own box */
    ROOT_TASK,
    ROOT_DISPATCHER,
};

enum async_flag {
    ASYNC_IN_PAUSE = 1, /* so no object was read */
    ASYNC_CUT = 2,      /* more awaiters follow */
    ASYNC_THREAD_UNKNOWN = 4,
    ASYNC_HAS_IDS = 8,
    ASYNC_HAS_ENDPOINT = 16,
};

/* Follows a sample's user frames, unless it is all 0. Then come the awaiters, and the ids. */
struct async_summary {
    __u16 root_frame; /* counted from the leaf */
    __u8 root, flags, awaiter_count, http_method;
    __u16 padding;
    __u64 endpoint, route_hash;
};

/* An awaiter's word has an address, and this above it. */
enum awaiter_tag {
    AWAITER_CODE,     /* where a runtime-async method is suspended */
    AWAITER_NEW_TYPE, /* not taught yet: it was taken for its nearest base that is */
    AWAITER_LESSON,   /* not taught yet, and no awaiter */
    AWAITER_RUNNING,  /* the type of a box or of a state machine */
    AWAITER_WAITING,  /* the same, plus the number of the await */
};

enum {
    AWAITER_TAG_SHIFT = 48,
    MAX_ASYNC_WORDS =
        sizeof(struct async_summary) / 8 + MAX_AWAITERS + TRACE_ID_WORDS + SPAN_ID_WORDS,
};

#define AWAITER_ADDRESS(word) ((word) & ((1ULL << AWAITER_TAG_SHIFT) - 1))

/* Set in the address of a user frame that was recognised, and is not the root. */
#define FRAME_PASSED (1ULL << 63)

/* Starts from a route's length. `word` has its next four units, or fewer and zeros. */
ABI_INLINE __u64 route_hash_add(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}
