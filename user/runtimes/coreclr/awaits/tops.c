/* Tells the tops of chains from the methods below them, by what waits for each. */
#include "runtimes/coreclr/awaits/reading.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_TOPS = 64 * 1024,
    MAX_LINKS = 16, /* between two methods */
    MAX_CLIMB = 16, /* methods */
    LIST_ITEMS_TRIED = 4,
    USUAL_READS = 2,
    MOST_BLANK_READINGS = 64, /* after which it was only a word that looked like an object */
};

static bool is_method(const struct object *object)
{
    enum async_kind kind = object->type->facts.type.kind;
    return kind == ASYNC_BOX || kind == ASYNC_OBJECT_BOX || kind == ASYNC_RUNTIME_TASK;
}

static uint64_t first_item(struct await_reading *reading, uint64_t array)
{
    uint64_t length = clr_uint(&reading->clr, array + ARRAY_LENGTH, 4);
    for (uint64_t i = 0; i < length && i < LIST_ITEMS_TRIED; i++) {
        struct object item;
        object_read(reading, clr_pointer(&reading->clr, array + ARRAY_ITEMS + i * WORD), &item);
        if (item.type->facts.type.kind != ASYNC_OTHER)
            return item.address;
    }
    return 0;
}

/* What waits for an object; or 0. An iterator's box is awaited through its state machine. */
static uint64_t next_of(struct await_reading *reading, const struct object *object)
{
    struct async_type type = object->type->facts.type;
    struct object machine;
    if (type.kind == ASYNC_OBJECT_BOX &&
        object_read(reading, object_pointer(reading, object, type.machine), &machine) &&
        machine.type->facts.type.kind == ASYNC_ITERATOR)
        return machine.address;
    uint64_t next = object_pointer(reading, object, type.next);
    if (type.kind == ASYNC_LIST)
        return first_item(reading, next);
    return type.kind == ASYNC_LINK || is_method(object) ? next : 0;
}

uint64_t tops_find_caller(struct await_reading *reading, const struct object *method,
                          struct object *caller)
{
    uint64_t task = method->address, next = next_of(reading, method);
    for (int links = 0; next && links < MAX_LINKS && object_read(reading, next, caller); links++) {
        if (is_method(caller) || caller->type->facts.type.kind == ASYNC_ITERATOR)
            return task;
        task = caller->type->task_flags ? caller->address : task;
        next = next_of(reading, caller);
    }
    return 0;
}

static bool add_top(struct await_reading *reading, const struct object *method, uint64_t joint,
                    double weight)
{
    struct census *census = reading->census;
    if (census->tops.count == MAX_TOPS) {
        reading->request->query->is_thin = true;
        return false;
    }
    reading->is_out_of_memory |=
        !VECTOR_PUSH(&census->tops,
                     (struct chain_top){method->address, method->handle, joint, weight,
                                        .reads = USUAL_READS, .is_new = true}) ||
        !id_map_put(&reading->tops, method->address, census->tops.count);
    return true;
}

static bool is_in_window(const struct heap_window *window, uint64_t address)
{
    return address - window->address < window->bytes.size;
}

/*
 * A new method leads to a top that may lie where the scan seldom looks. That one counts from the
 * next reading on: in this one, the weights of the parts that were chosen already stand for it.
 */
static void climb(struct await_reading *reading, struct object method)
{
    for (int count = 0; count < MAX_CLIMB; count++) {
        struct object caller;
        if (is_in_window(reading->window, method.address) ||
            object_task_state(reading, &method) != TASK_PROMISED ||
            id_map_get(&reading->tops, method.address))
            return;
        uint64_t joint = tops_find_caller(reading, &method, &caller);
        if (joint != method.address) {
            add_top(reading, &method, joint, 0);
            return;
        }
        method = caller;
    }
}

/* The heap's last update is the moment that a reading stands for, so newer tops are left out. */
static bool add_sure_top(struct await_reading *reading, const struct object *method, uint64_t joint)
{
    uint64_t known = id_map_get(&reading->tops, method->address);
    if (!known)
        return heap_scan_holds(&reading->census->scan, method->address) &&
               add_top(reading, method, joint, 1);
    struct chain_top *top = &reading->census->tops.items[known - 1];
    if (!top->is_gone)
        top->weight = 1;
    return top->is_new;
}

bool tops_add_above(struct await_reading *reading, uint64_t resumed)
{
    struct object method, caller;
    bool has_news = false;
    if (!object_read(reading, resumed, &method))
        return false;
    for (int count = 0; count < MAX_AWAITERS && reading_may_go_on(reading); count++) {
        enum task_state state = object_task_state(reading, &method);
        if (state != TASK_PROMISED && state != TASK_NONE)
            break;
        uint64_t joint = tops_find_caller(reading, &method, &caller);
        if (joint != method.address && state == TASK_PROMISED && is_method(&method))
            has_news |= add_sure_top(reading, &method, joint);
        if (!joint)
            break;
        method = caller;
    }
    return has_news;
}

bool tops_visit(void *context, uint64_t address, const struct heap_window *window)
{
    struct await_reading *reading = context;
    uint64_t known = id_map_get(&reading->tops, address);
    struct chain_top *top = known ? &reading->census->tops.items[known - 1] : NULL;
    struct object method, caller;
    bool is_news = false;
    reading->window = window;
    object_read(reading, address, &method);
    enum task_state state = object_task_state(reading, &method);
    if (is_method(&method) && (state == TASK_PROMISED || state == TASK_BLANK)) {
        uint64_t joint = top ? 0 : tops_find_caller(reading, &method, &caller);
        if (top) {
            if (top->is_gone || top->weight <= 0 || top->type != method.handle)
                top->weight = window->weight;
            top->type = method.handle;
            top->is_gone = false;
        } else if (joint != address) {
            is_news = add_top(reading, &method, joint, window->weight) && state == TASK_PROMISED;
        }
        if (joint)
            climb(reading, caller);
    }
    reading->window = NULL;
    return is_news;
}

bool tops_refresh(struct await_reading *reading, struct chain_top *top, struct object *object)
{
    struct object caller;
    enum task_state state =
        object_read(reading, top->address, object) && object->handle == top->type
            ? object_task_state(reading, object)
            : TASK_NONE;
    if (state == TASK_BLANK && ++top->blank_readings < MOST_BLANK_READINGS)
        return false;
    bool is_pending = state == TASK_PROMISED;
    uint64_t joint = is_pending ? tops_find_caller(reading, object, &caller) : 0;
    if (!reading_may_go_on(reading))
        return false;
    top->joint = joint;
    top->is_gone = !is_pending || joint == top->address;
    return !top->is_gone;
}
