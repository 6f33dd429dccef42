#include "base/clock.h"
#include "serve/outbox.h"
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
    buffer_add_text(&receiver->names, attempt->parcel->name);
    if (is_first) {
        sem_post(&receiver->has_started);
        sem_wait(&receiver->may_go_on);
        return OUTCOME_FAILED;
    }
    return attempt->parcel->name[0] == 'd' ? OUTCOME_REFUSED : OUTCOME_DELIVERED;
}

static void add(struct outbox *outbox, const char *name)
{
    SCOPED_BUFFER(bytes);
    buffer_add_text(&bytes, "0123456789");
    outbox_add(outbox, name, &bytes);
}

TEST(a_full_outbox_drops_the_oldest_and_keeps_the_order)
{
    struct receiver receiver = {0};
    sem_init(&receiver.has_started, 0, 0);
    sem_init(&receiver.may_go_on, 0, 0);
    struct outbox *outbox = outbox_open((struct destination){
        .name = "a test", .deliver = receive, .context = &receiver, .queue_size = 30});
    add(outbox, "a");
    sem_wait(&receiver.has_started);
    for (const char *const *name = (const char *[]){"b", "c", "d", "e", NULL}; *name; name++)
        add(outbox, *name);
    assert_int_equal(outbox_counts(outbox).outcomes[OUTCOME_DROPPED], 2);
    assert_int_equal(outbox_counts(outbox).queued_bytes, 30);
    sem_post(&receiver.may_go_on);
    assert_true(outbox_close(outbox, clock_now() + 100 * SECOND));
    assert_span(buffer_span(&receiver.names), "aade");
    buffer_free(&receiver.names);
}
