#include "runtimes/coreclr/awaits/reading.h"

enum {
    WORD = sizeof(uint64_t),
    SMALLEST_PAGE = 4096,
    /* A task's flags, which debuggers rely on. */
    IS_PROMISE = 0x400,
    IS_STARTED = 0x10000,
    IS_INVOKED = 0x20000,
    IS_COMPLETED = 0x1600000,
    AWAITS_ACTIVATION = 0x2000000,
};

bool reading_may_go_on(const struct await_reading *reading)
{
    const struct census_request *request = reading->request;
    return !reading->is_out_of_memory && reading->reads < request->most_reads &&
           *request->setbacks == reading->setbacks && time_limit_holds(&request->query->limit);
}

void reading_enter_chain(struct await_reading *reading)
{
    page_cache_clear(&reading->chain_pages);
    reading->chain_pages.misses = 0;
    reading->is_in_chain = true;
}

uint64_t reading_leave_chain(struct await_reading *reading)
{
    reading->is_in_chain = false;
    return reading->chain_pages.misses;
}

static void copy_start(struct await_reading *reading, struct object *object)
{
    const struct heap_window *window = reading->window;
    struct span bytes =
        window ? span_slice(window->bytes, object->address - window->address, sizeof(object->bytes))
               : span_from("");
    size_t in_page = SMALLEST_PAGE - object->address % SMALLEST_PAGE;
    object->size = bytes.size || in_page > sizeof(object->bytes) ? sizeof(object->bytes) : in_page;
    if (bytes.size)
        memcpy(object->bytes, bytes.data, bytes.size);
    else if (!object->address || object->address % WORD ||
             !remote_read(&reading->clr.memory, object->address, object->bytes, object->size))
        object->size = 0;
}

bool object_read(struct await_reading *reading, uint64_t address, struct object *object)
{
    object->address = address;
    copy_start(reading, object);
    object->handle =
        span_uint((struct span){object->bytes, object->size}, 0, WORD) & ~(uint64_t)MARK_BIT;
    bool is_known = id_map_get(&reading->census->types.known, object->handle);
    object->type = await_types_get(&reading->census->types, &reading->clr,
                                   is_known || reading_may_go_on(reading) ? object->handle : 0);
    reading->census->lacks_field |= object->type->facts.lacks_field;
    return object->type->is_type;
}

uint64_t object_field(struct await_reading *reading, const struct object *object, uint32_t offset,
                      size_t size)
{
    if (!offset || !object->size)
        return 0;
    return offset + size <= object->size
               ? span_uint((struct span){object->bytes, object->size}, offset, size)
               : clr_uint(&reading->clr, object->address + offset, size);
}

enum task_state object_task_state(struct await_reading *reading, const struct object *object)
{
    uint64_t flags = object_field(reading, object, object->type->task_flags, 4);
    if (!object->type->task_flags)
        return TASK_NONE;
    if (!flags)
        return TASK_BLANK;
    if (flags & IS_COMPLETED)
        return TASK_COMPLETED;
    if ((flags & (IS_PROMISE | AWAITS_ACTIVATION | IS_STARTED)) == (IS_PROMISE | AWAITS_ACTIVATION))
        return TASK_PROMISED;
    return (flags & (IS_STARTED | IS_INVOKED | IS_PROMISE)) == IS_STARTED ? TASK_QUEUED
                                                                          : TASK_OTHER;
}
