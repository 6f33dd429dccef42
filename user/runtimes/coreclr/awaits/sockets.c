/*
 * A call's chain is new each time, and hard to find among much garbage. But a client keeps its
 * connections. So this remembers their sockets, and goes up from what each is to resume.
 */
#include "runtimes/coreclr/awaits/reading.h"

#include "base/draw.h"

enum {
    MAX_SOCKETS = 4096,
    MOST_MISSES = 16,
    USUAL_READS = 6,
};

void sockets_remember(struct await_reading *reading, const struct object *socket)
{
    struct census *census = reading->census;
    struct known_socket known = {.address = socket->address, .type = socket->handle};
    if (census->sockets.count < MAX_SOCKETS)
        reading->is_out_of_memory |= !VECTOR_PUSH(&census->sockets, known);
}

/* One that a GC has moved is not told apart: its old copy gives no more news, which ends it. */
static void drop_useless(struct census *census)
{
    size_t count = 0;
    VECTOR_SORT(&census->sockets, compare_first_u64);
    VECTOR_FOR_EACH (socket, &census->sockets) {
        bool is_repeat = count && census->sockets.items[count - 1].address == socket->address;
        if (!is_repeat && socket->misses < MOST_MISSES &&
            heap_scan_holds(&census->scan, socket->address))
            census->sockets.items[count++] = *socket;
    }
    census->sockets.count = count;
}

static void follow(struct await_reading *reading, struct known_socket *socket)
{
    struct object object;
    if (!object_read(reading, socket->address, &object) || object.handle != socket->type) {
        socket->misses = MOST_MISSES;
        return;
    }
    uint64_t resumed = object_pointer(reading, &object, object.type->resumes);
    bool has_news = resumed != socket->resumed && tops_add_above(reading, resumed);
    socket->misses = has_news ? 0 : socket->misses + 1;
    socket->resumed = resumed;
}

/* Those that are not drawn need no weight: the scan stands for all that is not known. */
void sockets_find_tops(struct await_reading *reading)
{
    struct census *census = reading->census;
    struct draw draw = {0};
    drop_useless(census);
    draw_add(&draw, 0, census->sockets.count * USUAL_READS);
    draw_plan(&draw, reading->request->query->chain_reads);
    VECTOR_FOR_EACH (socket, &census->sockets) {
        if (draw_next(&draw, 0) <= 0 || !reading_may_go_on(reading))
            continue;
        reading_enter_chain(reading);
        follow(reading, socket);
        reading_leave_chain(reading);
    }
}
