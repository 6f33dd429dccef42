#include "kernel/batch.h"

#include "base/cursor.h"

enum {
    MAX_KEPT_BYTES = 64 << 10, /* of its room, from one batch to the next */
};

void batch_add(struct batch *batch, struct span record)
{
    if (buffer_reserve(&batch->records, sizeof(uint64_t) + record.size)) {
        buffer_add_uint(&batch->records, record.size, sizeof(uint64_t));
        buffer_add(&batch->records, record);
    } else {
        batch->records.failed = false; /* what it holds is intact */
        batch->dropped++;
    }
}

/* Those up to a time, from *next on. */
static void deliver_task_events(const struct task_events *task_events, size_t *next, uint64_t time,
                                struct batch_handler handler)
{
    for (size_t end = VECTOR_RANK(&task_events->pending, time); *next < end; ++*next)
        handler.on_task_event(handler.context, &task_events->pending.items[*next]);
}

void batch_deliver(struct batch *batch, struct task_events *task_events,
                   struct batch_handler handler)
{
    size_t delivered = 0;
    uint64_t settled = batch->settled;
    struct batch held = {0};
    for (struct cursor queue = cursor_over(buffer_span(&batch->records)); cursor_left(&queue);) {
        struct span bytes = cursor_take(&queue, cursor_u64(&queue));
        struct sample_record record = {0};
        memcpy(&record, bytes.data, span_head(bytes, sizeof(record)).size);
        if (batch->holds_back && record.epoch == batch->held_epoch) {
            batch_add(&held, bytes);
            settled = record.time < settled ? record.time : settled;
            continue;
        }
        deliver_task_events(task_events, &delivered, record.time, handler);
        handler.on_record(handler.context, &record, span_after(bytes, sizeof(record)));
    }
    batch->dropped += held.dropped;
    if (held.records.size || batch->records.capacity > MAX_KEPT_BYTES) {
        buffer_free(&batch->records);
        batch->records = held.records;
    } else {
        buffer_truncate(&batch->records, 0);
    }
    deliver_task_events(task_events, &delivered, settled, handler);
    task_events->pending.count -= delivered;
    for (size_t i = 0; i < task_events->pending.count; i++)
        task_events->pending.items[i] = task_events->pending.items[delivered + i];
}
