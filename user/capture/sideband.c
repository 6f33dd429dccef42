#include "capture/sideband.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/message.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    RING_DATA_SIZE = 512 * 1024,
};

static size_t ring_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE) + RING_DATA_SIZE;
}

bool sideband_open(struct sideband *sideband)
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
    if (!perf_events_open(&sideband->events, reports))
        return false;
    if (!VECTOR_RESERVE(&sideband->rings, sideband->events.fds.count))
        return fail("out of memory");
    VECTOR_FOR_EACH (fd, &sideband->events.fds) {
        void *ring = mmap(NULL, ring_size(), PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
        if (ring == MAP_FAILED)
            return fail("cannot map a perf buffer: %s; run with CAP_IPC_LOCK, or raise `ulimit -l`",
                        strerror(errno));
        sideband->rings.items[sideband->rings.count++] = ring;
    }
    return true;
}

static void close_rings(struct sideband *sideband)
{
    VECTOR_FOR_EACH (ring, &sideband->rings)
        munmap(*ring, ring_size());
    VECTOR_FREE(&sideband->rings);
    perf_events_close(&sideband->events);
}

bool sideband_reopen(struct sideband *sideband)
{
    sideband_read(sideband);
    close_rings(sideband);
    return sideband_open(sideband);
}

void sideband_close(struct sideband *sideband)
{
    close_rings(sideband);
    VECTOR_FREE(&sideband->changes);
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
static bool read_change(struct cursor *record, uint32_t type, uint16_t misc, struct intern *paths,
                        struct change *change)
{
    change->pid = (int)cursor_u32(record);
    if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT)
        change->parent_pid = (int)cursor_u32(record);
    change->thread_id = (int)cursor_u32(record);
    bool is_leader = change->thread_id == change->pid;
    switch (type) {
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        change->kind = type == PERF_RECORD_FORK ? CHANGE_FORK : CHANGE_EXIT;
        return is_leader || change->kind == CHANGE_EXIT;
    case PERF_RECORD_COMM: {
        struct span comm = cursor_string(record);
        change->kind = misc & PERF_RECORD_MISC_COMM_EXEC ? CHANGE_EXEC : CHANGE_RENAME;
        snprintf(change->comm, sizeof(change->comm), "%.*s", SPAN_ARGS(comm));
        return is_leader;
    }
    case PERF_RECORD_MMAP2:
        change->kind = CHANGE_MAP;
        read_mapping(record, paths, &change->mapping);
        return true;
    default:
        return false;
    }
}

static void read_records(struct sideband *sideband, struct span bytes)
{
    for (struct cursor records = cursor_over(bytes); cursor_left(&records);) {
        uint32_t type = cursor_u32(&records);
        uint16_t misc = cursor_u16(&records), size = cursor_u16(&records);
        struct span body = cursor_take(&records, size - sizeof(struct perf_event_header));
        struct cursor record = cursor_over(body);
        struct change change = {.time = span_uint(body, body.size - 8, 8)};
        if (type == PERF_RECORD_LOST)
            sideband->lost += span_uint(body, 8, 8);
        /* A pid of 0 is a process outside our namespace. */
        else if (span_uint(body, 0, 4) &&
                 read_change(&record, type, misc, sideband->paths, &change))
            sideband->lost += record.failed || !VECTOR_PUSH(&sideband->changes, change);
    }
}

void sideband_read(struct sideband *sideband)
{
    VECTOR_FOR_EACH (each, &sideband->rings) {
        struct perf_event_mmap_page *ring = *each;
        uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE),
                 size = head - ring->data_tail;
        struct span data = {(const char *)ring + ring->data_offset, ring->data_size};
        SCOPED_BUFFER(unwrapped);
        buffer_add(&unwrapped, span_head(span_after(data, ring->data_tail % data.size), size));
        buffer_add(&unwrapped, span_head(data, size - unwrapped.size));
        __atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
        sideband->lost += unwrapped.failed;
        read_records(sideband, buffer_span(&unwrapped));
    }
    VECTOR_SORT(&sideband->changes, compare_first_u64);
}
