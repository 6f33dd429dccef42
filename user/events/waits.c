#include "events/waits.h"

struct wait {
    struct profile_sample *stack;
    int64_t since, weight;
    enum column column;
};

static void wait_free(struct wait *wait)
{
    if (wait)
        free(wait->stack);
    free(wait);
}

static void charge(struct wait *wait, int64_t until, struct books books)
{
    if (until <= wait->since)
        return;
    struct stack stack;
    struct values values = {0};
    stack_from_sample(&stack, *wait->stack);
    values.of[wait->column] = (until - wait->since) * wait->weight;
    books_add(books, &stack, &values);
    wait->since = until;
}

void waits_begin(struct waits *waits, const struct sample_record *step, const struct stack *stack,
                 struct books books)
{
    bool is_for_lock = step->key.event == EVENT_CONTENTION;
    if (is_for_lock)
        books_add(books, stack,
                  &(struct values){.of[COLUMN_CONTENTIONS] = (int64_t)step->weights.count});
    struct wait *unended = id_map_get_pointer(&waits->by_thread, step->thread_id);
    struct wait *wait = malloc(sizeof(*wait));
    if (wait)
        *wait = (struct wait){stack_keep(stack), (int64_t)step->time, (int64_t)step->weights.count,
                              is_for_lock ? COLUMN_DELAY : COLUMN_OFF_CPU};
    if (!wait || !wait->stack || !id_map_put_pointer(&waits->by_thread, step->thread_id, wait)) {
        wait_free(wait);
        id_map_remove(&waits->by_thread, step->thread_id);
        books.capture->dropped++;
    }
    wait_free(unended);
}

void waits_end(struct waits *waits, const struct sample_record *step, struct books books)
{
    struct wait *wait = id_map_get_pointer(&waits->by_thread, step->thread_id);
    if (wait)
        charge(wait, (int64_t)step->time, books);
    id_map_remove(&waits->by_thread, step->thread_id);
    wait_free(wait);
}

void waits_charge(struct waits *waits, int64_t until, struct books books)
{
    size_t position = 0;
    for (struct wait *wait; (wait = id_map_next_pointer(&waits->by_thread, &position));)
        charge(wait, until, books);
}

size_t waits_clear(struct waits *waits)
{
    size_t count = waits->by_thread.count, position = 0;
    for (struct wait *wait; (wait = id_map_next_pointer(&waits->by_thread, &position));)
        wait_free(wait);
    id_map_free(&waits->by_thread);
    return count;
}
