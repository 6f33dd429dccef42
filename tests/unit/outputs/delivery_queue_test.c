#include "base/clock.h"
#include "serve/delivery_queue.h"
#include "tests/unit/unit.h"

#include <semaphore.h>

struct receiver {
    sem_t has_started, may_go_on;
    struct buffer names;
};

/* It holds the first attempt until it is told to go on, and then fails it. */
static enum outcome receive(void *context, struct attempt *attempt)
{
    struct receiver *receiver = context;
    bool is_first = !receiver->names.size;
    buffer_add_text(&receiver->names, attempt->payload->name);
    if (is_first) {
        sem_post(&receiver->has_started);
        sem_wait(&receiver->may_go_on);
        return OUTCOME_FAILED;
    }
    return attempt->payload->name[0] == 'd' ? OUTCOME_REFUSED : OUTCOME_DELIVERED;
}

static void add(struct delivery_queue *queue, const char *name)
{
    SCOPED_BUFFER(bytes);
    buffer_add_text(&bytes, "0123456789");
    delivery_queue_add(queue, name, &bytes);
}

TEST(a_full_outbox_drops_the_oldest_and_keeps_the_order)
{
    struct receiver receiver = {0};
    sem_init(&receiver.has_started, 0, 0);
    sem_init(&receiver.may_go_on, 0, 0);
    struct delivery_queue *queue = delivery_queue_open((struct destination){
        .name = "a test", .deliver = receive, .context = &receiver, .queue_size = 30});
    add(queue, "a");
    sem_wait(&receiver.has_started);
    for (const char *const *name = (const char *[]){"b", "c", "d", "e", NULL}; *name; name++)
        add(queue, *name);
    assert_int_equal(delivery_queue_counts(queue).outcomes[OUTCOME_DROPPED], 2);
    assert_int_equal(delivery_queue_counts(queue).queued_bytes, 30);
    sem_post(&receiver.may_go_on);
    assert_true(delivery_queue_close(queue, clock_now() + 100 * SECOND));
    assert_span(buffer_span(&receiver.names), "aade");
    buffer_free(&receiver.names);
}
