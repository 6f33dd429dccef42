#include "kernel/task_events.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/message.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* The kernel charges these pages to no cgroup, and a node can have a hundred sidecars. */
enum {
    SMALLEST_RING = 32 << 10,
    LARGEST_RING = 512 << 10,
    RING_GROWTH = 4,
    BUDGET_FOR_A_PART = 1 << 20,
    BUDGET_FOR_THE_HOST = 32 << 20,
};

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static bool map_ring(struct task_ring *ring, int fd, size_t size)
{
    void *page = mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    *ring = (struct task_ring){page == MAP_FAILED ? NULL : page, size};
    return ring->page;
}

static void unmap_ring(struct task_ring *ring)
{
    if (ring->page)
        munmap(ring->page, page_size() + ring->size);
}

static bool open_rings(struct task_events *task_events)
{
    struct perf_event_attr reports = {
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = true,
        .mmap = true,
        .mmap2 = true,
        .comm = true,
        .comm_exec = true,
        .task = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC, /* BPF's clock */
        .watermark = true,
        .wakeup_watermark = 1,
    };
    if (!perf_events_open(&task_events->events, reports))
        return false;
    if (!VECTOR_RESERVE(&task_events->rings, task_events->events.fds.count))
        return fail("out of memory");
    size_t size = LARGEST_RING;
    while (size > SMALLEST_RING && size > page_size() &&
           size * task_events->events.fds.count > task_events->budget)
        size /= 2;
    VECTOR_FOR_EACH (fd, &task_events->events.fds)
        if (!map_ring(&task_events->rings.items[task_events->rings.count++], *fd, size))
            return fail("cannot map a perf buffer: %s; run with CAP_IPC_LOCK, or raise `ulimit -l`",
                        strerror(errno));
    return true;
}

bool task_events_open(struct task_events *task_events, struct intern *paths, bool sees_whole_host)
{
    task_events->paths = paths;
    task_events->budget = sees_whole_host ? BUDGET_FOR_THE_HOST : BUDGET_FOR_A_PART;
    return open_rings(task_events);
}

static void close_rings(struct task_events *task_events)
{
    VECTOR_FOR_EACH (ring, &task_events->rings)
        unmap_ring(ring);
    VECTOR_FREE(&task_events->rings);
    perf_events_close(&task_events->events);
}

bool task_events_reopen(struct task_events *task_events)
{
    task_events_read(task_events);
    close_rings(task_events);
    return open_rings(task_events);
}

void task_events_close(struct task_events *task_events)
{
    close_rings(task_events);
    VECTOR_FREE(&task_events->pending);
}

static void read_mapping(struct cursor *record, struct intern *paths, struct mapping *mapping)
{
    *mapping = (struct mapping){.is_executable = true, .seen_at = clock_read(CLOCK_REALTIME)};
    mapping->start = cursor_u64(record);
    mapping->end = mapping->start + cursor_u64(record);
    mapping->offset = cursor_u64(record);
    uint32_t major = cursor_u32(record);
    mapping->device = makedev(major, cursor_u32(record));
    mapping->inode = cursor_u64(record);
    cursor_skip(record, 16); /* generation, protection, flags */
    mapping->path = intern_text(paths, cursor_string(record));
    record->failed |= !mapping->path;
}

/* False for a record that is of no interest, such as a thread's start. */
static bool read_event(struct cursor *record, uint32_t type, uint16_t misc, struct intern *paths,
                       struct task_event *event)
{
    event->pid = (int)cursor_u32(record);
    if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT)
        event->parent_pid = (int)cursor_u32(record);
    event->thread_id = (int)cursor_u32(record);
    bool is_leader = event->thread_id == event->pid;
    switch (type) {
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        event->kind = type == PERF_RECORD_FORK ? TASK_FORK : TASK_EXIT;
        return is_leader || event->kind == TASK_EXIT;
    case PERF_RECORD_COMM: {
        struct span comm = cursor_string(record);
        event->kind = misc & PERF_RECORD_MISC_COMM_EXEC ? TASK_EXEC : TASK_RENAME;
        snprintf(event->comm, sizeof(event->comm), "%.*s", SPAN_ARGS(comm));
        return is_leader;
    }
    case PERF_RECORD_MMAP2:
        event->kind = TASK_MAP;
        read_mapping(record, paths, &event->mapping);
        return true;
    default:
        return false;
    }
}

static void read_records(struct task_events *task_events, struct span bytes)
{
    for (struct cursor records = cursor_over(bytes); cursor_left(&records);) {
        uint32_t type = cursor_u32(&records);
        uint16_t misc = cursor_u16(&records), size = cursor_u16(&records);
        struct span body = cursor_take(&records, size - sizeof(struct perf_event_header));
        struct cursor record = cursor_over(body);
        struct task_event event = {.time = span_uint(body, body.size - 8, 8)};
        if (type == PERF_RECORD_LOST)
            task_events->lost += span_uint(body, 8, 8);
        /* A pid of 0 is a process outside our namespace. */
        else if (span_uint(body, 0, 4) &&
                 read_event(&record, type, misc, task_events->paths, &event))
            task_events->lost += record.failed || !VECTOR_PUSH(&task_events->pending, event);
    }
}

static void read_ring(struct task_events *task_events, struct perf_event_mmap_page *ring)
{
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE),
             size = head - ring->data_tail;
    struct span data = {(const char *)ring + ring->data_offset, ring->data_size};
    SCOPED_BUFFER(unwrapped);
    buffer_add(&unwrapped, span_head(span_after(data, ring->data_tail % data.size), size));
    buffer_add(&unwrapped, span_head(data, size - unwrapped.size));
    __atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
    task_events->lost += unwrapped.failed;
    read_records(task_events, buffer_span(&unwrapped));
}

/* What comes while the event has no ring is lost too, and no record tells of that. */
static void grow(struct task_events *task_events, struct task_ring *ring, int fd)
{
    size_t old = ring->size;
    unmap_ring(ring);
    if (!map_ring(ring, fd, old * RING_GROWTH < LARGEST_RING ? old * RING_GROWTH : LARGEST_RING))
        map_ring(ring, fd, old);
    task_events->lost++;
}

void task_events_read(struct task_events *task_events)
{
    for (size_t i = 0; i < task_events->rings.count; i++) {
        struct task_ring *ring = &task_events->rings.items[i];
        uint64_t lost = task_events->lost;
        if (ring->page)
            read_ring(task_events, ring->page);
        if (!ring->page || (task_events->lost != lost && ring->size < LARGEST_RING))
            grow(task_events, ring, task_events->events.fds.items[i]);
    }
    VECTOR_SORT(&task_events->pending, compare_first_u64);
}
