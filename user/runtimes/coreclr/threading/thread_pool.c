#include "runtimes/coreclr/threading/thread_pool.h"

#include "bpf/abi/async.h"
#include "formats/assembly/members.h"
#include "runtimes/coreclr/clr_fields.h"
#include "runtimes/coreclr/clr_threads.h"

#define THREADING "System.Threading."

enum {
    COUNT_MASK = 0x7fff,
    MAX_SEGMENTS = 4096,
    MAX_QUEUES = 32 * 1024,
};

enum field {
    COUNTS,
    MINIMUM,
    ITEMS,
    URGENT_ITEMS,
    ASSIGNED_QUEUES,
    FIRST_SEGMENT,
    NEXT_SEGMENT,
    HEAD,
    TAIL,
    MASK,
    IS_FROZEN,
    LOCAL_HEAD,
    LOCAL_TAIL,
    FIELD_COUNT,
};

_Static_assert((int)FIELD_COUNT <= (int)MAX_POOL_FIELDS, "each has a place");

static const struct {
    const char *path;
    uint8_t size;
    bool is_optional; /* it came with .NET 7 */
} fields[FIELD_COUNT] = {
    [COUNTS] = {"_separated.counts._data", 8},
    [MINIMUM] = {"_minThreads", 2},
    [ITEMS] = {"workItems", 8},
    [URGENT_ITEMS] = {"highPriorityWorkItems", 8, true},
    [ASSIGNED_QUEUES] = {"_assignableWorkItemQueues", 8, true},
    [FIRST_SEGMENT] = {"_head", 8},
    [NEXT_SEGMENT] = {"_nextSegment", 8},
    [HEAD] = {"_headAndTail.Head", 4},
    [TAIL] = {"_headAndTail.Tail", 4},
    [MASK] = {"_slotsMask", 4},
    [IS_FROZEN] = {"_frozenForEnqueues", 1},
    [LOCAL_HEAD] = {"m_headIndex", 4},
    [LOCAL_TAIL] = {"m_tailIndex", 4},
};

struct reading {
    struct clr_pool *pool;
    const struct clr *clr;
    enum pool_reading result;
};

static uint64_t spoil(struct reading *reading, enum pool_reading result)
{
    reading->result = reading->result == POOL_READ ? result : reading->result;
    return 0;
}

/* Each field is always in objects of one type, so another type shows that the GC has been there. */
static uint64_t read_field(struct reading *reading, uint64_t object, enum field field)
{
    const struct clr *clr = reading->clr;
    __typeof__(reading->pool->fields[0]) *known = &reading->pool->fields[field];
    uint64_t type = reading->result == POOL_READ ? clr_type_of(clr, object) : 0;
    if (type && !known->type) {
        uint32_t token, offset = clr_field_offset(clr, type, fields[field].path);
        if (!offset && !clr_type_metadata(clr, type, &token))
            return spoil(reading, POOL_MOVED);
        if (!offset && !fields[field].is_optional)
            return spoil(reading, POOL_UNRECOGNISED);
        known->type = type;
        known->offset = offset;
    }
    if (!type || type != known->type)
        return spoil(reading, POOL_MOVED);
    return known->offset ? clr_uint(clr, object + known->offset, fields[field].size) : 0;
}

/* A full segment is frozen by moving its tail on by twice its size. */
static int64_t count_in_segment(struct reading *reading, uint64_t segment)
{
    uint32_t head = (uint32_t)read_field(reading, segment, HEAD);
    uint32_t count = (uint32_t)read_field(reading, segment, TAIL) - head;
    uint64_t size = read_field(reading, segment, MASK) + 1;
    if (count >= 2 * size && read_field(reading, segment, IS_FROZEN))
        count -= (uint32_t)(2 * size);
    return count <= size ? count : (int64_t)spoil(reading, POOL_MOVED);
}

static int64_t count_in_queue(struct reading *reading, uint64_t queue)
{
    int64_t count = 0;
    uint64_t segment = queue ? read_field(reading, queue, FIRST_SEGMENT) : 0;
    for (int i = 0; segment; i++) {
        count += count_in_segment(reading, segment);
        segment = i < MAX_SEGMENTS ? read_field(reading, segment, NEXT_SEGMENT)
                                   : spoil(reading, POOL_MOVED);
    }
    return count;
}

static int64_t count_in_local_queue(struct reading *reading, uint64_t queue)
{
    int32_t tail = (int32_t)read_field(reading, queue, LOCAL_TAIL);
    int64_t count = (int64_t)tail - (int32_t)read_field(reading, queue, LOCAL_HEAD);
    return count > 0 ? count : 0;
}

