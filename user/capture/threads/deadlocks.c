#include "capture/threads/deadlocks.h"

/* Each thread waits for one other at most, so each path ends, or runs into one cycle. */
void deadlocks_find(const struct id_map *holders, struct id_map *cycles)
{
    struct id_map paths = {0}; /* by thread: the first thread of the path that has passed it */
    uint64_t count = 0;
    size_t position = 0;
    for (struct id_entry first; (first = id_map_next_entry(holders, &position)).value;) {
        uint64_t thread = first.key;
        while (thread && !id_map_get(&paths, thread))
            thread = id_map_put(&paths, thread, first.key) ? id_map_get(holders, thread) : 0;
        if (!thread || id_map_get(cycles, thread) || id_map_get(&paths, thread) != first.key)
            continue;
        for (count++; !id_map_get(cycles, thread) && id_map_put(cycles, thread, count);)
            thread = id_map_get(holders, thread);
    }
    id_map_free(&paths);
}
