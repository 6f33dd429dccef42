/* Reads the endpoint of a connection's request, and the ids of a thread's Activity. */
#pragma once

#include "bpf/async/walk.h"

/* `left` counts the units from the address on. */
UNWIND_FUNCTION int async_hash_route_word(struct async_walk *w, __u64 address, __u64 left)
{
    __u64 word = read_word(address); /* a string is padded to whole words */
    if (!w)
        return false;
    if (left < 4)
        word &= (1ULL << left * 16) - 1;
    w->summary.route_hash = route_hash_add(w->summary.route_hash, word);
    return left > 4;
}

/* User space reads the route's text. Objects move, so the hash tells it that it has the right one.
 */
UNWIND_FUNCTION int async_read_endpoint(struct async_walk *w)
{
    if (!w || !w->connection)
        return false;
    __u64 endpoint = read_word(w->connection + w->process.endpoint);
    if (!endpoint || read_word(endpoint) != w->process.endpoint_type)
        return false;
    __u64 route = async_follow(&w->process.route, endpoint);
    if (!route)
        return false;
    __u64 length = read_int(route + w->process.string_length);
    __u64 units = route + w->process.string_units;
    w->summary.flags |= ASYNC_HAS_ENDPOINT;
    w->summary.endpoint = endpoint;
    w->summary.http_method = read_int(w->connection + w->process.http_method);
    w->summary.route_hash = length;
    for (__u64 i = 0; i < MAX_ROUTE_WORDS; i++)
        if (!async_hash_route_word(w, units + i * sizeof(__u64), length - i * 4))
            break;
    return true;
}

UNWIND_INLINE bool async_read_id(const struct async_walk *w, __u64 field, __u64 *to, __u32 words)
{
    __u64 text = read_word(field);
    return read_int(text + w->process.string_length) == words * 4 &&
           unwind_read(text + w->process.string_units, to, words * sizeof(__u64));
}

UNWIND_FUNCTION int async_read_ids(struct async_walk *w)
{
    __u64 locals = w ? async_follow(&w->process.locals, w->thread) : 0;
    if (!locals)
        return false;
    __u64 start = locals + sizeof(__u64), size = async_size_of(w, locals) - sizeof(__u64);
    async_find_type(w, read_word(locals));
    if (w->type.kind == ASYNC_LOCALS_ARRAY) {
        __u64 array = read_word(locals + w->type.next);
        start = array + ARRAY_ITEMS; /* an array's type starts with the size of an item */
        size = (__u64)read_int(array + ARRAY_LENGTH) * (__u16)read_int(read_word(array));
    } else if (w->type.kind != ASYNC_LOCALS) {
        return false;
    }
    if (async_scan(w, start, size, ASYNC_ACTIVITY) &&
        async_read_id(w, w->found + w->process.trace_id, w->ids, TRACE_ID_WORDS) &&
        async_read_id(w, w->found + w->process.span_id, w->ids + TRACE_ID_WORDS, SPAN_ID_WORDS))
        w->summary.flags |= ASYNC_HAS_IDS;
    return true;
}