static int64_t count_in_each(struct reading *reading, uint64_t array,
                             int64_t (*count_in)(struct reading *, uint64_t))
{
    uint64_t length = array ? clr_uint(reading->clr, array + ARRAY_LENGTH, 4) : 0;
    int64_t count = 0;
    if (length > MAX_QUEUES)
        spoil(reading, POOL_MOVED);
    for (uint64_t i = 0; i < length && reading->result == POOL_READ; i++)
        count += count_in(reading,
                          clr_pointer(reading->clr, array + ARRAY_ITEMS + i * sizeof(uint64_t)));
    return count;
}

static int64_t count_queued(struct reading *reading)
{
    const struct clr_pool *pool = reading->pool;
    const struct clr *direct = reading->clr;
    struct clr cached = *direct;
    struct page_cache cache;
    cached.memory = page_cache_open_fine(&cache, direct->memory);
    reading->clr = &cached;
    uint64_t queues = clr_pointer(&cached, pool->work_queue);
    uint64_t locals = clr_pointer(&cached, pool->local_queues);
    int64_t count = count_in_queue(reading, read_field(reading, queues, ITEMS));
    count += count_in_queue(reading, read_field(reading, queues, URGENT_ITEMS));
    count += count_in_each(reading, read_field(reading, queues, ASSIGNED_QUEUES), count_in_queue);
    count += count_in_each(reading, locals, count_in_local_queue);
    reading->clr = direct;
    page_cache_free(&cache);
    if (queues != clr_pointer(direct, pool->work_queue))
        spoil(reading, POOL_MOVED);
    return count;
}

/* Each thread of a pool has a Thread object. */
static uint64_t find_core_module(const struct clr *clr)
{
    struct id_map threads = {0};
    uint64_t module = 0;
    size_t position = 0;
    clr_add_threads(clr, &threads);
    for (uint64_t thread; !module && (thread = id_map_next(&threads, &position));) {
        uint64_t handle = clr_pointer(clr, thread + clr->layout.thread.object_handle);
        uint64_t type = clr_type_of(clr, clr_pointer(clr, handle));
        module = clr_type_is(clr, type, THREADING "Thread") ? clr_core_module(clr, type) : 0;
    }
    id_map_free(&threads);
    return module;
}

static uint64_t find_static(struct reading *reading, const char *type_name, const char *name,
                            const char *newer_name)
{
    const struct clr *clr = reading->clr;
    uint64_t type = clr_find_type(clr, reading->pool->core_module, type_name);
    if (newer_name && !clr_find_field(clr, type, name).owner)
        name = newer_name;
    if (type && !clr_find_field(clr, type, name).owner)
        return spoil(reading, POOL_UNRECOGNISED);
    return clr_static_address(clr, type, name);
}

static void find_statics(struct reading *reading)
{
    struct clr_pool *pool = reading->pool;
    const struct clr *clr = reading->clr;
    if (!pool->core_module)
        pool->core_module = find_core_module(clr);
    const struct metadata *metadata = pool->core_module && !pool->type_token
                                          ? clr->find_metadata(clr->context, pool->core_module, 0)
                                          : NULL;
    if (metadata)
        pool->type_token = members_find_type(metadata, span_from(THREADING "PortableThreadPool"));
    uint64_t type =
        pool->type_token ? clr_type_by_token(clr, pool->core_module, pool->type_token) : 0;
    if (type && !pool->instance)
        pool->instance =
            find_static(reading, THREADING "PortableThreadPool", "ThreadPoolInstance", NULL);
}

enum pool_reading clr_pool_read(struct clr_pool *pool, const struct clr *clr,
                                struct pool_state *state)
{
    struct reading reading = {pool, clr, POOL_READ};
    if (!pool->instance)
        find_statics(&reading);
    uint64_t instance = pool->instance ? clr_pointer(clr, pool->instance) : 0;
    if (!instance)
        spoil(&reading, POOL_UNUSED);
    uint64_t counts = read_field(&reading, instance, COUNTS);
    *state = (struct pool_state){.working = (int64_t)(counts & COUNT_MASK),
                                 .threads = (int64_t)(counts >> 16 & COUNT_MASK),
                                 .goal = (int64_t)(counts >> 32 & COUNT_MASK),
                                 .minimum = (int64_t)read_field(&reading, instance, MINIMUM)};
    if (state->working) { /* or else no work waits for longer than it takes to wake one */
        if (!pool->work_queue)
            pool->work_queue = find_static(&reading, THREADING "ThreadPool", "s_workQueue", NULL);
        if (!pool->local_queues)
            pool->local_queues =
                find_static(&reading, THREADING "ThreadPoolWorkQueue+WorkStealingQueueList",
                            "_queues", "s_queues");
        state->queued = count_queued(&reading);
    }
    if (instance && instance != clr_pointer(clr, pool->instance))
        spoil(&reading, POOL_MOVED);
    return reading.result;
}
