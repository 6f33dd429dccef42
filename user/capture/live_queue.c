#include "capture/live_queue.h"

#include "base/clock.h"

#define LONGEST_HOLD SECOND

enum {
    MOST_WAITING = 16 * 1024,
};

void live_queue_init(struct live_queue *queue, struct sink *sink, struct symbolizer *symbolizer)
{
    *queue = (struct live_queue){.sink = sink, .symbolizer = symbolizer};
}

void live_queue_add(struct live_queue *queue, const struct observation *observation)
{
    struct model *model = queue->symbolizer->context.model;
    if (!queue->waiting.count)
        queue->since = clock_now();
    if (queue->waiting.count < MOST_WAITING && VECTOR_PUSH(&queue->waiting, *observation)) {
        model_hold(model, observation->trace);
        return;
    }
    live_queue_flush(queue);
    queue->sink->add(queue->sink, model, observation);
}

void live_queue_advance(struct live_queue *queue)
{
    if (!queue->waiting.count)
        return;
    int64_t limit = clock_now() - LONGEST_HOLD;
    symbolizer_resolve(queue->symbolizer);
    if (queue->since < limit || !symbolizer_is_busy(queue->symbolizer, limit))
        live_queue_flush(queue);
}

void live_queue_flush(struct live_queue *queue)
{
    if (!queue->waiting.count)
        return;
    struct model *model = queue->symbolizer->context.model;
    symbolizer_make_do(queue->symbolizer);
    VECTOR_FOR_EACH (observation, &queue->waiting) {
        queue->sink->add(queue->sink, model, observation);
        model_release(model, observation->trace);
    }
    VECTOR_FREE(&queue->waiting);
}
