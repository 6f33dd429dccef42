#include "runtimes/coreclr/clr_threads.h"

enum {
    MAX_THREADS = 8192,
};

void clr_add_threads(const struct clr *clr, struct id_map *threads)
{
    const struct clr_layout *at = &clr->layout;
    uint64_t store = clr->thread_store ? clr_pointer(clr, clr->thread_store) : 0;
    uint64_t link = store ? clr_pointer(clr, store + at->thread.first) : 0;
    for (int count = 0; link && count < MAX_THREADS; count++) {
        uint64_t thread = link - (at->links_whole_threads ? 0 : at->thread.next);
        uint64_t id = clr_uint(clr, thread + at->thread.id, 4);
        if (id && !id_map_put(threads, id, thread))
            return;
        link = clr_pointer(clr, thread + at->thread.next);
    }
}
